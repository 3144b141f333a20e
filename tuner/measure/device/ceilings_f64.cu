// The kernels of ceilings.cu, and two that keep the FP64 units and the FP64 tensor cores busy.
#include "measure/device/ceilings.cu"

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

/// Adds a product of 16 rows, 8 columns and 4 of K. Only from sm_90 on is that one instruction, and sm_90 needs it to
/// reach its peak.
DEVICE void multiply_16x8x4(double (&sums)[4], double upper, double lower, double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
               : "d"(upper), "d"(lower), "d"(b));
#else
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sums[i]), "+d"(sums[i + 1])
                 : "d"(i == 0 ? upper : lower), "d"(b));
  }
#endif
}

/// Each warp multiplies 16 rows by 32 columns over 32 of K in a round.
__global__ void __launch_bounds__(256) multiply_matrices_f64(double* memory, i64 rounds) {
  double inputs[6];
#pragma unroll
  for (u32 i = 0; i < 6; ++i) inputs[i] = scattered_double(threadIdx.x * 6 + i);
  double sums[4][4] = {};
#pragma unroll 1
  for (int round = 0; round < static_cast<int>(rounds); ++round) {
#pragma unroll
    for (int i = 0; i < 32; ++i) multiply_16x8x4(sums[i % 4], inputs[4], inputs[5], inputs[i % 4]);
  }
  double all = 0;
#pragma unroll
  for (const auto& four : sums) all += four[0] + four[1] + four[2] + four[3];
  if (all == 0) *memory = all;
}

#endif
