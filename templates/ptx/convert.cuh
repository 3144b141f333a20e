// Conversions between storage types and FP32. Narrowing rounds to nearest, ties to even.
#pragma once

#include "ptx/types.cuh"

DEVICE float widen(f32 value) { return value; }

DEVICE float widen(f16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

DEVICE float widen(bf16 value) { return __uint_as_float(static_cast<u32>(value.bits) << 16); }

// Placed in an f16, the fields of an e4m3 are right but for the exponent's bias, subnormals included.
DEVICE float widen(e4m3 value) {
  const u32 magnitude = value.bits & 0x7fU;
  const u32 bits = magnitude == 0x7f ? 0x7fffU : (value.bits & 0x80U) << 8 | magnitude << 7;
  return widen(f16{static_cast<u16>(bits)}) * 256.0F;
}

template <class T>
DEVICE T narrow(float value);

template <>
DEVICE f32 narrow<f32>(float value) {
  return value;
}

template <>
DEVICE f16 narrow<f16>(float value) {
  f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
}

// Integer arithmetic, because sm_75 has no instruction for it.
template <>
DEVICE bf16 narrow<bf16>(float value) {
  const u32 bits = __float_as_uint(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return bf16{static_cast<u16>(is_nan ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16)};
}

/// Two 16-bit values in one register, `first` at the lower address.
template <class T>
DEVICE u32 narrow_pair(float first, float second) {
  static_assert(sizeof(T) == 2);
#if __CUDA_ARCH__ >= 800
  u32 pair;
  if constexpr (is_same<T, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  }
  return pair;
#else
  return narrow<T>(first).bits | static_cast<u32>(narrow<T>(second).bits) << 16;
#endif
}
