// cuBLAS has no quantized weights, gates or groups. Such a product is timed against a plain one of the same size.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune {

struct Substitute {
  gemm::Gemm product;
  std::string description;  // As in "bf16 16x4096x4096 nt".
};

/// The product without its quantization, row or block scales, bias and activation. The test case's groups that are not
/// empty become batches of their mean size. Nothing if cuBLAS can be asked for the product itself.
std::optional<Substitute> substitute_for(const gemm::Gemm& problem);

/// Operands for timing only. There is no reference, so no result is checked.
TestCase unchecked_test_case(const gemm::Gemm& product, const DeviceFacts& device);

}  // namespace autotune
