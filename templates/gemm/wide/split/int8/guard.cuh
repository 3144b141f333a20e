// The scale of a row of A or column of B, and whether rounding the scaled line to integers keeps FMA's error bound.
// docs/accuracy.md has the proof.
#pragma once

#include "ptx/types.cuh"

struct LineLimits {
  double most_squares;    // Between this and its inverse nothing overflows or underflows.
  double largest_norm;    // Of a scaled line.
  double log_zero;        // What a zero counts as, and the least geometric mean that a line's magnitudes may have. Both
  double log_least_mean;  // are base-2 logarithms, relative to the line's root mean square.
};

struct LineTotals {
  double squares;
  u64 high_words;  // Each is at most 2^20 (1023 + log2 |x|), unless x is subnormal.
  u32 nonzeros;

  DEVICE void include(double value) {
    squares = fma(value, value, squares);
    high_words += static_cast<u32>(__double2hiint(value)) & 0x7fffffffU;
    nonzeros += u32{value != 0};
  }

  DEVICE void add(const LineTotals& other) {
    squares += other.squares;
    high_words += other.high_words;
    nonzeros += other.nonzeros;
  }

  DEVICE bool is_safe(double length, const LineLimits& limits) const {
    if (nonzeros == 0) return true;
    // Inf and NaN lie outside the range too.
    if (!(squares <= limits.most_squares && squares * limits.most_squares >= 1)) return false;
    const double logarithms = static_cast<double>(high_words) * 0x1p-20 -
                              nonzeros * (1023 + log2(squares / length) / 2) + (length - nonzeros) * limits.log_zero;
    return logarithms >= length * limits.log_least_mean;
  }

  DEVICE int exponent(const LineLimits& limits) const {
    return nonzeros == 0 ? 0 : (__double2hiint(limits.largest_norm / sqrt(squares)) >> 20) - 1023;
  }
};
