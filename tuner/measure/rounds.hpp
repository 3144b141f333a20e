#pragma once

#include <functional>
#include <vector>

#include "core/numbers.hpp"
#include "records.hpp"

namespace autotune {

/// Takes one sample of a contestant's time for a call.
using Sampler = std::function<Seconds()>;

/// The median, and the interquartile range over it.
db::Timing summarise(std::vector<double> seconds);

/// Samples every contestant in each round, and starts each round one contestant later. A clock that drifts with heat or
/// power then touches all alike.
std::vector<db::Timing> interleave(const std::vector<Sampler>& samplers, size_t rounds);

}  // namespace autotune
