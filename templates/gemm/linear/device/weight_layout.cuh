// The layout of reordered weights. A unit holds 16 outputs by 128 inputs, as the lanes of a warp need them for the
// tensor cores' A operand: first the values, then the scales, then any zero points. The four units of a slab of 64
// outputs follow one another, and so do a slab's ranges of K, the slabs, and the experts.
#pragma once

#include "ptx/types.cuh"

constexpr int unit_rows = 16;
constexpr int unit_k = 128;
constexpr int slab_rows = 64;

/// The index of the unit with this output and this block of K, among those of all experts.
DEVICE i64 unit_index(i64 n, i64 k, i64 expert, i64 row, i64 k_block) {
  const i64 slab = expert * ceil_div<i64>(n, slab_rows) + row / slab_rows;
  return (slab * ceil_div<i64>(k, unit_k) + k_block) * (slab_rows / unit_rows) + row % slab_rows / unit_rows;
}

/// The first bit of a value within its unit. A lane's values come in pieces of 16 bytes. The two that share a
/// register of a fragment lie 16 bits apart, so that one mask takes out both.
DEVICE int value_bit(int value_bits, int row, int k) {
  const int lane = row % 8 * 4 + k % 8 / 2;
  const int pair = k / 16 * 4 + k % 16 / 8 * 2 + row / 8;
  const int pairs_in_word = 16 / value_bits;
  const int word = pair / pairs_in_word;
  return ((word / 4 * 32 + lane) * 4 + word % 4) * 32 + k % 2 * 16 + pair % pairs_in_word * value_bits;
}

/// The index of a scale or zero point within its unit's. A lane's two rows are adjacent.
DEVICE int scale_index(int row, int k_group) { return k_group * unit_rows + row % 8 * 2 + row / 8; }

/// An e8m0 scale is a power of two, or NaN.
DEVICE float widen(u8 exponent) {
  return __uint_as_float(exponent == 0 ? 0x400000U : exponent == 255 ? 0x7fffffffU : u32{exponent} << 23);
}
