// The templates for plain products of f64, c64 and c128, and for batches that are given as arrays of pointers.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

Templates wide_templates(const Gemm& gemm, const DeviceFacts& device);

/// One binary serves every such product of a type and activation.
Plan wide_last_resort(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm
