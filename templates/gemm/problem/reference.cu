// The product in FP64, a tile at a time.
#include "gemm/problem/reference.cuh"

constexpr int side = 16;  // A block is side x side threads.
constexpr int span = 4;   // A thread computes span x span elements.
constexpr int tile = side * span;

template <bool k_major, class T>
__device__ void load(float (&to)[side][tile + 1], Matrix<T> from, i64 batch, i64 first, i64 extent, i64 first_k,
                     i64 depth) {
  for (unsigned i = threadIdx.y * side + threadIdx.x; i < side * tile; i += side * side) {
    const i64 k = first_k + (k_major ? i % side : i / tile);
    const i64 mn = first + (k_major ? i / side : i % tile);
    const i64 at = k_major ? from.index(batch, mn, k) : from.index(batch, k, mn);
    to[k - first_k][mn - first] = mn < extent && k < depth ? float(from.data[at]) : 0;
  }
}

extern "C" __global__ void __launch_bounds__(side* side)
    gemm_reference(Shape shape, Matrix<A_TYPE> a, Matrix<B_TYPE> b, Epilogue epilogue, Tolerance tolerance,
                   double* expected, float* allowed) {
  __shared__ float a_tile[side][tile + 1];
  __shared__ float b_tile[side][tile + 1];
  const i64 tiles_m = (shape.m + tile - 1) / tile;
  const i64 tiles_n = (shape.n + tile - 1) / tile;

  for (i64 index = blockIdx.x; index < shape.batch * tiles_m * tiles_n; index += gridDim.x) {
    const i64 batch = index / (tiles_m * tiles_n);
    const i64 top = index / tiles_n % tiles_m * tile;
    const i64 left = index % tiles_n * tile;
    double sums[span * span] = {};
    float magnitudes[span * span] = {};
    for (i64 first_k = 0; first_k < shape.k; first_k += side) {
      load<A_K_MAJOR>(a_tile, a, batch, top, shape.m, first_k, shape.k);
      load<B_K_MAJOR>(b_tile, b, batch, left, shape.n, first_k, shape.k);
      __syncthreads();
#pragma unroll 1
      for (int k = 0; k < side; ++k) {
#pragma unroll
        for (int i = 0; i < span * span; ++i) {
          const float x = a_tile[k][i / span * side + threadIdx.y];
          const float y = b_tile[k][i % span * side + threadIdx.x];
          sums[i] += static_cast<double>(x) * y;
          magnitudes[i] += fabsf(x * y);
        }
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < span * span; ++i) {
      const i64 row = top + i / span * i64{side} + threadIdx.y;
      const i64 column = left + i % span * i64{side} + threadIdx.x;
      if (row < shape.m && column < shape.n)
        finish({sums[i], magnitudes[i]}, batch, row, column, epilogue, tolerance, {expected, allowed});
    }
  }
}
