// Batches of tiny products. A block copies a group of whole products to shared memory, multiplies them there, and
// copies their results back, so that global memory sees long runs whatever the size of a matrix. An SM's other blocks
// keep memory busy meanwhile. Sizes, layout, bias, beta and the kind of batch are all given at launch, unless the macro
// LAYOUT fixes the `Layout`.
#include "gemm/families/tiny/copy.cuh"
#include "gemm/families/tiny/tiles.cuh"
#include "gemm/wide/device/epilogue.cuh"

using Tile = Choice<USES_TENSOR_CORES, WarpTile<InA>, ThreadTile>;

template <bool adds_c>
struct Unbiased {
  static constexpr Bias bias = Bias::none;
  static constexpr bool reads_c = adds_c;
};

struct GivenSteps {
  Bias bias;
  bool reads_c;
};

struct Options {
  i64 batch;
  alignas(8) int bias;  // As in Bias.
  alignas(8) int reads_c;
  wide::Conjugates conjugates;
};

/// Applies the epilogue in place, to the first `rows` rows of the matrix of C at that address in shared memory.
template <class Steps>
DEVICE void finish(const Layout& layout, const Sums& sums, const wide::EpilogueOp<Steps>& op, bool reads_c, u32 c,
                   int rows) {
#pragma unroll
  for (int i = 0; i < thread_m; ++i) {
    const u32 row = c + sums.rows[i] * layout.c.outer_step;
#pragma unroll
    for (int j = 0; j < thread_n; ++j) {
      const int column = sums.columns[j];
      const u32 address = row + column * static_cast<u32>(sizeof(Out));
      const bool is_inside = sums.rows[i] < rows && column < layout.n;
      const Out old = reads_c ? from_bits<Out>(load_shared<sizeof(Out)>(address, is_inside)) : Out{};
      const Out result =
          op.result(smaller(sums.rows[i], layout.m - 1), smaller(column, layout.n - 1), sums.at[i][j], old);
      store_shared<sizeof(Out)>(address, to_bits(result), is_inside);
    }
  }
}

/// Subtracting from 0 keeps an imaginary part of 0 from becoming -0.
template <class T>
DEVICE void conjugate(T (&sums)[thread_m][thread_n]) {
  if constexpr (is_complex<T>) {
#pragma unroll
    for (int i = 0; i < thread_m * thread_n; ++i) {
      T& sum = sums[i / thread_n][i % thread_n];
      sum.y = 0 - sum.y;
    }
  }
}

extern "C" __global__ void __launch_bounds__(256, BLOCKS_PER_SM)
    gemm_tiny(Layout given_layout, wide::Matrices<const InA> given_a, wide::Matrices<const InB> given_b,
              wide::Epilogue epilogue, Options options) {
#ifdef LAYOUT
  constexpr Layout layout{LAYOUT};
#else
  const Layout& layout = given_layout;
#endif
  const i64 first = i64{blockIdx.x} * static_cast<u32>(layout.group);
  const i64 after = options.batch - first - layout.group;
  const Group group{first, layout.group + static_cast<int>(smaller<i64>(after, 0)), layout.threads,
                    first >= 16 && after >= 16};
  const GroupCopy a(given_a, layout.a, group);
  const GroupCopy b(given_b, layout.b, group);
  const GroupCopy c(epilogue.c, layout.c, group);
  const u32 a_start = a.start();
  const u32 b_start = b.start();
  const u32 c_start = c.start();
  if (layout.c.pointers != 0) {
    a.load_pointers();
    b.load_pointers();
    c.load_pointers();
    wait_for_loads();
  }
  const GivenSteps steps{static_cast<Bias>(options.bias), options.reads_c != 0};
  a.copy<Direction::load>();
  b.copy<Direction::load>();
  if (steps.reads_c) c.copy<Direction::load>();
  const wide::EpilogueOp<Unbiased<false>> plain_op(epilogue);
  const wide::EpilogueOp<Unbiased<true>> adding_op(epilogue);
  const wide::EpilogueOp<GivenSteps> biased_op(epilogue, steps);
  wait_for_loads();
  __syncthreads();

  // A times the conjugate of B is the conjugate of (the conjugate of A) times B, so the loop only ever conjugates A.
  const bool conjugates_a = options.conjugates.a() != options.conjugates.b();
  const int tile_count = group.count * layout.tiles.value;
  // A warp stays converged, as the tensor cores need: lanes past the last tile repeat it and store nothing. The shuffle
  // shows that to the compiler, which can then keep the distance along K in a uniform register.
  const int warp = __shfl_sync(~0U, thread_index() / 32, 0);
  constexpr int warp_tiles = 32 / Tile::threads;
  const auto block_tiles = static_cast<int>(static_cast<u32>(layout.threads) / Tile::threads);
#pragma unroll 1
  for (int base = warp * warp_tiles; base < tile_count; base += block_tiles) {
    const int own = base + lane_index() / Tile::threads;
    const int tile = smaller(own, tile_count - 1);
    const int product = layout.tiles.quotient(tile);
    const int within = tile - product * layout.tiles.value;
    const int tile_row = layout.tiles_n.quotient(within);
    const Inputs inputs{a_start + product * layout.a.matrix_pitch, b_start + product * layout.b.matrix_pitch,
                        conjugates_a};
    Sums sums = Tile::multiply(layout, inputs, tile_row, within - tile_row * layout.tiles_n.value);
    if (options.conjugates.b()) conjugate(sums.at);
    const u32 results = c_start + product * layout.c.matrix_pitch;
    const int rows = own == tile ? layout.m : 0;
    if (steps.bias != Bias::none) {
      finish(layout, sums, biased_op, steps.reads_c, results, rows);
    } else if (steps.reads_c) {
      finish(layout, sums, adding_op, true, results, rows);
    } else {
      finish(layout, sums, plain_op, false, results, rows);
    }
  }
  __syncthreads();
  c.copy<Direction::store>();
}
