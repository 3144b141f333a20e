#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "manifest/read/program.hpp"
#include "manifest/source/tokens.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

bool skip_word(std::string_view& text, std::string_view word) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

/// Rewrites includes without changing line numbers, so that compiler messages match the user's files.
class Gatherer {
 public:
  Gatherer(Files& files, std::span<const std::string> include_dirs) : files_(files), include_dirs_(include_dirs) {}

  Sources gather(SourceFile source) {
    made_.files.push_back(std::move(source));
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way
    for (size_t i = 0; i < made_.files.size(); ++i) {
      const std::string name = made_.files[i].name;
      std::istringstream lines(made_.files[i].text);
      std::string text;
      int64_t number = 0;
      for (std::string line; std::getline(lines, line);) text += rewritten(line, {name, ++number}) + '\n';
      made_.files[i].text = std::move(text);
    }
    // The toolkit's cuda.h includes these two.
    for (const char* name : {"stdint.h", "stdlib.h"}) {
      if (made_.uses_toolkit) made_.shims.push_back({name, "#include \"autotune/standard.cuh\"\n"});
    }
    return std::move(made_);
  }

 private:
  std::string rewritten(const std::string& line, const Place& place) {
    std::string_view rest = line;
    if (!skip_word(rest, "#") || !skip_word(rest, "include")) return line;
    const bool is_quoted = skip_word(rest, "\"");
    const size_t end = is_quoted || skip_word(rest, "<") ? rest.find(is_quoted ? '"' : '>') : std::string_view::npos;
    // The line may be in a comment or a dead branch, so only the compiler can reject it.
    if (end == std::string_view::npos) return "#error an include must name its file, not a macro // " + line;
    return fmt::format("#include \"{}\"{}", resolve(std::string(rest.substr(0, end)), is_quoted, place),
                       rest.substr(end + 1));
  }

  std::string resolve(const std::string& name, bool is_quoted, const Place& place) {
    std::vector<std::filesystem::path> folders(include_dirs_.begin(), include_dirs_.end());
    if (is_quoted) folders.insert(folders.begin(), std::filesystem::path(place.file).parent_path());
    for (const std::filesystem::path& folder : folders) {
      // The toolkit is found at compile time, even if the manifest names its folder.
      if (std::error_code unknown; folder.is_absolute() && exists(folder / "cuda_fp16.h", unknown)) continue;
      const std::optional<SourceFile> file = files_.find(folder / name);
      if (!file) continue;
      if (std::ranges::count(made_.files, file->name, &SourceFile::name) == 0) made_.files.push_back(*file);
      return file->name;
    }
    if (is_among(name, standard_headers)) return std::string(standard_file);
    made_.uses_toolkit = true;
    made_.other_headers.push_back(name);
    made_.shims.push_back(
        {fmt::format("autotune/toolkit{}", made_.shims.size()),
         fmt::format("#include \"autotune/hide\"\n#line {} \"{}\"\n#include <{}>\n#include \"autotune/show\"\n",
                     place.line, place.file, name)});
    return made_.shims.back().name;
  }

  Files& files_;
  std::span<const std::string> include_dirs_;
  Sources made_;
};

}  // namespace

Sources gather_sources(Files& files, const Node& source, std::span<const std::string> include_dirs) {
  std::optional<SourceFile> file = files.find(source.text());
  if (!file)
    source.place.refuse(fmt::format("there is no file '{}'; a path is relative to the manifest", source.text()));
  return Gatherer(files, include_dirs).gather(std::move(*file));
}

}  // namespace autotune::manifest
