#pragma once

#include <vector>

namespace autotune {

/// The root mean square of the finite values, without any that stand far above the rest. Those are sentinels, such as
/// FLT_MAX for "unreachable", and would widen a tolerance until anything passed. 0 if there are none.
double typical_magnitude(std::vector<double> values);

}  // namespace autotune
