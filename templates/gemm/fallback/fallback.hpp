// The related problems whose binaries can serve a call for which a pack has none; see `Operation::fallbacks`.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// The problem with its operands aligned to one element only. A plan for that serves any alignment, and its binaries do
/// not depend on the lines' lengths. With `spares_whole_vectors`, an operand that 16-byte vectors cover is left alone.
Gemm loosened(Gemm gemm, bool spares_whole_vectors);

std::vector<Fallback> fallbacks(const Gemm& gemm, const DeviceFacts& device);
}  // namespace autotune::gemm
