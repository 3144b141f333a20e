#include "process/child.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "support/text.hpp"

namespace autotune {

Command this_program(const std::vector<std::string>& arguments) {
  Command command{"/proc/self/exe"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Child::Child(const Command& command) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for a helper process");
  }
  channel_.emplace(sockets[0]);
  const Channel theirs(sockets[1]);

  // The socket is the child's standard input. Whatever it prints, a kernel's printf included, stays out of the results.
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, sockets[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

  // Ctrl-C goes to the whole process group. Only the parent should act on it, or a sound candidate would seem to crash.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  sigaddset(&blocked, SIGTERM);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  Command words = command;
  words[0] = "autotune";
  const int error = posix_spawn(&pid_, command[0].c_str(), &files, &attributes, null_terminated(words).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Child::~Child() {
  if (pid_ != 0) end();
}

std::string Child::end() {
  const pid_t pid = std::exchange(pid_, 0);
  if (pid == 0) return "ended earlier";
  kill(pid, SIGKILL);
  int status = 0;
  waitpid(pid, &status, 0);
  if (WIFSIGNALED(status)) return "was ended by signal " + std::to_string(WTERMSIG(status));
  return "exited with status " + std::to_string(WEXITSTATUS(status));
}

void answer_parent(const std::function<std::string(const std::string&)>& answer) {
  // A busy child does not see its socket close. A parent that died before this line has closed it already.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Channel parent(STDIN_FILENO);
  while (const auto question = parent.receive()) parent.send(answer(*question));
}

}  // namespace autotune
