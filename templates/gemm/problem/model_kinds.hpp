// The calibrated kinds of the products that are not plain. Their shapes are those of models' layers and experts.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// `Gemm::is_plain`, for a variant or a kind.
bool is_plain(const Settings& variant);

/// With `Grouping::None`, the kinds of the operation gemm. Otherwise those that are grouped along that size.
std::vector<Settings> model_kinds(Grouping grouping);

/// The kind of a variant that is not plain, though nobody may be able to calibrate it. Nothing for misaligned inputs,
/// of which the calibrated shapes say nothing.
std::optional<Settings> model_kind_of(const Settings& variant);

std::vector<Problem> model_problems(const Settings& kind, size_t multiple);

}  // namespace autotune::gemm
