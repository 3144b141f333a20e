#pragma once

#include "search/strategy.hpp"

namespace autotune {

/// Opens with the suggestions and with what the templates' estimates favour. It then proposes the point whose expected
/// improvement is greatest for its cost, by a Gaussian process over the scores so far. Where there are estimates, some
/// proposals still go to what they favour and is unlike all before, lest it settle on the first good kind.
std::unique_ptr<Strategy> make_model_strategy(const Space& space, uint64_t seed, TrialCost cost);

}  // namespace autotune
