#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace autotune {

/// In the order of `Type` in operands.cu, and of the C API's constants.
enum class ElementType : uint8_t { F32, F16, BF16, E4M3, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool };

/// GEMM's are also the names of the types in device code.
inline constexpr std::array<std::string_view, 14> element_type_names{
    "f32", "f16", "bf16", "e4m3", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool"};

constexpr std::string_view name_of(ElementType type) { return element_type_names[static_cast<size_t>(type)]; }

constexpr int64_t size_of(ElementType type) {
  constexpr std::array<int64_t, 14> sizes{4, 2, 2, 1, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return sizes[static_cast<size_t>(type)];
}

constexpr bool is_integer(ElementType type) { return type >= ElementType::I8; }
constexpr bool is_unsigned(ElementType type) { return type >= ElementType::U8; }

}  // namespace autotune
