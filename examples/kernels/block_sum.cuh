#pragma once

__device__ inline float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

/// The sum of every thread's value. The whole block must call it, and only once, since its shared memory is not reused
/// safely without another barrier.
template <int block_size>
__device__ float block_sum(float value) {
  static_assert(block_size % 32 == 0);
  __shared__ float warp_sums[block_size / 32];
  const int lane = threadIdx.x % 32;
  value = warp_sum(value);
  if (lane == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(lane < block_size / 32 ? warp_sums[lane] : 0.0F);
}
