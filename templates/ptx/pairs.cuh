// Arithmetic on two 16-bit values in one register: sm_80 and later.
#pragma once

#include "ptx/types.cuh"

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
