// The templates for plain products of f64, c64 and c128, and for batches that are given as arrays of pointers.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

Templates wide_templates(const Gemm& gemm, const DeviceFacts& device);

/// Computes the expected values and tolerances for a wide type. `matrices` are A, B and C, as strided batches.
Launch wide_reference(const Gemm& gemm, const DeviceFacts& device, const std::array<Words, 3>& matrices);

}  // namespace autotune::gemm
