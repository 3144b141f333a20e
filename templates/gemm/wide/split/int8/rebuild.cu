// Rebuilds a piece of the integer product from its residues by the Chinese remainder theorem, undoes the scales, and
// applies the epilogue.
#include "gemm/wide/device/epilogue.cuh"
#include "gemm/wide/split/int8/planes.cuh"
#include "ptx/dependent_launch.cuh"

constexpr int threads = 256;
constexpr int thread_words = THREAD_WORDS;  // Of each plane. A word has two adjacent columns of two rows.

struct Piece {
  i64 batch;
  i64 first_row;
  i64 first_column;
  i64 strips;
  i64 groups;
  const Vector<u32, thread_words>* planes;
  const int* row_exponents;  // [batch][line], of the whole problem.
  const int* column_exponents;
};

template <class Sum>
DEVICE Sum rounded_to(Vector<double, parts> number) {
  if constexpr (is_complex<Sum>) {
    return {static_cast<wide::Real>(number.at[0]), static_cast<wide::Real>(number.at[parts - 1])};
  } else {
    return number.at[0];
  }
}

DEVICE int exponent_of(const int* exponents, int batch, int line, i64 lines) {
  return exponents[batch * lines + min(line, static_cast<int>(lines) - 1)];
}

/// Adjacent threads read adjacent words, so a few threads share what one lane of the product wrote.
extern "C" __global__ void __launch_bounds__(threads, 1 + thread_words)
    int8_rebuild(Shape shape, wide::Epilogue epilogue, Piece piece, const __grid_constant__ Basis<moduli, parts> basis,
                 Refusal refusal) {
  wait_for_earlier_kernels();
  let_next_kernel_start();
  if (refusal.is_set()) return;
  constexpr int group_threads = 32 * 4 / thread_words;
  const int in_strip = static_cast<int>(blockIdx.x * threads + threadIdx.x);
  const int group = in_strip / group_threads;
  if (group >= piece.groups) return;

  Vector<u32, thread_words> residues[moduli * parts];
  const i64 strip_vectors = piece.groups * group_threads;
#pragma unroll
  for (int plane = 0; plane < moduli * parts; ++plane)
    residues[plane] = piece.planes[(plane * piece.strips + blockIdx.y) * strip_vectors + in_strip];

  const int lane = in_strip * thread_words / 4 % 32;
  const int batch = static_cast<int>(piece.batch);
  const int row = static_cast<int>(piece.first_row + i64{blockIdx.y} * strip_rows) + lane / 4;
  const int column =
      static_cast<int>(piece.first_column) + group * group_columns + in_strip * thread_words % 4 * 8 + lane % 4 * 2;
  const int row_exponents[]{exponent_of(piece.row_exponents, batch, row, shape.m),
                            exponent_of(piece.row_exponents, batch, row + 8, shape.m)};
  int column_exponents[thread_words][2];
#pragma unroll
  for (int i = 0; i < thread_words * 2; ++i)
    column_exponents[i / 2][i % 2] = exponent_of(piece.column_exponents, batch, column + i / 2 * 8 + i % 2, shape.n);

  const wide::EpilogueOp<> op(epilogue);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int word = 0; word < thread_words; ++word) {
      wide::Sum sums[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const auto residue_in = [&](int plane) {
          return __byte_perm(residues[plane].at[word], 0, 0x4440 + 2 * half + i);
        };
        sums[i] = rounded_to<wide::Sum>(basis.rebuild(residue_in, row_exponents[half] + column_exponents[word][i]));
      }
      op.store_clipped<2>({batch, row + 8 * half, column + 8 * word}, sums, shape);
    }
  }
}
