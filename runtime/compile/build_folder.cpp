#include "compile/build_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

// The folder's name reaches the shell only as an argument.
constexpr const char* guard_script = R"(trap '' TERM; read -r line; kill -TERM 0; sleep 1; rm -rf -- "$1")";
constexpr const char* output_file = "output.txt";

Failure system_failure(std::string_view doing, int error) {
  return {Cause::Compiler, fmt::format("cannot {}: {}", doing, std::generic_category().message(error))};
}

/// A `group` of 0 starts a new process group. An `input` of -1 is none.
pid_t spawn_in(const std::filesystem::path& folder, std::vector<std::string> command, pid_t group, int input) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  if (input >= 0) {
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output_file, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

  // Compiler processes block the guard's signal, and a child would inherit that.
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  // Temporary files stay in the folder, and messages are in the language that the callers parse.
  std::vector<std::string> variables{"TMPDIR=.", "LC_ALL=C"};
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (!variable.starts_with("TMPDIR=") && !variable.starts_with("LC_ALL=")) variables.emplace_back(variable);
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, command[0].c_str(), &files, &attributes, null_terminated(command).data(),
                                null_terminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw system_failure("start " + command[0], error);
  return child;
}

void wait_until_ended(pid_t child) {
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace

BuildFolder::BuildFolder() {
  std::error_code error;
  const std::filesystem::path root = std::filesystem::temp_directory_path(error);
  std::string name = absolute(root / "autotune-build-XXXXXX");
  if (error || mkdtemp(name.data()) == nullptr)
    throw system_failure("make a temporary folder", error ? error.value() : errno);
  path_ = name;

  std::array<int, 2> ends{-1, -1};
  try {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("make a pipe", errno);
    lifeline_ = ends[1];
    guard_ = spawn_in(path_, {"/bin/sh", "-c", guard_script, "autotune-guard", name}, 0, ends[0]);
  } catch (const Failure&) {
    close(ends[0]);
    remove();
    throw;
  }
  close(ends[0]);
}

BuildFolder::~BuildFolder() {
  kill(guard_, SIGKILL);
  wait_until_ended(guard_);
  remove();
}

void BuildFolder::remove() const {
  close(lifeline_);
  std::error_code ignored;
  remove_all(path_, ignored);
}

void BuildFolder::write(const std::string& name, std::string_view bytes) const {
  if (!(std::ofstream(path_ / name, std::ios::binary) << bytes << std::flush))
    throw system_failure("write " + (path_ / name).string(), errno);
}

std::string BuildFolder::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string BuildFolder::run(std::vector<std::string> command) const {
  wait_until_ended(spawn_in(path_, std::move(command), guard_, -1));
  return read(output_file);
}

}  // namespace autotune
