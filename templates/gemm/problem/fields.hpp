// The flags and columns of GEMM problems, and how those problems are printed.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

std::span<const Field> fields();

/// The type is as in "bf16", "f32 split", "f16->f32", "e4m3 block" or "bf16 mxfp4". The shape is "2048x2048x2048 nn",
/// then whatever is not usual.
ProblemName printed_name(const Gemm& gemm);

}  // namespace autotune::gemm
