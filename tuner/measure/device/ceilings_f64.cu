// The kernels of ceilings.cu, and two that keep the FP64 units and the FP64 tensor cores busy.
#include "measure/device/ceilings.cu"
#if __CUDA_ARCH__ >= 800
#include "ptx/mma_f64.cuh"
#endif

namespace {

/// A value near 1 whose sign and fraction are scattered.
DEVICE double scattered_double(u32 seed) { return __uint_as_float(scattered<f32>(seed)) * 0.9876543210987654; }

}  // namespace

/// 256 multiply-adds a thread and round.
__global__ void __launch_bounds__(256) multiply_add_f64(double* memory, i64 rounds) {
  const double factor = scattered_double(threadIdx.x) / 2;
  double sums[16];
#pragma unroll
  for (u32 i = 0; i < 16; ++i) sums[i] = scattered_double(threadIdx.x * 16 + i);
#pragma unroll 1
  for (int round = 0; round < static_cast<int>(rounds); ++round) {
#pragma unroll
    for (int i = 0; i < 256; ++i) sums[i % 16] = fma(sums[i % 16], factor, 0.75);
  }
  double all = 0;
#pragma unroll
  for (const double sum : sums) all += sum;
  if (all == 0) *memory = all;
}

#if __CUDA_ARCH__ >= 800

/// Each warp multiplies 16 rows by 32 columns over 32 of K in a round.
__global__ void __launch_bounds__(256) multiply_matrices_f64(double* memory, i64 rounds) {
  const auto input = [](u32 i) { return scattered_double(threadIdx.x * 6 + i); };
  const double a[4] = {input(0), input(1), input(2), input(3)};
  const double b[2] = {input(4), input(5)};
  double sums[4][4] = {};
#pragma unroll 1
  for (int round = 0; round < static_cast<int>(rounds); ++round) {
#pragma unroll
    for (int i = 0; i < 16; ++i) mma_16x8x8(sums[i % 4], a, b);
  }
  double all = 0;
#pragma unroll
  for (const auto& four : sums) all += four[0] + four[1] + four[2] + four[3];
  if (all == 0) *memory = all;
}

#endif
