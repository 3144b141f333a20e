// f64 and c128 GEMM on the FP64 tensor cores, by mma.sync.
//
// A complex product is the real one [Re A, -Im A; Im A, Re A] [Re B; Im B]: the instruction's upper 8 rows sum the real
// parts of 8 rows of C, and its lower 8 their imaginary parts.
#include "gemm/wide/tiled/block.cuh"
#include "ptx/mma_f64.cuh"

namespace wide {

constexpr int numbers = is_complex<InA> ? 2 : 1;  // In an element.
constexpr int mma_k = 8;
constexpr int quads = mma_k / 4;
constexpr int block_m = 16 / numbers;
constexpr int blocks_m = warp_m / block_m;
constexpr int blocks_n = warp_n / 8;

/// A lane has two rows of each block of f64. In an MN-major tile they are adjacent, so that one load fetches both.
constexpr bool has_adjacent_rows = numbers == 1 && !TileA::k_major;

/// The lane's line of a block. Those of c128 are shuffled, so that four lanes end up with adjacent columns of C.
DEVICE int lane_line() {
  const int line = lane_index() / 4;
  return numbers == 2 ? line / 2 + line % 2 * 4 : line;
}

DEVICE int lane_row() { return warp_row() + lane_line() * (has_adjacent_rows ? 2 : 1); }

/// Four lanes read the values of k from `k` on. In swizzled panels of f64, adjacent ones would meet other lines' in the
/// same banks, so the lanes take 0, 5, 10 and 15, each XORed with `k`.
template <int count, class Tile>
DEVICE Vector<InA, count> read_quad(const Tile& tile, int lane_mn, int mn, int k) {
  constexpr bool has_panels = TileA::is_swizzled || TileB::is_swizzled;
  const int in_panel = has_panels ? k % Tile::panel_k : 0;
  const int lane_k = lane_index() % 4 * (has_panels && numbers == 1 ? 5 : 1);
  return tile.template read<count>(Tile::index(lane_mn, warp_first_k() ^ in_panel ^ lane_k), mn, k - in_panel);
}

/// The instruction takes adjacent registers. If it knows that two of them are equal, the assembler gathers them anew
/// for every instruction, so the copy is made with a zero that it cannot see.
DEVICE double own_copy(double value, bool negates) {
  const int zero = static_cast<int>(gridDim.y) - 1;
  return negated_if(negates, __hiloint2double(__double2hiint(value), __double2loint(value) ^ zero));
}

struct BlockA {
  double at[2 * quads];

  template <class Tile>
  DEVICE void read(const Tile& tile, int block, int k, bool conjugates_b) {
#pragma unroll
    for (int quad = 0; quad < quads; quad += numbers) {
      const int nth = 2 * quad;
      double* const values = at + nth;
      const int quad_k = k + quad * 4 / numbers;
      const auto first = read_quad<(has_adjacent_rows ? 2 : 1)>(tile, lane_row(), block * block_m, quad_k);
      if constexpr (numbers == 2) {
        values[0] = first.at[0].x;
        values[1] = first.at[0].y;
        values[2] = own_copy(first.at[0].y, !conjugates_b);
        values[3] = own_copy(first.at[0].x, conjugates_b);
      } else if constexpr (has_adjacent_rows) {
        values[0] = first.at[0];
        values[1] = first.at[1];
      } else {
        values[0] = first.at[0];
        values[1] = read_quad<1>(tile, lane_row(), block * block_m + 8, quad_k).at[0];
      }
    }
  }
};

struct BlockB {
  double at[quads];

  template <class Tile>
  DEVICE void read(const Tile& tile, int block, int k) {
#pragma unroll
    for (int quad = 0; quad < quads; quad += numbers) {
      const auto value = read_quad<1>(tile, warp_column() + lane_line(), block * 8, k + quad * 4 / numbers).at[0];
      if constexpr (numbers == 2) {
        at[quad] = value.x;
        at[quad + 1] = value.y;
      } else {
        at[quad] = value;
      }
    }
  }
};

/// Of each block a lane has two runs of 16 bytes: in two rows of f64, or in one row of c128.
struct Sums {
  static constexpr int rows = warp_m / 8;
  static constexpr int runs = blocks_n * numbers;
  using Run = Vector<Sum, 2 / numbers>;

  double at[blocks_m][blocks_n][4] = {};

  static DEVICE int first_row() { return lane_row(); }
  static DEVICE int first_column() { return warp_column() + lane_index() % 4 * (2 / numbers); }
  static DEVICE int row_offset(int i) { return has_adjacent_rows ? i / 2 * 16 + i % 2 : i * 8; }
  static DEVICE int column_offset(int j) { return j * 8 / numbers; }

  DEVICE Run run(int i, int j) const {
    const double(&sums)[4] = numbers == 2 ? at[i][j / 2] : at[i / 2][j];
    const int first = numbers == 2 ? j % 2 : i % 2 * 2;
    return {{sums[first], sums[first + numbers]}};
  }
};

/// The warp holds all its blocks of B, and A's pass through one at a time. That leaves most registers to the sums.
struct Fragments {
  static constexpr int depth = mma_k / numbers;
  static constexpr int parts = blocks_m;
  static constexpr bool conjugates = true;

  bool conjugates_b;
  BlockA a;
  BlockB b[blocks_n];

  DEVICE Fragments(const Stage& stage, bool must_conjugate_b) : conjugates_b(must_conjugate_b) {
    a.read(stage.a, 0, 0, conjugates_b);
#pragma unroll
    for (int j = 0; j < blocks_n; ++j) b[j].read(stage.b, j, 0);
  }

  DEVICE void step(Sums& sums, int part, const Stage& stage, int next_k) {
    const BlockA current = a;
    a.read(stage.a, (part + 1) % parts, next_k, conjugates_b);
#pragma unroll
    for (int j = 0; j < blocks_n; ++j) {
      mma_16x8x8(sums.at[part][j], current.at, b[j].at);
      if (part == parts - 1) b[j].read(stage.b, j, next_k);
    }
  }
};

extern "C" __global__ void __launch_bounds__(threads, BLOCKS_PER_SM)
    gemm_wide_mma(const __grid_constant__ Loader::SourceA a, const __grid_constant__ Loader::SourceB b, Shape shape,
                  Epilogue epilogue, Schedule schedule, Conjugates conjugates, const u32* only_if) {
  run_block<Fragments, Sums>(a, b, shape, epilogue, schedule, conjugates, only_if);
}

}  // namespace wide
