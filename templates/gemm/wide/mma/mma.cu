// f64 and c128 GEMM on the FP64 tensor cores, by mma.sync.
//
// A complex product is the real one [Re A, -Im A; Im A, Re A] [Re B; Im B]: the instruction's upper 8 rows sum the real
// parts of 8 rows of C, and its lower 8 their imaginary parts.
#include "gemm/wide/tiled/block.cuh"
#include "ptx/mma_f64.cuh"

namespace wide {

constexpr int numbers = sizeof(InA) / sizeof(double);  // In an element.
constexpr int quads = MMA_K / 4;
constexpr int block_m = 16 / numbers;
constexpr int blocks_m = warp_m / block_m;
constexpr int blocks_n = warp_n / 8;

/// A lane has two rows of each block of f64. In an MN-major tile they are adjacent, so that one load fetches both.
constexpr bool has_adjacent_rows = numbers == 1 && !TileA::k_major;
constexpr int second_row = has_adjacent_rows ? 1 : 8;

DEVICE int first_row() { return warp_row() + lane_index() / 4 * (has_adjacent_rows ? 2 : 1); }
DEVICE int first_k() { return warp_first_k() + lane_index() % 4; }

/// The instruction takes adjacent registers. If it knows that two of them are equal, the assembler gathers them anew
/// for every instruction, so the copy is made with a zero that it cannot see.
DEVICE double own_copy(double value, bool negates) {
  const int zero = static_cast<int>(gridDim.y) - 1;
  return negated_if(negates, __hiloint2double(__double2hiint(value) ^ zero, __double2loint(value) ^ zero));
}

struct BlockA {
  double at[2 * quads];

  DEVICE void read(const TileA& tile, int block, int k) {
    const int origin = TileA::index(first_row(), first_k());
#pragma unroll
    for (int quad = 0; quad < quads; quad += numbers)
      set(at + 2 * quad, tile, origin, block * block_m, k + quad * 4 / numbers);
  }

 private:
  template <class Tile>
  static DEVICE void set(double* values, const Tile& tile, int origin, int row, int k) {
    const auto first = tile.template read < has_adjacent_rows ? 2 : 1 > (origin, row, k);
    if constexpr (numbers == 2) {
      values[0] = first.at[0].x;
      values[1] = first.at[0].y;
      values[2] = own_copy(first.at[0].y, true);
      values[3] = own_copy(first.at[0].x, false);
    } else {
      values[0] = first.at[0];
      values[1] = has_adjacent_rows ? first.at[has_adjacent_rows] : tile.template read<1>(origin, row + 8, k).at[0];
    }
  }
};

struct BlockB {
  double at[quads];

  template <class Tile>
  DEVICE void read(const Tile& tile, int block, int k) {
    const int origin = Tile::index(warp_column() + lane_index() / 4, first_k());
#pragma unroll
    for (int quad = 0; quad < quads; quad += numbers) {
      const auto value = tile.template read<1>(origin, block * 8, k + quad * 4 / numbers).at[0];
      if constexpr (numbers == 2) {
        at[quad] = value.x;
        at[quad + 1] = value.y;
      } else {
        at[quad] = value;
      }
    }
  }
};

struct Sums {
  double at[blocks_m][blocks_n][4] = {};

  /// Every store takes 16 bytes: two columns of f64 in each of two rows, or two columns of c128 one after the other.
  DEVICE void write(Sum (&tile)[tile_m][SUMS_PITCH]) const {
    Sum* const origin = &tile[first_row()][warp_column() + lane_index() % 4 * 2];
#pragma unroll
    for (int nth = 0; nth < blocks_m * blocks_n; ++nth) {
      const double(&sums)[4] = at[nth / blocks_n][nth % blocks_n];
      Sum* const first = origin + (nth / blocks_n * block_m * SUMS_PITCH + nth % blocks_n * 8);
      Sum* const second = first + (numbers == 2 ? 1 : second_row * SUMS_PITCH);
      *reinterpret_cast<double2*>(first) = {sums[0], sums[numbers]};
      *reinterpret_cast<double2*>(second) = {sums[3 - numbers], sums[3]};
    }
  }
};

/// The warp holds all its blocks of B, and A's pass through one at a time. That leaves most registers to the sums.
struct Fragments {
  static constexpr int depth = MMA_K / numbers;
  static constexpr int parts = blocks_m;

  BlockA a;
  BlockB b[blocks_n];

  DEVICE explicit Fragments(const Stage& stage) {
    a.read(stage.a, 0, 0);
#pragma unroll
    for (int j = 0; j < blocks_n; ++j) b[j].read(stage.b, j, 0);
  }

  DEVICE void step(Sums& sums, int part, const Stage& stage, int next_k) {
    const BlockA current = a;
    a.read(stage.a, (part + 1) % parts, next_k);
#pragma unroll
    for (int j = 0; j < blocks_n; ++j) {
      mma_16x8<quads>(sums.at[part][j], current.at, b[j].at);
      if (part == parts - 1) b[j].read(stage.b, j, next_k);
    }
  }
};

extern "C" __global__ void __launch_bounds__(threads, BLOCKS_PER_SM)
    gemm_wide_mma(Shape shape, InputA a, InputB b, Epilogue epilogue, Schedule schedule, Conjugates conjugates,
                  const u32* only_if) {
  run_block<Fragments, Sums, tile_k / warps_k>(shape, a, b, epilogue, schedule, conjugates, only_if);
}

}  // namespace wide
