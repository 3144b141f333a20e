#include "process/supervise.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "process/signal_witness.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Writes errno to `errors` if it fails.
[[noreturn]] void become(Command command, const std::map<std::string, std::string>& variables, pid_t parent,
                         int errors) {
  // SIGKILL cannot be relayed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a forked child has one thread
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const std::vector<char*> words = null_terminated(command);
  execvp(words[0], words.data());
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(errors, &error, sizeof error);
  _exit(error == ENOENT ? 127 : 126);  // As a shell does.
}

/// Otherwise a pipe would stay open after the program had closed it.
void give_up_streams() {
  const int nothing = open("/dev/null", O_RDONLY);
  dup2(nothing, STDIN_FILENO);
  if (nothing > STDERR_FILENO) close(nothing);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

/// So that the shell sees its job stop. Returns when this process is continued.
void stop_like_child(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

int relay_until_end(pid_t child, const sigset_t& signals, const std::function<void()>& on_started) {
  const SignalWitness witness;
  // Only now, since the witness is forked, and would hold open whatever a thread had opened.
  if (on_started) on_started();
  for (int status = 0;;) {
    if (waitpid(child, &status, WNOHANG | WUNTRACED) == child) {
      if (!WIFSTOPPED(status)) return status;
      // Whoever sends SIGSTOP to the program alone will also continue it alone.
      if (WSTOPSIG(status) != SIGSTOP) stop_like_child(WSTOPSIG(status));
    }
    siginfo_t received{};
    if (sigwaitinfo(&signals, &received) < 0 || received.si_signo == SIGCHLD) continue;
    const bool has_reached_child = witness.has_got(received.si_signo) && getpgid(child) == getpgrp();
    if (!has_reached_child && received.si_pid != child) kill(child, received.si_signo);
  }
}

}  // namespace

ProgramEnding supervise(const Command& command, const std::map<std::string, std::string>& variables,
                        const std::function<void()>& on_started) {
  std::array<int, 2> errors{};
  if (pipe2(errors.data(), O_CLOEXEC) != 0) return {errno, 126};
  sigset_t signals;
  sigfillset(&signals);
  sigset_t mask_before;
  pthread_sigmask(SIG_BLOCK, &signals, &mask_before);
  const auto on_child_before = std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, a child leaves no status.

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGCHLD, on_child_before);
    pthread_sigmask(SIG_SETMASK, &mask_before, nullptr);
    become(command, variables, parent, errors[1]);
  }
  ProgramEnding ending{child < 0 ? errno : 0, 126};
  close(errors[1]);
  if (child > 0) {
    [[maybe_unused]] const ssize_t got = read(errors[0], &ending.start_error, sizeof ending.start_error);
    give_up_streams();
    const int status = relay_until_end(child, signals, on_started);
    ending.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }
  close(errors[0]);

  // Signals that are still pending were meant for the program, and a closed stderr must not change the exit status.
  for (const timespec no_wait{}; sigtimedwait(&signals, nullptr, &no_wait) > 0;) {
  }
  std::signal(SIGPIPE, SIG_IGN);
  pthread_sigmask(SIG_SETMASK, &mask_before, nullptr);
  return ending;
}

std::string why_not_started(const Command& command, const ProgramEnding& ending) {
  return "cannot run " + command[0] + ": " + std::generic_category().message(ending.start_error);
}

void end_like(const ProgramEnding& ending) {
  std::fflush(nullptr);
  if (ending.signal != 0) {
    prctl(PR_SET_DUMPABLE, 0);  // This process's core would overwrite the program's.
    std::signal(ending.signal, SIG_DFL);
    std::raise(ending.signal);
  }
  _exit(ending.exit_code);
}

}  // namespace autotune
