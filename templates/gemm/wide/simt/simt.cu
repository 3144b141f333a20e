// Tiled GEMM by fused multiply-adds, for the wide types, and for the others in batches given as pointer arrays.
#include "gemm/wide/tiled/block.cuh"

namespace wide {

constexpr int lanes_m = LANES_M;
constexpr int lanes_n = 32 / lanes_m;

/// How a warp's lanes share its rows of A or columns of B. Both tiles are MN-major.
template <int warp_extent, int lanes>
struct Side {
  static constexpr int count = warp_extent / lanes;
  /// A thread's rows or columns come in runs, which one load of up to 16 bytes fetches.
  static constexpr int run = smaller<int>(count & -count, 16 / sizeof(InA));

  static DEVICE int position(int lane, int i) { return (i / run * lanes + lane) * run + i % run; }

  template <class Tile>
  static DEVICE void read(Sum (&values)[count], const Tile& tile, int first_mn, int lane, int k) {
    const int origin = Tile::index(first_mn + position(lane, 0), warp_first_k());
#pragma unroll
    for (int i = 0; i < count; i += run) {
      const auto some = tile.template read<run>(origin, position(0, i), k);
#pragma unroll
      for (int e = 0; e < run; ++e) values[i + e] = widen(some.at[e]);
    }
  }
};

using SideA = Side<warp_m, lanes_m>;
using SideB = Side<warp_n, lanes_n>;

// Four adjacent lanes form a 2x2 square: shared memory then serves a 16-byte read in half the wavefronts.
constexpr int square_m = lanes_n == 1 ? 1 : smaller(lanes_m, 2);
DEVICE int lane_row() { return lane_index() % square_m + lane_index() / (square_m * lanes_n) * square_m; }
DEVICE int lane_column() { return lane_index() / square_m % lanes_n; }

/// Adds the product of one part of `a` and one of `b`. Part 0 is real, and part 1 imaginary.
template <class T>
DEVICE void add_term(T& sum, const T& a, int a_part, const T& b, int b_part) {
  if constexpr (is_complex<T>) {
    Real& target = a_part == b_part ? sum.x : sum.y;
    target = multiply_add(a_part == 0 ? a.x : b_part == 0 ? a.y : -a.y, b_part == 0 ? b.x : b.y, target);
  } else {
    sum = multiply_add(a, b, sum);
  }
}

struct Sums {
  static constexpr int run_length = smaller<int>(SideB::run, 16 / sizeof(Sum));
  static constexpr int rows = SideA::count;
  static constexpr int runs = SideB::count / run_length;
  using Run = Vector<Sum, run_length>;

  Sum at[SideA::count][SideB::count] = {};

  // The order is serpentine, so that consecutive FMAs always share an operand. The register file delivers two operands
  // a cycle; the third has to come from the reuse cache.
  DEVICE void add(const Sum (&a)[SideA::count], const Sum (&b)[SideB::count]) {
    constexpr int parts = is_complex<Sum> ? 2 : 1;
    constexpr int width = parts * SideB::count;
#pragma unroll
    for (int row = 0; row < parts * SideA::count; ++row) {
#pragma unroll
      for (int step = 0; step < width; ++step) {
        const int column = row % 2 == 0 ? step : width - 1 - step;
        const int i = row % SideA::count;
        const int j = column / parts;
        add_term(at[i][j], a[i], row / SideA::count, b[j], column % parts);
      }
    }
  }

  static DEVICE int first_row() { return warp_row() + SideA::position(lane_row(), 0); }
  static DEVICE int first_column() { return warp_column() + SideB::position(lane_column(), 0); }
  static DEVICE int row_offset(int i) { return SideA::position(0, i); }
  static DEVICE int column_offset(int j) { return SideB::position(0, j * run_length); }

  DEVICE Run run(int i, int j) const {
    Run values;
#pragma unroll
    for (int e = 0; e < run_length; ++e) values.at[e] = at[i][j * run_length + e];
    return values;
  }
};

struct Fragments {
  static constexpr int depth = 1;
  static constexpr int parts = 1;
  static constexpr bool conjugates = false;  // That would take an issue slot for each value.

  Sum a[SideA::count];
  Sum b[SideB::count];

  DEVICE Fragments(const Stage& stage, bool /*conjugates_b*/, int k = 0) {
    SideA::read(a, stage.a, warp_row(), lane_row(), k);
    SideB::read(b, stage.b, warp_column(), lane_column(), k);
  }

  DEVICE void step(Sums& sums, int /*part*/, const Stage& stage, int next_k) {
    const Fragments next(stage, false, next_k);
    sums.add(a, b);
    *this = next;
  }
};

extern "C" __global__ void __launch_bounds__(threads, BLOCKS_PER_SM)
    gemm_wide_simt(InputA a, InputB b, Shape shape, Epilogue epilogue, Schedule schedule, Conjugates conjugates,
                   const u32* only_if) {
  run_block<Fragments, Sums>(a, b, shape, epilogue, schedule, conjugates, only_if);
}

}  // namespace wide
