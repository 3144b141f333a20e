// Writes a c64 input as the f32 matrix that makes the complex product a real one. A K-major A and C are such matrices
// already, with real and imaginary parts alternating along K and N.
#include "gemm/wide/device/problem.cuh"
#include "ptx/dependent_launch.cuh"

constexpr int threads = 256;
constexpr int in_flight = 4;

/// Each line of the input becomes two.
enum class Form : i64 { m_major_a, n_major_b, k_major_b };

struct Expansion {
  wide::Matrices<const c64> source;
  wide::Matrices<float> target;
  alignas(8) u32 elements;
  alignas(8) u32 lines;
  alignas(8) u32 length;
  Form form;
};

/// An element of B becomes a block of 2 by 2. The block's second row meets A's imaginary part, and so conjugates A.
DEVICE void write_block(float* line, const Expansion& job, u32 element, c64 value, wide::Conjugates conjugates) {
  const c64 first = conjugated_if(conjugates.b(), value);
  const c64 second{negated_if(!conjugates.a(), first.y), negated_if(conjugates.a(), first.x)};
  const bool is_transposed = job.form == Form::k_major_b;
  reinterpret_cast<float2*>(line)[element] = {first.x, is_transposed ? second.x : first.y};
  reinterpret_cast<float2*>(line + job.target.leading)[element] = {is_transposed ? first.y : second.x, second.y};
}

extern "C" __global__ void __launch_bounds__(threads) expand_c64(Expansion job, wide::Conjugates conjugates) {
  wait_for_earlier_kernels();
  let_next_kernel_start();
  c64 values[in_flight];
  float* targets[in_flight];
  u32 elements[in_flight];
  // The threads past the end write the last element again.
#pragma unroll
  for (u32 i = 0; i < in_flight; ++i) {
    const u32 index = min((blockIdx.x * in_flight + i) * threads + threadIdx.x, job.elements - 1);
    const u32 matrix = index / job.length / job.lines;
    const u32 line = index / job.length % job.lines;
    elements[i] = index % job.length;
    values[i] = __ldcs(job.source.matrix(matrix) + line * job.source.leading + elements[i]);
    targets[i] = job.target.matrix(matrix) + job.target.leading * 2 * line;
  }
#pragma unroll
  for (int i = 0; i < in_flight; ++i) {
    if (job.form == Form::m_major_a) {
      targets[i][elements[i]] = values[i].x;
      targets[i][job.target.leading + elements[i]] = values[i].y;
    } else {
      write_block(targets[i], job, elements[i], values[i], conjugates);
    }
  }
}
