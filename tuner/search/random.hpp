#pragma once

#include "search/strategy.hpp"

namespace autotune {

/// Draws valid points about uniformly, so a template's share of the trials is its share of the space.
std::unique_ptr<Strategy> make_random_strategy(const Space& space, uint64_t seed);

}  // namespace autotune
