// From integers to their residues modulo numbers of up to 256, and back. moduli.hpp makes the constants.
#pragma once

#include "ptx/types.cuh"

DEVICE double power_of_two(int exponent) { return __hiloint2double((1023 + exponent) << 20, 0); }

/// A rounded value plus 2^63.
struct BiasedInteger {
  u32 low;
  u32 high;

  static DEVICE BiasedInteger of(double value) {
    const auto bits = static_cast<u64>(__double2ll_rn(value));
    return {static_cast<u32>(bits), static_cast<u32>(bits >> 32) ^ 0x80000000U};
  }
};

/// Maps a signed 64-bit integer to a small natural number that is congruent to some multiple of it.
struct ByteWeights {
  u32 low;
  u32 high;
  u32 offset;

  /// The result is below 2048 times the modulus.
  DEVICE u32 apply(BiasedInteger integer) const { return __dp4a(integer.high, high, __dp4a(integer.low, low, offset)); }
};

/// A residue is the low byte of the result that holds it.
struct Modulus {
  u32 value;
  float inverse;  // Rounded up.
  ByteWeights identity;
  ByteWeights times_root;  // Of -1, for an imaginary part.

  /// An input's residues, from -128 to 127. A complex number x + iy has two, x + sy and x - sy, where s is a square
  /// root of -1. Both maps preserve products, so a complex product takes only two real ones.
  template <int parts>
  DEVICE Vector<u32, parts> of_input(const BiasedInteger (&number)[parts]) const {
    const u32 x = identity.apply(number[0]);
    if constexpr (parts == 1) {
      return {{centred(x)}};
    } else {
      const u32 y = times_root.apply(number[1]);
      return {{centred(x + y), centred(x + 2048 * value - y)}};
    }
  }

  /// The residue, from 0 to 255, of an earlier one plus a sum of up to 2^16 products of inputs' residues.
  DEVICE u32 of_sum(int sum, u32 earlier) const {
    const u32 dividend = __dp4a(static_cast<u32>(sum) + (value << 22) + earlier, identity.low, 0U);
    return dividend - value * __float_as_uint(__fmul_rz(__uint_as_float(dividend), inverse));
  }

  /// Read as a float the dividend is subnormal, so the product is rounded to an integer with no conversion. The
  /// quotient is right for dividends below 4096 times the modulus.
  DEVICE u32 centred(u32 dividend) const {
    return dividend - value * __float_as_uint(__fmul_rn(__uint_as_float(dividend), inverse));
  }
};

/// The weights of the Chinese remainder theorem.
template <int moduli, int parts>
struct Basis {
  static constexpr int limbs = moduli <= 9 ? 2 : 3;

  /// A residue is read as a subnormal double, which needs no conversion. The weights are scaled up, so that the sums
  /// count in this power of two.
  static constexpr int unit_exponent = -174;

  /// An integer as a sum of doubles, the lowest first. Each has so few bits that weighted sums of residues are exact.
  struct Limbs {
    double at[limbs];
  };

  Limbs product;  // Of the moduli.
  double inverse;
  Limbs weights[moduli][parts];

  /// The number whose residue in each plane is `residue_in(plane)`, divided by 2^exponent.
  template <class Residues>
  DEVICE Vector<double, parts> rebuild(Residues residue_in, int exponent) const {
    Limbs sums[parts] = {};
#pragma unroll
    for (int modulus = 0; modulus < moduli; ++modulus) {
      const double first = __hiloint2double(0, static_cast<int>(residue_in(modulus * parts)));
      const double second = __hiloint2double(0, static_cast<int>(residue_in(modulus * parts + parts - 1)));
      // For x + iy, these are 2x and 2sy. The weights divide by 2 and by s.
      const double factors[]{parts == 1 ? first : first + second, first - second};
#pragma unroll
      for (int i = 0; i < parts * limbs; ++i) {
        double& sum = sums[i / limbs].at[i % limbs];
        sum = fma(factors[i / limbs], weights[modulus][i / limbs].at[i % limbs], sum);
      }
    }
    Vector<double, parts> number;
#pragma unroll
    for (int part = 0; part < parts; ++part)
      number.at[part] = centred(sums[part]) * power_of_two(-unit_exponent - exponent);
    return number;
  }

  /// The integer nearest to 0 that is congruent to `sum`. It is exact if a double can hold it.
  DEVICE double centred(Limbs sum) const {
    const double quotient = rint((sum.at[limbs - 1] + sum.at[limbs - 2]) * inverse);
#pragma unroll
    for (int i = 0; i < limbs; ++i) sum.at[i] = fma(-quotient, product.at[i], sum.at[i]);
    const double high = sum.at[limbs - 1] + sum.at[limbs - 2];
    const double rounding_error = sum.at[limbs - 1] - high + sum.at[limbs - 2];
    return limbs == 2 ? high : high + (rounding_error + sum.at[0]);
  }
};
