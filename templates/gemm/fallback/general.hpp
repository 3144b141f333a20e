// The host's side of general.cu: a whole GEMM, or a pass that applies the epilogue to another kernel's products.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// A block of at most `widest` columns. The threads that a small matrix leaves over go to the next matrices.
Extent general_block(const Shape& shape, int64_t widest);

/// The whole product. Its binary is not the last resort's, so a pack that holds only that one does not offer this as a
/// template's choice.
Launch general_launch(const Gemm& gemm, const DeviceFacts& device, int64_t widest);

/// One binary serves every plain product of a type, and every epilogue pass.
Plan last_resort(const Gemm& gemm, const DeviceFacts& device);

/// The problem with no epilogue, and a contiguous C of the sums' type.
Gemm bare_product(Gemm gemm);

/// Redirects the C of a plan for `bare_product(gemm)` to scratch, and adds a pass that applies the epilogue.
Plan with_epilogue_pass(Plan plan, const Gemm& gemm, const DeviceFacts& device);

Seconds epilogue_pass_time(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm
