#include "manifest/read/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::manifest {

std::string read_text_file(const std::filesystem::path& path, int64_t most_bytes, const char* excess) {
  const auto refuse = [&](std::string_view cause) { refuse_input(fmt::format("{}: {}", path.string(), cause)); };
  std::error_code error;
  const uintmax_t bytes = file_size(path, error);
  if (error) refuse(error.message());
  if (bytes > static_cast<uintmax_t>(most_bytes)) refuse(excess);
  std::string text(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    refuse(std::generic_category().message(errno));
  if (text.find('\0') != std::string::npos) refuse("it is not UTF-8 text; save it as that");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  return text;
}

Files::Files(const std::filesystem::path& manifest)
    : Files(manifest, read_text_file(manifest, 1 << 20, "a manifest may have at most 1 MiB")) {}

Files::Files(const std::filesystem::path& manifest, std::string text)
    : bundle_{manifest, {{manifest.filename(), std::move(text)}}}, is_on_disk_(true) {}

Files::Files(Bundle bundle) : bundle_(std::move(bundle)), is_on_disk_(false) {
  if (bundle_.files.empty()) refuse_input(bundle_.path + ": it is missing");
}

std::optional<SourceFile> Files::find(const std::filesystem::path& name) {
  const std::string normal = name.lexically_normal();
  const auto known = std::ranges::find(bundle_.files, normal, &SourceFile::name);
  if (known != bundle_.files.end()) return *known;
  const std::filesystem::path path = std::filesystem::path(bundle_.path).parent_path() / normal;
  if (std::error_code unknown; !is_on_disk_ || !is_regular_file(path, unknown)) return std::nullopt;
  bundle_.files.push_back({normal, read_text_file(path, bytes_left_, "with it the kernel's sources pass 16 MiB")});
  bytes_left_ -= std::ssize(bundle_.files.back().text);
  return bundle_.files.back();
}

std::optional<int64_t> Files::size_of(const std::string& name) {
  const std::string record = "autotune/size of " + name;
  const auto known = std::ranges::find(bundle_.files, record, &SourceFile::name);
  if (known != bundle_.files.end()) return parse_integer(known->text);
  std::error_code error;
  const uintmax_t bytes = file_size(std::filesystem::path(bundle_.path).parent_path() / name, error);
  if (error || !is_on_disk_) return std::nullopt;
  bundle_.files.push_back({record, std::to_string(bytes)});
  return static_cast<int64_t>(bytes);
}

}  // namespace autotune::manifest
