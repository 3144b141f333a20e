#pragma once

#include <string_view>

#include "core/numbers.hpp"
#include "gemm/gemm.hpp"

namespace autotune {

/// MxNxK, with `x`, `X`, `×`, `*` or commas between the sizes, or one size for a cube. Throws with the right form.
gemm::Shape parse_shape(std::string_view text);

/// A positive number with the unit ms, s, m, min or h; seconds if it has none.
Seconds parse_duration(std::string_view text);

[[noreturn]] void refuse_shape(std::string_view text, std::string_view cause);

}  // namespace autotune
