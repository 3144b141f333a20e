// f32 on bf16 tensor cores: the stages before and after a family's launch.
#pragma once

#include <functional>

#include "gemm/arguments.hpp"

namespace autotune::gemm {

inline constexpr int64_t split_terms = 3;

/// Term t of batch b is matrix 3 b + t. The terms keep their operand's layout, and their lines are 128-byte aligned.
struct SplitInputs {
  Location a;
  Location b;
  /// A SplitGuard. The family's kernel must leave C alone unless it says that the inputs are safe.
  Words guard;
};

Objection why_not_split(const Gemm& gemm);

/// Splits A and B into scratch, runs the family's launch, and lets FMA do the product if the guard refused it.
Plan with_split(const Gemm& gemm, const DeviceFacts& device, const std::function<Launch(const SplitInputs&)>& multiply);

/// The time of the stages alone.
Seconds split_time(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm
