// Turns a unit of quantized weights into fragments for the tensor cores.
#pragma once

#include "gemm/linear/device/product.cuh"
#include "gemm/linear/device/weight_layout.cuh"
#include "ptx/pairs.cuh"

enum class Code { none, int4, mxfp4, e4m3 };
constexpr Code code = Code::WEIGHT_CODE;
constexpr bool is_quantized = code != Code::none;
constexpr int group_k = WEIGHT_GROUP;
constexpr bool has_zeros = HAS_ZEROS;
using StoredScale = SCALE_TYPE;

/// Either each weight is multiplied by its scale and rounded to A's type, or the tensor cores get the exact codes and
/// each group's sums are multiplied in FP32.
constexpr bool scales_weights = SCALES_WEIGHTS;

/// What the tensor cores multiply, unless both operands are e4m3 on Hopper.
using Half = Choice<is_same<InA, bf16>, bf16, f16>;
using Fragment = Vector<u32, 4>;

constexpr int value_bits = code == Code::e4m3 ? 8 : 4;
constexpr int unit_value_bytes = unit_rows * unit_k * value_bits / 8;
constexpr int unit_scales = unit_rows * unit_k / group_k;
constexpr int unit_bytes = unit_value_bytes + unit_scales * (static_cast<int>(sizeof(StoredScale)) + int{has_zeros});

/// One lane's part of a unit in shared memory. All indices must be known when compiling.
class UnitReader {
 public:
  DEVICE explicit UnitReader(const u8* unit) {
    const int lane = lane_index();
#pragma unroll
    for (int piece = 0; piece < pieces; ++piece)
      words_[piece] = reinterpret_cast<const Vector<u32, 4>*>(unit)[piece * 32 + lane];
    const auto* scales = reinterpret_cast<const Vector<StoredScale, 2>*>(unit + unit_value_bytes);
    const auto* zeros = reinterpret_cast<const Vector<u8, 2>*>(scales + unit_scales / 2);
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      scales_[group] = scales[group * 8 + lane / 4];
      zeros_[group] = has_zeros ? zeros[group * 8 + lane / 4] : Vector<u8, 2>{8, 8};
    }
  }

  /// The scale at k of the lane's upper row of weights (`row` 0) or its lower one (`row` 1).
  DEVICE float scale(int k, int row) const { return widen(scales_[k / group_k].at[row]); }

  /// The lane's A fragment: its weights for the 16 inputs that start at k.
  DEVICE Fragment fragment(int k) const {
    Fragment pairs;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int pair = k / 16 * 4 + i;
      const int word = pair / pairs_in_word;
      pairs.at[i] = decode(words_[word / 4].at[word % 4], pair % pairs_in_word, zeros_[k / group_k].at[i % 2]);
      if constexpr (scales_weights) pairs.at[i] = times(pairs.at[i], bits_of(scales_[k / group_k].at[i % 2]));
    }
    return pairs;
  }

 private:
  static constexpr int pieces = unit_value_bytes / 512;
  static constexpr int groups = unit_k / group_k;
  static constexpr int pairs_in_word = 16 / value_bits;
  static constexpr int exponent_bits = is_same<Half, bf16> ? 8 : 5;
  static constexpr u32 signs = 0x80008000U;

  static DEVICE constexpr u32 twice(u32 bits) { return bits * 0x10001U; }
  static DEVICE constexpr int bias_of(int bits) { return (1 << (bits - 1)) - 1; }
  static DEVICE constexpr u32 power_of_two(int exponent) {
    return static_cast<u32>(bias_of(exponent_bits) + exponent) << (15 - exponent_bits);
  }
  static DEVICE u32 times(u32 pair, u32 factor) { return fma_pair<Half>(pair, twice(factor), signs); }

  template <class T>
  static DEVICE u32 bits_of(T scale) {
    if constexpr (is_same<T, Half>) {
      return scale.bits;
    } else {
      return __float_as_uint(widen(scale)) >> 16;  // An e8m0 is a bf16 without a fraction.
    }
  }

  static DEVICE u32 decode(u32 word, int nth, u32 zero) {
    if constexpr (code == Code::int4) {
      // In the fraction of this power of two, the last bit is worth 1.
      constexpr u32 offset = power_of_two(15 - exponent_bits);
      return fma_pair<Half>(and_or(word >> 4 * nth, twice(15), twice(offset)), twice(power_of_two(0)),
                            twice(0x8000U + offset + zero));
    } else {
      // Moved into place, the fields are right but for the exponent's bias, subnormal values included.
      constexpr int own_exponent_bits = value_bits / 2;
      constexpr int shift = exponent_bits - own_exponent_bits;
      constexpr u32 magnitude = (0x8000U - (0x10000U >> value_bits)) >> shift;
      const u32 at_top = word << (pairs_in_word - 1 - nth) * value_bits;
      return times(and_or(at_top >> shift, twice(magnitude), at_top & signs),
                   power_of_two(bias_of(exponent_bits) - bias_of(own_exponent_bits)));
    }
  }

  Vector<u32, 4> words_[pieces];
  Vector<StoredScale, 2> scales_[groups];
  Vector<u8, 2> zeros_[groups];
};
