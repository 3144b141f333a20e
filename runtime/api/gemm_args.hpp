// The arguments from which `read_call` makes a problem and its slots.
#pragma once

#include <autotune/autotune.h>

#include "gemm/problem/gemm.hpp"

namespace autotune {

autotune_gemm_args to_args(const gemm::Gemm& problem, Slots slots);

/// Requires a grouped problem.
autotune_groups to_groups(const gemm::Gemm& problem, Slots slots);

}  // namespace autotune
