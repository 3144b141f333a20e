// Finds the scale of each row of A and column of B, and refuses the call if any of them is unsafe.
#include "gemm/wide/split/int8/guard.cuh"
#include "gemm/wide/split/int8/lines.cuh"

constexpr int threads = 512;
constexpr int block_lines = 16;
constexpr int line_threads = threads / block_lines;
constexpr int in_flight = 64 / sizeof(Element);

DEVICE LineTotals totals_of(const Element* line, i64 k_stride, i64 first_k, i64 depth) {
  LineTotals totals{};
#pragma unroll 1
  for (; first_k < depth; first_k += i64{in_flight} * line_threads) {
    Element values[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const i64 k = first_k + i64{i} * line_threads;
      values[i] = k < depth ? line[k * k_stride] : Element{};
    }
#pragma unroll
    for (int i = 0; i < in_flight * parts; ++i) totals.include(values[i / parts].at[i % parts]);
  }
  return totals;
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    int8_scale(Lines a, Lines b, i64 depth, LineLimits limits, Refusal refusal) {
  __shared__ LineTotals partial[line_threads][block_lines];
  wait_for_earlier_kernels();
  let_next_kernel_start();
  const i64 blocks_of_a = ceil_div<i64>(a.count, block_lines);
  const Lines lines = blockIdx.x < blocks_of_a ? a : b;
  const i64 first_line = (blockIdx.x < blocks_of_a ? blockIdx.x : blockIdx.x - blocks_of_a) * block_lines;
  const i64 batch = blockIdx.y;

  // Adjacent threads read adjacent elements.
  const u32 own_line = lines.is_k_major != 0 ? threadIdx.x / line_threads : threadIdx.x % block_lines;
  const u32 own_k = lines.is_k_major != 0 ? threadIdx.x % line_threads : threadIdx.x / block_lines;
  partial[own_k][own_line] =
      totals_of(lines.start(batch, smaller(first_line + own_line, lines.count - 1)), lines.k_stride(), own_k, depth);
  __syncthreads();

  const i64 line = first_line + threadIdx.x;
  if (threadIdx.x >= block_lines || line >= lines.count) return;
  LineTotals totals{};
  for (const auto& row : partial) totals.add(row[threadIdx.x]);
  lines.exponents[batch * lines.count + line] = totals.exponent(limits);
  if (!totals.is_safe(static_cast<double>(depth * parts), limits)) atomicOr(refusal.flag, 1U);
}
