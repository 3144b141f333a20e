// One thread computes each element of C, straight from global memory. The block's shape is given at launch.
#include "gemm/device/epilogue.cuh"

/// Terms are summed in FP32 within a segment of K and in FP64 across segments, so the error does not grow with K.
DEVICE float dot(const InA* row, i64 row_step, const InB* column, i64 column_step, i64 depth) {
  constexpr i64 segment_k = 4096;
  const auto segment_from = [&](i64 first) {
    const i64 end = min(first + segment_k, depth);
    float sum = 0.0F;
#pragma unroll 8
    for (i64 k = first; k < end; ++k) sum = fmaf(widen(row[k * row_step]), widen(column[k * column_step]), sum);
    return sum;
  };
  const float first_sum = segment_from(0);
  if (depth <= segment_k) return first_sum;
  double total = first_sum;
#pragma unroll 1
  for (i64 first = segment_k; first < depth; first += segment_k) total += segment_from(first);
  return static_cast<float>(total);
}

// The loops run more than once only where the problem is larger than a grid may be.
extern "C" __global__ void __launch_bounds__(1024) gemm_direct(Shape shape, InputA a, InputB b, Epilogue epilogue) {
  const i64 first_row = i64{blockIdx.y} * blockDim.y + threadIdx.y;
  const i64 first_column = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  const EpilogueOp op(epilogue);
  for (i64 batch = blockIdx.z; batch < shape.batch; batch += gridDim.z) {
    for (i64 row = first_row; row < shape.m; row += i64{gridDim.y} * blockDim.y) {
      for (i64 column = first_column; column < shape.n; column += i64{gridDim.x} * blockDim.x) {
        const Place<i64> place{batch, row, column};
        const float sum = dot(a.at(batch, row, 0), a.k_stride(), b.at(batch, column, 0), b.k_stride(), shape.k);
        op.store<1>(place, &sum);
      }
    }
  }
}
