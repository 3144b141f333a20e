// Arithmetic on two 16-bit values in one register: sm_80 and later.
#pragma once

#include "ptx/convert.cuh"

/// a * b + c, rounded once. Subnormal values are kept.
template <class T>
DEVICE u32 fma_pair(u32 a, u32 b, u32 c) {
  u32 result;
  if constexpr (is_same<T, bf16>) {
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  } else {
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  }
  return result;
}

/// (bits & mask) | other. The compiler would make two instructions of it when two operands are constants.
DEVICE u32 and_or(u32 bits, u32 mask, u32 other) {
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(bits), "r"(mask), "r"(other));
  return result;
}

/// The conversion is exact, since an f16 holds every e4m3.
DEVICE u32 widen_to_f16_pair(e4m3 first, e4m3 second) {
#if __CUDA_ARCH__ >= 890
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<u16>(first.bits | second.bits << 8)));
  return pair;
#else
  return narrow_pair<f16>(widen(first), widen(second));
#endif
}
