// scale * sum(in). It takes two launches rather than atomics, so that every call rounds in the same way.
#include "block_sum.cuh"

namespace reduce {

using i64 = long long;

/// Elements that move in one instruction.
template <int width>
struct alignas(width * sizeof(float)) Vector {
  float at[width];
};

template <int block_size, int width>
__global__ void __launch_bounds__(block_size) partial_sums(float* partials, const float* __restrict__ in, i64 n) {
  const i64 first = i64{blockIdx.x} * block_size + threadIdx.x;
  float sum = 0.0F;
#pragma unroll 4
  for (i64 i = first; i < n / width; i += i64{gridDim.x} * block_size) {
    const Vector<width> values = reinterpret_cast<const Vector<width>*>(in)[i];
    for (const float value : values.at) sum += value;
  }
  // The last few elements may not fill a vector.
  if (first < n % width) sum += in[n - 1 - first];
  sum = block_sum<block_size>(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

template <int block_size>
__global__ void __launch_bounds__(block_size) total(float* out, const float* partials, int partial_count, float scale) {
  float sum = 0.0F;
  for (int i = threadIdx.x; i < partial_count; i += block_size) sum += partials[i];
  sum = block_sum<block_size>(sum);
  if (threadIdx.x == 0) *out = scale * sum;
}

__global__ void __launch_bounds__(1024) reference(float* out, const float* in, i64 n, float scale) {
  __shared__ double sums[1024];
  double sum = 0;
  for (i64 i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned i = 1; i < blockDim.x; ++i) sum += sums[i];
  *out = static_cast<float>(scale * sum);
}

}  // namespace reduce
