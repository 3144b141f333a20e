// How much work a product is, and how near it lies to others. `Operation` describes both functions.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

Work work(const Gemm& gemm);

/// Requires that no size is 0.
Position position(const Gemm& gemm);

}  // namespace autotune::gemm
