// The wide element types, and arithmetic that is spelled alike for every type.
#pragma once

#include "ptx/convert.cuh"

// As in cuComplex.h, `x` is the real part and `y` the imaginary part. The problem's macros name the built-in types, so
// the headers in gemm/device/ may be included before this one.
using f64 = double;
using c64 = float2;
using c128 = double2;

template <class T>
constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;

template <class T>
constexpr bool is_wide = is_complex<T> || is_same<T, f64>;

/// The type in which products of `T` are summed.
template <class T>
using SumOf = Choice<is_wide<T>, T, float>;

/// The type of a sum's real part.
template <class T>
using RealOf = Choice<is_same<T, f64> || is_same<T, c128>, double, float>;

DEVICE f64 widen(f64 value) { return value; }
DEVICE c64 widen(c64 value) { return value; }
DEVICE c128 widen(c128 value) { return value; }

/// The inverse of `widen`.
template <class T>
DEVICE T to_element(SumOf<T> value) {
  if constexpr (is_wide<T>) {
    return value;
  } else if constexpr (is_same<T, bf16>) {
    return {static_cast<u16>(narrow_pair<bf16>(value, 0.0F))};  // One instruction from sm_80 on.
  } else {
    return narrow<T>(value);
  }
}

DEVICE c64 operator+(c64 a, c64 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE c128 operator+(c128 a, c128 b) { return {a.x + b.x, a.y + b.y}; }

/// a * b + sum, in one fused multiply-add, or in four for complex numbers.
template <class T>
DEVICE T multiply_add(T a, T b, T sum) {
  if constexpr (is_complex<T>) {
    return {multiply_add(-a.y, b.y, multiply_add(a.x, b.x, sum.x)),
            multiply_add(a.y, b.x, multiply_add(a.x, b.y, sum.y))};
  } else if constexpr (is_same<T, float>) {
    return fmaf(a, b, sum);
  } else {
    return fma(a, b, sum);
  }
}

/// Flips the sign bit with one integer instruction, which leaves the floating-point units free.
DEVICE float negated_if(bool negates, float value) {
  return __uint_as_float(__float_as_uint(value) ^ static_cast<u32>(negates) << 31);
}

DEVICE double negated_if(bool negates, double value) {
  const u32 high = static_cast<u32>(__double2hiint(value)) ^ static_cast<u32>(negates) << 31;
  return __hiloint2double(static_cast<int>(high), __double2loint(value));
}

/// A real value is returned as it is.
template <class T>
DEVICE T conjugated_if(bool conjugates, T value) {
  if constexpr (is_complex<T>) value.y = negated_if(conjugates, value.y);
  return value;
}
