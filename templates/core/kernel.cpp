#include "core/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

Failure not_embedded(std::string_view path) {
  return {Cause::Internal, fmt::format("no device source named {}", path)};
}

const EmbeddedFile& find_embedded(std::string_view path, std::span<const EmbeddedFile> own) {
  for (const auto files : {own, embedded_files()}) {
    if (const auto file = std::ranges::find(files, path, &EmbeddedFile::path); file != files.end()) return *file;
  }
  throw not_embedded(path);
}

void add_with_includes(std::string_view path, std::span<const EmbeddedFile> own, std::vector<SourceFile>& files) {
  if (std::ranges::find(files, path, &SourceFile::name) != files.end()) return;
  const std::string_view text = find_embedded(path, own).text;
  files.push_back({std::string(path), std::string(text)});
  constexpr std::string_view directive = "#include \"";
  for (size_t at = 0; (at = text.find(directive, at)) != std::string_view::npos;) {
    at += directive.size();
    add_with_includes(text.substr(at, text.find('"', at) - at), own, files);
  }
}

}  // namespace

Program::Program(std::vector<SourceFile> files, bool uses_toolkit, std::string hash)
    : files_(std::move(files)), hash_(std::move(hash)), uses_toolkit_(uses_toolkit) {
  if (!hash_.empty()) return;
  std::string hashes;
  for (const SourceFile& file : files_) {
    if (file.name != places_file) hashes += hash_text(file.name) + hash_text(file.text);
  }
  hash_ = hash_text(hashes);
}

std::shared_ptr<const Program> embedded_program(std::string_view path, std::span<const EmbeddedFile> files) {
  std::vector<SourceFile> sources;
  add_with_includes(path, files, sources);
  return std::make_shared<const Program>(std::move(sources), false, std::string(find_embedded(path, files).code_hash));
}

std::shared_ptr<const Program> built_in_program(std::string_view path) {
  static const auto programs = [] {
    std::map<std::string_view, std::shared_ptr<const Program>> all;
    for (const EmbeddedFile& file : embedded_files()) {
      if (!file.code_hash.empty()) all[file.path] = embedded_program(file.path, {});
    }
    return all;
  }();
  const auto found = programs.find(path);
  if (found == programs.end()) throw not_embedded(path);
  return found->second;
}

std::vector<std::string> Kernel::options() const {
  std::vector<std::string> options{"--gpu-architecture=" + architecture, "--std=c++17",
                                   "--device-as-default-execution-space"};
  for (const auto& [name, value] : macros) options.push_back("-D" + name + "=" + to_text(value));
  const auto names_standard = [](const std::string& flag) {
    return flag.starts_with("-std") || flag.starts_with("--std");
  };
  if (std::ranges::any_of(flags, names_standard)) std::erase_if(options, names_standard);
  options.insert(options.end(), flags.begin(), flags.end());
  return options;
}

std::string Kernel::id() const {
  return hash_text(
      fmt::format("{}\n{}{}\n{}", program->hash(), entry, fmt::join(names, "\n"), fmt::join(options(), "\n")));
}

}  // namespace autotune
