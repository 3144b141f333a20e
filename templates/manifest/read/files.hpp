#pragma once

#include <filesystem>
#include <optional>

#include "core/kernel.hpp"

namespace autotune::manifest {

inline constexpr int64_t most_source_bytes = 16 << 20;

/// Normalises line endings and removes a byte-order mark. Throws a BadInput failure that names the file, with `excess`
/// as the message if it is too large.
std::string read_text_file(const std::filesystem::path& path, int64_t most_bytes, const char* excess);

/// A manifest and its source files: enough to read it again in a worker or from a pack.
struct Bundle {
  std::string path;               // The manifest's, for messages and to find data files.
  std::vector<SourceFile> files;  // The manifest first. Names are relative to its folder.
};

class Files {
 public:
  explicit Files(const std::filesystem::path& manifest);

  /// For a manifest that is not yet written.
  Files(const std::filesystem::path& manifest, std::string text);

  explicit Files(Bundle bundle);

  std::optional<SourceFile> find(const std::filesystem::path& name);

  /// A data file's bytes. The bundle keeps the answer, since it may be read again without the file.
  std::optional<int64_t> size_of(const std::string& name);

  const Bundle& bundle() const { return bundle_; }
  bool is_on_disk() const { return is_on_disk_; }

 private:
  Bundle bundle_;
  bool is_on_disk_;
  int64_t bytes_left_ = most_source_bytes;
};

}  // namespace autotune::manifest
