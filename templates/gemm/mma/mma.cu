// GEMM on the tensor cores of sm_80 and later: a ring that cp.async fills, ldmatrix, and mma.sync.
#include "gemm/device/deliver.cuh"
#include "gemm/mma/tiles.cuh"
#include "gemm/stages/split_guard.cuh"
#include "ptx/dependent_launch.cuh"

constexpr int stages = STAGES;
constexpr int products_per_stage = tile_k / product_k;
static_assert(products_per_stage % 2 == 0, "two sets of factors take turns");

using CopyA = TileCopy<a_k_major, tile_m, A_ALIGNMENT, A_WHOLE_PIECES>;
using CopyB = TileCopy<b_k_major, tile_n, B_ALIGNMENT, B_WHOLE_PIECES>;
using TermsA = Input<a_k_major, Term>;
using TermsB = Input<b_k_major, Term>;

struct Stage {
  CopyA::Tile a[terms];
  CopyB::Tile b[terms];
};

/// A warp's sums on their way out. The extra columns put consecutive rows in different banks.
struct alignas(16) Strip {
  float at[8][warp_n + 8];
};

union Shared {
  Stage ring[stages];
  Strip strips[threads / 32];
};
static_assert(sizeof(Shared) == SHARED_BYTES);

DEVICE int warp_row() { return static_cast<int>(threadIdx.x / 32) / (tile_n / warp_n) * warp_m; }
DEVICE int warp_column() { return static_cast<int>(threadIdx.x / 32) % (tile_n / warp_n) * warp_n; }

struct Factors {
  Quad a[warp_m / 16][terms];
  Quad b[warp_n / 16][terms];

  DEVICE void read(const Stage& stage, int k) {
#pragma unroll
    for (int term = 0; term < terms; ++term) {
#pragma unroll
      for (int i = 0; i < warp_m / 16; ++i) a[i][term] = stage.a[term].read<false>(warp_row() + i * 16, k);
#pragma unroll
      for (int j = 0; j < warp_n / 16; ++j) b[j][term] = stage.b[term].read<true>(warp_column() + j * 16, k);
    }
  }
};

/// Of each 16x8 block, a lane holds two neighbours in row lane / 4, then the same two in the row 8 below.
struct Sums {
  static constexpr int columns = warp_n / 8;
  float at[warp_m / 16][columns][4] = {};

  // Tensor cores truncate as they add, so the products of split terms reach the sums through an ordinary addition.
  DEVICE void add(const Factors& factors) {
#pragma unroll
    for (int i = 0; i < warp_m / 16; ++i) {
      float partial[columns][4] = {};
#pragma unroll
      for (int product = 0; product < product_count; ++product) {
        const TermPair pair = term_pair(product);
#pragma unroll
        for (int j = 0; j < columns; ++j) {
          const Quad& b = factors.b[j / 2][pair.b];
          const int first = j % 2 * 2;
          mma<Term>(is_split ? partial[j] : at[i][j], factors.a[i][pair.a], b.at[first], b.at[first + 1]);
        }
      }
#pragma unroll
      for (int e = 0; is_split && e < columns * 4; ++e) at[i][e / 4][e % 4] += partial[e / 4][e % 4];
    }
  }

  /// Eight rows at a time pass through shared memory, so that neighbouring lanes then hold neighbouring runs of four.
  template <class Put>
  DEVICE void each_run(Strip& strip, Put put) const {
    const int lane = static_cast<int>(threadIdx.x % 32);
#pragma unroll
    for (int row = 0; row < warp_m; row += 8) {
#pragma unroll
      for (int j = 0; j < columns; ++j) {
        const float* pair = &at[row / 16][j][row % 16 / 4];
        *reinterpret_cast<Vector<float, 2>*>(&strip.at[lane / 4][j * 8 + lane % 4 * 2]) = {pair[0], pair[1]};
      }
      __syncwarp();
#pragma unroll
      for (int first = 0; first < 8 * warp_n; first += 32 * 4) {
        const int strip_row = (first + lane * 4) / warp_n;
        const int column = lane * 4 % warp_n;
        const auto run = *reinterpret_cast<const Vector<float, 4>*>(&strip.at[strip_row][column]);
        put(warp_row() + row + strip_row, warp_column() + column, run.at);
      }
      __syncwarp();
    }
  }
};

/// Each product reads the next one's factors first. The stage that is being refilled is the one read before this.
DEVICE Sums multiply(Stage* ring, const TermsA& a, const TermsB& b, const Work& work, const Shape& shape) {
  CopyA copy_a(a, work.tile.batch * a_batch_step, work.tile.row, shape.m, work.first_k, work.depth);
  CopyB copy_b(b, work.tile.batch * b_batch_step, work.tile.column, shape.n, work.first_k, work.depth);
  const int steps = ceil_div(work.depth, tile_k);
  // Past the end of K this writes zeros, which is cheaper than a branch among the products.
  const auto fetch = [&](Stage& stage, int part, int parts) {
    copy_a.copy(stage.a, part, parts);
    copy_b.copy(stage.b, part, parts);
    if (part < parts - 1) return;
    copy_a.advance();
    copy_b.advance();
    cp_async_commit();
  };

#pragma unroll 1
  for (int step = 0; step < stages - 1; ++step) fetch(ring[step], 0, 1);
  cp_async_wait<stages - 2>();
  __syncthreads();
  Factors factors[2];
  factors[0].read(ring[0], 0);

  Sums sums;
  int stage = 0;
  int given_up = stages - 1;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int product = 0; product < products_per_stage; ++product) {
      if (product == products_per_stage - 1) {
        cp_async_wait<stages - 2>();
        __syncthreads();
        given_up = stage;
        stage = stage + 1 == stages ? 0 : stage + 1;
      }
      factors[(product + 1) % 2].read(ring[stage], (product + 1) % products_per_stage * product_k);
      if (product < products_per_stage - 1) fetch(ring[given_up], product, products_per_stage - 1);
      sums.add(factors[product % 2]);
    }
  }
  cp_async_wait<0>();
  return sums;
}

extern "C" __global__ void __launch_bounds__(threads, BLOCKS_PER_SM)
    gemm_mma(Shape shape, TermsA a, TermsB b, Epilogue epilogue, Schedule schedule, SplitGuard guard) {
  extern __shared__ Shared memory[];
  wait_for_earlier_kernels();
  if (is_split && !guard.inputs_are_safe(shape.k)) return;

  schedule.each_work<tile_m, tile_n, tile_k>(blockIdx.x, shape, [&](const Work& work) {
    const Sums sums = multiply(memory[0].ring, a, b, work, shape);
    let_next_kernel_start();
    __syncthreads();  // The strips take the ring's place.
    Strip& strip = memory[0].strips[threadIdx.x / 32];
    deliver<tile_m, tile_n, 4>(work, schedule, epilogue, shape, [&](auto put) { sums.each_run(strip, put); });
    if (divides_k) __syncthreads();  // The next stretch overwrites the strips.
    return true;
  });
}
