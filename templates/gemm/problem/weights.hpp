// Quantized weights: their formats, and the sizes of the layout in gemm/linear/device/weight_layout.cuh.
#pragma once

#include <array>
#include <string>

#include "core/element.hpp"
#include "support/numbers.hpp"

namespace autotune::gemm {

enum class WeightCode : uint8_t { None, Int4, Mxfp4, E4m3 };
inline constexpr std::array<std::string_view, 4> weight_code_names{"none", "int4", "mxfp4", "e4m3"};

/// Reordered weights are made of units, each with the values, scales and zero points of 16 outputs and 128 inputs.
/// Four units make a slab, to whole ones of which a matrix is padded.
inline constexpr int64_t unit_rows = 16;
inline constexpr int64_t unit_k = 128;
inline constexpr int64_t slab_rows = 64;

struct WeightFormat {
  WeightCode code = WeightCode::None;
  ElementType scale_type = ElementType::F32;  // U8 for e8m0. e4m3 weights always have f32 scales.
  bool has_zeros = false;
  uint8_t group = 0;                // The inputs that share a scale: 32, 64 or 128.
  std::array<uint8_t, 2> unused{};  // `Gemm` must have no padding.

  bool operator==(const WeightFormat&) const = default;
  bool is_quantized() const { return code != WeightCode::None; }

  /// Whether it is a format that a checkpoint can be reordered into.
  bool is_valid() const;

  /// As in `int4+g128+bf16+zeros`, `mxfp4` or `e4m3+g128`.
  std::string name() const;

  /// Reads a name, in which the group size may be left at 128, and int4's scales at the activations' type.
  static WeightFormat read(std::string_view text, ElementType activations);

  int64_t unit_value_bytes() const { return unit_rows * unit_k / (code == WeightCode::E4m3 ? 1 : 2); }
  int64_t unit_scales() const { return unit_rows * unit_k / group; }
  int64_t unit_bytes() const { return unit_value_bytes() + unit_scales() * (size_of(scale_type) + int64_t{has_zeros}); }

  /// Of one matrix with `n` outputs and `k` inputs.
  int64_t bytes(int64_t n, int64_t k) const {
    return round_up(n, slab_rows) / unit_rows * ceil_div(k, unit_k) * unit_bytes();
  }
};

}  // namespace autotune::gemm
