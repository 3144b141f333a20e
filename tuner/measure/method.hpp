// A runner is timed as a CUDA graph of calls that rotate over the operand sets, and is verified before and after.
#pragma once

#include "measure/loop.hpp"

namespace autotune {

/// A millisecond or two, and less if the runner is far slower than `to_beat`.
Outcome measure_quickly(TestBench& bench, const Runner& runner, Seconds to_beat);

/// No timing: one call on poisoned scratch, and one on the scratch that it left.
Outcome verify_twice(TestBench& bench, const Runner& runner);

struct Rounds {
  size_t count;
  Seconds sample;
  Seconds warm_up{};
  Seconds time = Seconds::max();  // Fewer rounds are run, down to three, if they would take longer.
  Rotation rotation = Rotation::Whole;
};

/// Interleaves the runners for equally many rounds. Runners with wrong results still get a timing and an error.
std::vector<Outcome> time_together(TestBench& bench, const std::vector<Runner>& runners, Rounds rounds);

/// Interleaves the runners, dropping each once it is clearly beaten unless `keeps_losers` is set.
std::vector<Outcome> race(TestBench& bench, const std::vector<Runner>& runners, RaceLength length);

}  // namespace autotune
