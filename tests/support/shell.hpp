// Files and programs.
#pragma once

#include <filesystem>
#include <string>

namespace autotune::test {

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Relative to the folder of the build's programs.
std::string built_file(const std::string& name);

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& text);

struct Ending {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell command in the folder, with the build's programs on the path.
Ending run(const TemporaryFolder& folder, const std::string& command);

}  // namespace autotune::test
