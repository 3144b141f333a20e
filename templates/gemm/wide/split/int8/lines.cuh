// An input as the passes read it. Its layout is given at launch, so one binary serves A and B.
#pragma once

#include "gemm/wide/device/problem.cuh"
#include "gemm/wide/split/int8/planes.cuh"
#include "ptx/dependent_launch.cuh"

using Element = Vector<wide::Real, parts>;

/// The rows of A or the columns of B.
struct Lines {
  wide::Matrices<const Element> matrices;
  i64 is_k_major;
  i64 count;
  int* exponents;  // [batch][line]: of the power of two that scales a line to integers.

  DEVICE i64 k_stride() const { return is_k_major != 0 ? 1 : matrices.leading; }
  DEVICE const Element* start(i64 batch, i64 line) const {
    return matrices.matrix(batch) + line * (is_k_major != 0 ? matrices.leading : 1);
  }
};
