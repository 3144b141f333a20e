#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// Whole products staged in shared memory, for large batches of tiny matrices of every type.
std::unique_ptr<const Template> make_tiny(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm
