// The templates for products that are not plain: those with row or block scales, quantized weights, a gate or groups.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// `hopper`, `mma` and `direct`, with parameters of their own. Only a dynamic schedule needs scratch.
Templates linear_templates(const Gemm& gemm, const DeviceFacts& device);

/// One binary serves every such product.
Plan linear_last_resort(const Gemm& gemm, const DeviceFacts& device);

TestCase linear_test_case(const Gemm& gemm, const DeviceFacts& device);

/// The ends with which a grouped product is tuned: each row goes to a group drawn at random, the same on every run.
std::vector<int32_t> test_ends(const Gemm& gemm);

}  // namespace autotune::gemm
