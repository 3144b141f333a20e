// How a runner is timed: as a CUDA graph of calls that rotate over the rig's sets, verified before and after.
#pragma once

#include "measure/rig.hpp"

namespace autotune {

/// A few milliseconds for one runner, or two single launches if it is far slower than `to_beat`.
Outcome measure_quickly(Rig& rig, const Runner& runner, Seconds to_beat);

struct RaceLength {
  size_t rounds;
  Seconds sample;
  Seconds warm_up{};
};

/// The warm-up lets the clocks settle at the power limit, where they are under a real workload.
inline constexpr RaceLength finalists_race{9, Seconds(4e-3), Seconds(0.5)};
inline constexpr RaceLength published_race{21, Seconds(10e-3), Seconds(0.8)};

/// All runners side by side. Those with a wrong answer get their timing and error too.
std::vector<Outcome> race(Rig& rig, const std::vector<Runner>& runners, RaceLength length);

}  // namespace autotune
