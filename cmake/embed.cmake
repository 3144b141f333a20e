# Writes OUTPUT, which defines FUNCTION of HEADER to return the text of each of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"${HEADER}\"

std::span<const autotune::EmbeddedFile> autotune::${FUNCTION}() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
