// The arguments from which `read_call` makes a problem and its slots.
#pragma once

#include <autotune/autotune.h>

#include "gemm/problem/gemm.hpp"

namespace autotune {

/// One of AUTOTUNE_SCALING_...
int32_t scaling_code(gemm::Scaling scaling);

/// Alpha and beta as `alpha_pointer` and `beta_pointer` take them, and as cuBLAS does.
struct HostScalars {
  HostScalars(ElementType in, Slots slots);

  std::array<uint64_t, 2> alpha{};
  std::array<uint64_t, 2> beta{};
};

/// The result's alpha and beta are the real parts, rounded to floats. For full precision, set its `alpha_pointer` and
/// `beta_pointer` to the members of a `HostScalars`.
autotune_gemm_args to_args(const gemm::Gemm& problem, Slots slots);

/// Requires a grouped problem.
autotune_groups to_groups(const gemm::Gemm& problem, Slots slots);

}  // namespace autotune
