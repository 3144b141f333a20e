#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace autotune {

/// In the order of `element_types`, of the C API's constants, and up to `Bool` of `Type` in the tuner's region.cuh.
enum class ElementType : uint8_t { F32, F16, BF16, E4M3, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool, C64, C128 };

struct ElementTypeInfo {
  enum class Kind : uint8_t { Float, Signed, Unsigned, Complex };

  std::string_view name;  // Also the type's name in the built-in device code.
  int64_t bits;
  Kind kind = Kind::Float;
  /// Relative, for a user's kernel that states none. It allows a few roundings in the type, or for f32 and f64 a long
  /// sum in another order.
  double usual_tolerance = 0;
  std::string_view aliases;  // What other tools call it, in lower case.
};

inline constexpr auto element_types = [] {
  using enum ElementTypeInfo::Kind;
  return std::to_array<ElementTypeInfo>({
      {"f32", 32, Float, 1e-4, "fp32 float32 float single real*4 cuda_r_32f"},
      {"f16", 16, Float, 4e-3, "fp16 float16 half __half cuda_r_16f"},
      {"bf16", 16, Float, 2e-2, "bfloat16 nv_bfloat16 __nv_bfloat16 cuda_r_16bf"},
      {"e4m3", 8, Float, 0.13,
       "e4m3fn fp8_e4m3 fp8e4m3 f8e4m3 f8e4m3fn float8_e4m3 float8_e4m3fn __nv_fp8_e4m3 cuda_r_8f_e4m3"},
      {"f64", 64, Float, 1e-10, "fp64 float64 double real*8 cuda_r_64f"},
      {"i8", 8, Signed},
      {"i16", 16, Signed},
      {"i32", 32, Signed},
      {"i64", 64, Signed},
      {"u8", 8, Unsigned},
      {"u16", 16, Unsigned},
      {"u32", 32, Unsigned},
      {"u64", 64, Unsigned},
      {"bool", 8, Unsigned},
      {"c64", 64, Complex, 0,
       "complex64 cfloat complexf32 cucomplex cufloatcomplex complex<float> complex*8 cuda_c_32f"},
      {"c128", 128, Complex, 0, "complex128 cdouble complexf64 cudoublecomplex complex<double> complex*16 cuda_c_64f"},
  });
}();

/// The types that a user's kernel may take: all but the complex ones.
inline constexpr auto scalar_type_names = [] {
  std::array<std::string_view, static_cast<size_t>(ElementType::C64)> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = element_types[i].name;
  return names;
}();

constexpr const ElementTypeInfo& info_of(ElementType type) { return element_types[static_cast<size_t>(type)]; }
constexpr std::string_view name_of(ElementType type) { return info_of(type).name; }

/// In bytes.
constexpr int64_t size_of(ElementType type) { return info_of(type).bits / 8; }

constexpr bool is_unsigned(ElementType type) { return info_of(type).kind == ElementTypeInfo::Kind::Unsigned; }
constexpr bool is_integer(ElementType type) {
  return is_unsigned(type) || info_of(type).kind == ElementTypeInfo::Kind::Signed;
}
constexpr bool is_complex(ElementType type) { return type == ElementType::C64 || type == ElementType::C128; }

/// f64, c64 or c128.
constexpr bool is_wide(ElementType type) { return type == ElementType::F64 || is_complex(type); }

/// The type of a complex number's parts. Any other type is returned as it is.
constexpr ElementType real_type_of(ElementType type) {
  return type == ElementType::C64 ? ElementType::F32 : type == ElementType::C128 ? ElementType::F64 : type;
}

/// The real numbers in one element.
constexpr int64_t parts_of(ElementType type) { return is_complex(type) ? 2 : 1; }

/// bf16 for bfloat16, torch.bfloat16 or CUDA_R_16BF, and so on. Any other text is returned as it is.
std::string standard_type_name(const std::string& text);

}  // namespace autotune
