#pragma once

#include "search/strategy.hpp"

namespace autotune {

/// Starts with the points that the templates' estimates favour, then mostly tries the neighbours of the fastest so far.
std::unique_ptr<Strategy> make_model_strategy(const Space& space, uint64_t seed);

}  // namespace autotune
