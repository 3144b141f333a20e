#pragma once

#include <filesystem>
#include <string_view>

namespace autotune::capture {

/// A new, hidden folder, which is deleted with this object unless it was published. If the process is killed, the next
/// one in the same place deletes it, as it does a `db::TemporaryFile`.
class DraftFolder {
 public:
  /// The umask applies to the permissions. Throws a BadInput failure.
  DraftFolder(const std::filesystem::path& parent, std::filesystem::perms permissions);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  const std::filesystem::path& path() const { return path_; }

  /// The file is on the disk when this returns.
  void write(const std::string& name, std::string_view bytes) const;

  /// Renames the folder in one step. That replaces an empty folder, and fails on anything else.
  void publish(const std::filesystem::path& target) const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace autotune::capture
