// Matrix products by one warp on the FP64 tensor cores: sm_80 and later. All synchronise the warp.
#pragma once

#include "ptx/types.cuh"

/// An 8x4 A by a 4x8 B. Lane l holds A[l / 4][l % 4], B[l % 4][l / 4], and the sums [l / 4][2 (l % 4)] and the next.
DEVICE void mma_8x8x4(double& first, double& second, double a, double b) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(first), "+d"(second)
               : "d"(a), "d"(b));
}

/// A 16x8 A by an 8x8 B, as blocks of `mma_8x8x4`: a[2 h + r] is the r-th 8 rows of the h-th 4 values of k, and
/// sums[2 r] begins those rows' pair. sm_90 reaches only half its rate with the small instruction.
DEVICE void mma_16x8x8(double (&sums)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},"
      " {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    mma_8x8x4(sums[0], sums[1], a[i], b[i / 2]);
    mma_8x8x4(sums[2], sums[3], a[i + 1], b[i / 2]);
  }
#endif
}
