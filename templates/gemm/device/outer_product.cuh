// One step of K for a thread that multiplies and adds.
#pragma once

#include "ptx/types.cuh"

// The walk turns back at each end, so that consecutive products always share a factor. The register file delivers
// two operands a cycle; the third has to come from the reuse cache.
template <int rows, int columns>
DEVICE void add_outer_product(float (&sums)[rows][columns], const float (&a)[rows], const float (&b)[columns]) {
#pragma unroll
  for (int i = 0; i < rows; ++i) {
#pragma unroll
    for (int step = 0; step < columns; ++step) {
      const int j = i % 2 == 0 ? step : columns - 1 - step;
      sums[i][j] = fmaf(a[i], b[j], sums[i][j]);
    }
  }
}
