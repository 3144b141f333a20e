// Matrix products by one warp, and the loads that feed them: sm_80 and later. All synchronise the warp.
#pragma once

#include "ptx/types.cuh"

/// Four matrices of 8 rows of 16 bytes, a register of each.
using Quad = Vector<u32, 4>;

/// Lanes 8 j to 8 j + 7 give the addresses of the rows of matrix j. Only 16-bit elements can be transposed.
template <bool transposed>
DEVICE Quad load_matrices(u32 row_address) {
  Quad quad;
  if constexpr (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(quad.at[0]), "=r"(quad.at[1]), "=r"(quad.at[2]), "=r"(quad.at[3])
                 : "r"(row_address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(quad.at[0]), "=r"(quad.at[1]), "=r"(quad.at[2]), "=r"(quad.at[3])
                 : "r"(row_address)
                 : "memory");
  }
  return quad;
}

/// Rounds the bits of an f32 to nearest, ties away from zero.
DEVICE u32 round_to_tf32(u32 bits) {
  u32 rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(__uint_as_float(bits)));
  return rounded;
}

#define MMA_STATEMENT(depth, type)                                                    \
  asm volatile("mma.sync.aligned.m16n8k" #depth ".row.col.f32." #type "." #type       \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b_first), "r"(b_second))

/// sums += A B, for 16 rows of A, 8 columns of B and 32 bytes of K. f32 must have been rounded to TF32.
template <class T>
DEVICE void mma(float (&sums)[4], const Quad& a, u32 b_first, u32 b_second) {
  if constexpr (is_same<T, bf16>) {
    MMA_STATEMENT(16, bf16);
  } else if constexpr (is_same<T, f16>) {
    MMA_STATEMENT(16, f16);
  } else {
    MMA_STATEMENT(8, tf32);
  }
}
