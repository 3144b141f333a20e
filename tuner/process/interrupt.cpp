#include "process/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "core/failure.hpp"

namespace autotune {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void throw_if_interrupted() {
  if (interrupted) throw Failure(Cause::Interrupted, "interrupted");
}

}  // namespace autotune
