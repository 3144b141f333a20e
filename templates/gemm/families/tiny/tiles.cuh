// A tile of one product, multiplied from shared memory by one thread with FMAs or by one warp on the tensor cores.
// A tile may reach past the edge of C. Those rows and columns repeat the last one, and are not stored.
#pragma once

#include "gemm/families/tiny/layout.cuh"
#include "gemm/wide/device/problem.cuh"
#include "ptx/mma.cuh"
#include "ptx/mma_f64.cuh"
#include "ptx/pairs.cuh"
#include "ptx/shared_access.cuh"

constexpr int thread_m = THREAD_M;
constexpr int thread_n = THREAD_N;
constexpr int k_unroll = UNROLL;

/// A thread's elements of C.
struct Sums {
  int rows[thread_m];
  int columns[thread_n];
  wide::Sum at[thread_m][thread_n];
};

/// Some rows of op(A) or columns of op(B), in shared memory.
template <int count>
class Factors {
 public:
  DEVICE Factors(u32 matrix, const Region& region, const int (&indices)[count], int extent, bool conjugates)
      : k_step_(region.inner_step), conjugates_(conjugates) {
#pragma unroll
    for (int i = 0; i < count; ++i)
      starts_[i] = kept_whole(matrix + smaller(indices[i], extent - 1) * region.outer_step);
  }

  /// Moves the origin of k. The distance is the same in all lanes, so a load adds it without another instruction.
  DEVICE void advance(int k) { distance_ += k * k_step_; }

  DEVICE Bits<sizeof(InA)> bits_at(int i, int k, bool exists) const {
    return load_shared<sizeof(InA)>(starts_[i] + kept_whole(distance_ + k * k_step_), exists);
  }

  /// 0 unless it exists.
  DEVICE InA at(int i, bool exists = true) const {
    return conjugated_if(conjugates_, from_bits<InA>(bits_at(i, 0, exists)));
  }

 private:
  u32 starts_[count];
  u32 distance_ = 0;
  int k_step_;
  bool conjugates_;
};

/// The addresses of one product's inputs in shared memory.
struct Inputs {
  u32 a;
  u32 b;
  bool conjugates_a;
};

template <class T>
DEVICE SumOf<T> widen_factor(T value) {
  if constexpr (is_same<T, e4m3> && __CUDA_ARCH__ >= 890) {
    return widen(f16{static_cast<u16>(widen_to_f16_pair(value, {}))});
  } else {
    return widen(value);
  }
}

/// The threads of a product interleave their rows and columns, so that neighbours read neighbouring banks.
struct ThreadTile {
  static constexpr int threads = 1;

  static DEVICE Sums multiply(const Layout& layout, const Inputs& inputs, int tile_row, int tile_column) {
    Sums sums = {};
#pragma unroll
    for (int i = 0; i < thread_m; ++i) sums.rows[i] = tile_row + i * layout.tiles_m;
#pragma unroll
    for (int j = 0; j < thread_n; ++j) sums.columns[j] = tile_column + j * layout.tiles_n.value;
    Factors<thread_m> a(inputs.a, layout.a, sums.rows, layout.m, inputs.conjugates_a);
    Factors<thread_n> b(inputs.b, layout.b, sums.columns, layout.n, false);
#pragma unroll k_unroll
    for (int k = 0; k < layout.k; ++k, a.advance(1), b.advance(1)) {
      wide::Sum row[thread_n];
#pragma unroll
      for (int j = 0; j < thread_n; ++j) row[j] = widen_factor(b.at(j));
#pragma unroll
      for (int i = 0; i < thread_m; ++i) {
        const wide::Sum factor = widen_factor(a.at(i));
#pragma unroll
        for (int j = 0; j < thread_n; ++j) sums.at[i][j] = multiply_add(factor, row[j], sums.at[i][j]);
      }
    }
    return sums;
  }
};

/// A warp's tile has 8 thread_m rows and 4 thread_n columns. Its fragments are read element by element, since ldmatrix
/// needs aligned lines.
template <class T>
struct WarpTile {
  static constexpr int threads = 32;
  static constexpr int fragments_n = larger(thread_n / 2, 1);

  static DEVICE Sums multiply(const Layout& layout, const Inputs& inputs, int tile_row, int tile_column) {
    const int quad = lane_index() / 4;
    const int place = lane_index() % 4;
    const int first_column = tile_column * 4 * thread_n;
    Sums sums = {};
    int b_columns[fragments_n];
#pragma unroll
    for (int i = 0; i < thread_m; ++i) sums.rows[i] = (tile_row * thread_m + i) * 8 + quad;
#pragma unroll
    for (int j = 0; j < thread_n; ++j) sums.columns[j] = first_column + j / 2 * 8 + 2 * place + j % 2;
#pragma unroll
    for (int j = 0; j < fragments_n; ++j) b_columns[j] = first_column + j * 8 + quad;
    Factors<thread_m> a(inputs.a + place * layout.a.inner_step, layout.a, sums.rows, layout.m, inputs.conjugates_a);
    Factors<fragments_n> b(inputs.b + place * layout.b.inner_step, layout.b, b_columns, layout.n, false);
    constexpr int step = is_wide<T> ? 4 : 16;
#pragma unroll k_unroll
    for (int k = 0; k < layout.k; k += step, a.advance(step), b.advance(step)) {
      add_step(sums.at, a, b, layout.k - place - k);
    }
    return sums;
  }

 private:
  using A = Factors<thread_m>;
  using B = Factors<fragments_n>;

  /// The elements at k and k + 4. A and B take the same order of K, so it need not be the instruction's.
  template <int count>
  static DEVICE u32 pair(const Factors<count>& factors, int i, int k, int depth) {
    const u32 first = factors.bits_at(i, k, k < depth).at[0];
    const u32 second = factors.bits_at(i, k + 4, k + 4 < depth).at[0];
    if constexpr (is_same<T, e4m3>) {
      return widen_to_f16_pair({static_cast<u8>(first)}, {static_cast<u8>(second)});
    } else {
      return __byte_perm(first, second, 0x5410);
    }
  }

  static DEVICE void add_step(SumOf<T> (&sums)[thread_m][thread_n], const A& a, const B& b, int depth) {
    if constexpr (is_wide<T>) {
      T row[fragments_n];
#pragma unroll
      for (int j = 0; j < fragments_n; ++j) row[j] = b.at(j, depth > 0);
#pragma unroll
      for (int i = 0; i < thread_m; ++i) {
        const T factor = a.at(i, depth > 0);
#pragma unroll
        for (int j = 0; j < fragments_n; ++j) add_product(sums[i][2 * j], sums[i][2 * j + 1], factor, row[j]);
      }
    } else {
      u32 row[fragments_n][2];
#pragma unroll
      for (int j = 0; j < fragments_n; ++j) {
        row[j][0] = pair(b, j, 0, depth);
        row[j][1] = pair(b, j, 8, depth);
      }
#pragma unroll
      for (int i = 0; i < thread_m; i += 2) {
        const Quad factors{
            {pair(a, i, 0, depth), pair(a, i + 1, 0, depth), pair(a, i, 8, depth), pair(a, i + 1, 8, depth)}};
#pragma unroll
        for (int j = 0; j < thread_n; j += 2) {
          float four[4] = {sums[i][j], sums[i][j + 1], sums[i + 1][j], sums[i + 1][j + 1]};
          mma<Choice<is_same<T, e4m3>, f16, T>>(four, factors, row[j / 2][0], row[j / 2][1]);
#pragma unroll
          for (int each = 0; each < 4; ++each) sums[i + each / 2][j + each % 2] = four[each];
        }
      }
    }
  }

  template <class Number>
  static DEVICE void add_product(Number& first, Number& second, Number a, Number b) {
    if constexpr (is_complex<Number>) {
      add_product(first.x, second.x, a.x, b.x);
      add_product(first.y, second.y, a.x, b.y);
      add_product(first.x, second.x, negated_if(true, a.y), b.y);
      add_product(first.y, second.y, a.y, b.x);
    } else {
      mma_8x8x4(first, second, a, b);
    }
  }
};
