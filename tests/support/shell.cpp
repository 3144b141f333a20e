#include "support/shell.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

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

// NOLINTBEGIN(concurrency-mt-unsafe): no test has a thread running then
Variable::Variable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

Variable::~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }
// NOLINTEND(concurrency-mt-unsafe)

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

pid_t start_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;
  try {
    _exit(work() ? 0 : 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    _exit(2);
  }
}

int wait_for(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace autotune::test
