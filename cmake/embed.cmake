# Writes OUTPUT, which defines embedded_files() with the text of each of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"core/embedded.hpp\"

std::span<const autotune::EmbeddedFile> autotune::embedded_files() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
