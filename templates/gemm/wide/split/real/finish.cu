// Applies a c64 call's epilogue to the real product's sums. They are in scratch if the epilogue reads C, and else in C.
#include "gemm/wide/device/epilogue.cuh"
#include "ptx/dependent_launch.cuh"

constexpr int threads = 256;
constexpr int in_flight = 4;

/// A warp takes a run of one row at a time.
extern "C" __global__ void __launch_bounds__(threads)
    finish_c64(Shape shape, wide::Matrices<const c64> products, wide::Epilogue epilogue) {
  wait_for_earlier_kernels();
  let_next_kernel_start();
  constexpr bool only_scales = !c_is_read && bias_kind == Bias::none;
  if (only_scales && epilogue.alpha == 1 && epilogue.alpha_imaginary == 0) return;

  const wide::EpilogueOp<> op(epilogue);
  const auto m = static_cast<u32>(shape.m);
  const auto n = static_cast<u32>(shape.n);
  const u32 row_runs = ceil_div<u32>(n, in_flight * 32);
  const u32 runs = static_cast<u32>(shape.batch) * m * row_runs;
  for (u32 run = (blockIdx.x * threads + threadIdx.x) / 32; run < runs; run += gridDim.x * (threads / 32)) {
    const Place<u32> first{run / row_runs / m, run / row_runs % m, run % row_runs * in_flight * 32 + lane_index()};
    const c64* source = products.matrix(first.batch) + first.row * products.leading + first.column;
    c64* target = epilogue.at(first);
    c64 sums[in_flight] = {};
    c64 old[in_flight] = {};
#pragma unroll
    for (u32 i = 0; i < in_flight * 32 && first.column + i < n; i += 32) {
      sums[i / 32] = source[i];
      if (c_is_read) old[i / 32] = target[i];
    }
#pragma unroll
    for (u32 i = 0; i < in_flight * 32 && first.column + i < n; i += 32)
      target[i] = op.result(first.row, first.column + i, sums[i / 32], old[i / 32]);
  }
}
