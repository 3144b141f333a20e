// How much work a product is, and how near it lies to others. `Operation` describes `work` and `position`.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// The number of groups that are expected to have rows, if each row is routed at random, as in the test case.
double busy_groups(const Gemm& gemm);

Work work(const Gemm& gemm);

/// Requires that no size is 0.
Position position(const Gemm& given);

}  // namespace autotune::gemm
