// Turns what users write into GEMM problems.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// MxNxK, with `x`, `X`, `×`, `*` or commas between the sizes, or one size for a cube. M may be a range, as in 1..512.
SizeRange read_shape(const std::string& text);

/// A range of M becomes a ladder of problems. An f32 problem whose math is left out comes as fma and then as split.
/// `grouping` is that of a description without `along`.
DescribedProblems read(const Description& description, Grouping grouping);

/// Whether the product is tuned with split math as well as `fma`. Pointer arrays are not, as the drop-in never splits
/// them.
bool can_split(const Gemm& gemm);

}  // namespace autotune::gemm
