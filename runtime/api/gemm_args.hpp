// The arguments from which `read_call` makes a problem and its slots.
#pragma once

#include <autotune/autotune.h>

#include "gemm/problem/gemm.hpp"

namespace autotune {

/// One of AUTOTUNE_SCALING_...
int32_t scaling_code(gemm::Scaling scaling);

autotune_gemm_args to_args(const gemm::Gemm& problem, Slots slots);

/// Requires a grouped problem.
autotune_groups to_groups(const gemm::Gemm& problem, Slots slots);

}  // namespace autotune
