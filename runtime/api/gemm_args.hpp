// The arguments from which `read_call` makes a problem and its slots.
#pragma once

#include <autotune/autotune.h>

#include "gemm/problem/gemm.hpp"

namespace autotune {

/// One of AUTOTUNE_SCALING_...
int32_t scaling_code(gemm::Scaling scaling);

/// The C API's arguments for a problem and its slots. For a wide type, `args` points to scalars in this object.
class GemmArgs {
 public:
  GemmArgs(const gemm::Gemm& problem, Slots slots);
  GemmArgs(const GemmArgs&) = delete;
  GemmArgs& operator=(const GemmArgs&) = delete;

  autotune_gemm_args args = AUTOTUNE_GEMM_INIT;

 private:
  std::array<uint64_t, 2> alpha_;
  std::array<uint64_t, 2> beta_;
};

/// Requires a grouped problem.
autotune_groups to_groups(const gemm::Gemm& problem, Slots slots);

}  // namespace autotune
