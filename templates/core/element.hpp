#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace autotune {

/// In the order of `Type` in operands.cu.
enum class ElementType : uint8_t { F32, F16, BF16, E4M3 };

/// Also the names of the types in device code.
inline constexpr std::array<std::string_view, 4> element_type_names{"f32", "f16", "bf16", "e4m3"};

constexpr std::string_view name_of(ElementType type) { return element_type_names[static_cast<size_t>(type)]; }

constexpr int64_t size_of(ElementType type) {
  constexpr std::array<int64_t, 4> sizes{4, 2, 2, 1};
  return sizes[static_cast<size_t>(type)];
}

}  // namespace autotune
