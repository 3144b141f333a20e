// Runs a user's program so that, to its caller, this process behaves as the program would.
#pragma once

#include <map>

#include "process/child.hpp"

namespace autotune {

struct ProgramEnding {
  int start_error = 0;  // An errno, if it could not be started.
  int exit_code = 0;
  int signal = 0;  // The one that ended it.
};

/// Runs the program, found as a shell would find it, with these variables added. It takes over standard input and
/// output, so that afterwards this process prints only to standard error. It gets the signals that are sent to this
/// process. Call this before any thread is started. `on_started` may start one, which will have every signal blocked.
ProgramEnding supervise(const Command& command, const std::map<std::string, std::string>& variables,
                        const std::function<void()>& on_started = {});

/// For an ending with a `start_error`.
std::string why_not_started(const Command& command, const ProgramEnding& ending);

[[noreturn]] void end_like(const ProgramEnding& ending);

}  // namespace autotune
