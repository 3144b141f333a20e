#include "support/shell.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace autotune::test {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "autotune-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string built_file(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write_file(const std::string& path, const std::string& text) { std::ofstream(path, std::ios::binary) << text; }

Ending run(const TemporaryFolder& folder, const std::string& command) {
  const std::string line = fmt::format("cd '{}' && export PATH='{}':\"$PATH\" && ({}) >.out 2>.err",
                                       folder.path().string(), built_file(""), command);
  const int status = std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe): only the test's thread calls it
  return {WEXITSTATUS(status), read_file(folder / ".out"), read_file(folder / ".err")};
}

}  // namespace autotune::test
