// The kinds of calibration for large batches of tiny products, and for batches that are given as pointer arrays. They
// have templates of their own, and one calibration for each type, in all its layouts.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// The key that only these kinds have. It is no key of a variant.
inline constexpr const char* batches_key = "batches";

std::vector<Settings> batch_kinds();

/// The value of that key for the problem: `tiny` or `pointer_arrays`. Nothing if it is neither.
std::optional<std::string_view> batch_kind_of(const Gemm& gemm);

std::vector<Problem> batch_problems(const Settings& kind, size_t multiple);

}  // namespace autotune::gemm
