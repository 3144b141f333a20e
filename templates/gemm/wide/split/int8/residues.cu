// Scales a piece of A or B, rounds it to integers, and writes a plane of their residues for each modulus.
#include "gemm/wide/split/int8/lines.cuh"

constexpr int threads = 256;
constexpr int thread_k = 16;
constexpr int line_threads = step_k / thread_k;

struct Piece {
  i64 batch;
  i64 first_line;
  i64 first_k;
  i64 end_k;
  i64 padded_lines;
  i64 conjugate_bit;  // This input's, in the call's `conjugates`.
  uint4* planes;
};

/// A block takes one step of K in some lines. A thread takes every eighth k and writes adjacent bytes, which permutes K
/// alike in A and B. Then a warp reads whole sectors in either layout, and nothing has to be transposed.
extern "C" __global__ void __launch_bounds__(threads, 4 - parts)
    int8_residues(Lines lines, Piece piece, i64 conjugates, const __grid_constant__ Moduli table, Refusal refusal) {
  wait_for_earlier_kernels();
  let_next_kernel_start();
  if (refusal.is_set()) return;
  const i64 in_step = i64{blockIdx.x} * threads + threadIdx.x;
  const i64 line = piece.first_line + in_step / line_threads;
  if (line >= lines.count) return;

  const i64 first_k = piece.first_k + i64{blockIdx.y} * step_k + threadIdx.x % line_threads;
  const int depth = static_cast<int>(piece.end_k - first_k);
  const Element* source = lines.start(piece.batch, line) + first_k * lines.k_stride();
  Element values[thread_k];
#pragma unroll
  for (int i = 0; i < thread_k; ++i)
    values[i] = i * line_threads < depth ? source[lines.k_stride() * i * line_threads] : Element{};

  const double scale = power_of_two(lines.exponents[piece.batch * lines.count + line]);
  const double scales[]{scale, (conjugates & piece.conjugate_bit) != 0 ? -scale : scale};
  BiasedInteger integers[thread_k][parts];
#pragma unroll
  for (int i = 0; i < thread_k * parts; ++i)
    integers[i / parts][i % parts] = BiasedInteger::of(values[i / parts].at[i % parts] * scales[i % parts]);

  const i64 step_vectors = piece.padded_lines * line_threads;
  uint4* target = piece.planes + blockIdx.y * step_vectors + in_step;
#pragma unroll 1
  for (const Modulus& modulus : table.at) {
    u32 residues[parts][thread_k / 4][4];
#pragma unroll
    for (int i = 0; i < thread_k; ++i) {
      const Vector<u32, parts> own = modulus.of_input(integers[i]);
#pragma unroll
      for (int part = 0; part < parts; ++part) residues[part][i / 4][i % 4] = own.at[part];
    }
#pragma unroll
    for (const auto& plane : residues) {
      *target = {low_bytes(plane[0]), low_bytes(plane[1]), low_bytes(plane[2]), low_bytes(plane[3])};
      target += gridDim.y * step_vectors;
    }
  }
}
