// A block's tiling, its operands' tiles in shared memory, and the copies that fill them.
#pragma once

#include "gemm/wide/device/problem.cuh"
#include "ptx/cp_async.cuh"

namespace wide {

constexpr int tile_m = TILE_M;
constexpr int tile_n = TILE_N;
constexpr int tile_k = TILE_K;
constexpr int warps_m = WARPS_M;
constexpr int warps_n = WARPS_N;
constexpr int warps_k = WARPS_K;  // Slices: sets of warps that each cover the tile, and divide every stage's K.
constexpr int warp_m = tile_m / warps_m;
constexpr int warp_n = tile_n / warps_n;
constexpr int threads = 32 * warps_m * warps_n * warps_k;

DEVICE int warp_row() { return static_cast<int>(threadIdx.x / 32 / warps_n % warps_m) * warp_m; }
DEVICE int warp_column() { return static_cast<int>(threadIdx.x / 32 % warps_n) * warp_n; }
DEVICE int warp_slice() { return static_cast<int>(threadIdx.x / 32 / (warps_m * warps_n) % warps_k); }
DEVICE int warp_first_k() { return warp_slice() * (tile_k / warps_k); }

/// Lines are `pitch` elements apart, which the host chooses so that reads have no bank conflicts.
template <bool is_k_major, int mn_extent, int pitch>
struct alignas(16) PaddedTile {
  static constexpr bool k_major = is_k_major;
  static constexpr int extent = mn_extent;

  InA elements[(k_major ? extent : tile_k) * pitch];

  static DEVICE constexpr int index(int mn, int k) { return k_major ? mn * pitch + k : k * pitch + mn; }

  /// `count` adjacent elements of a line, at a distance from a thread's `origin`. Hiding the origin's bits from the
  /// compiler keeps it from merging the two, so a constant distance goes in the instruction and takes no register.
  template <int count>
  DEVICE Vector<InA, count> read(int origin, int mn, int k) const {
    origin *= sizeof(InA);
    asm("" : "+r"(origin));
    const InA* first = reinterpret_cast<const InA*>(reinterpret_cast<const u8*>(elements) + origin);
    return *reinterpret_cast<const Vector<InA, count>*>(first + index(0, k) + index(mn, 0));
  }
};

__host__ DEVICE constexpr int power_of_two_from(int least) {
  return least <= 1 ? 1 : 2 * power_of_two_from((least + 1) / 2);
}

/// One thread's share of copying an operand's tiles, in pieces of `piece` elements that no line ends inside. What lies
/// outside the operand or the range of K becomes zeros. Single elements can be transposed on the way.
template <class Tile, bool k_major, int piece>
class TileCopy {
 public:
  DEVICE TileCopy(const Input<InA, k_major>& input, int batch, int first_mn, i64 mn_count, int first_k, int depth)
      : next_(input.at(batch, first_mn + own_mn(), first_k + own_k())),
        leading_(input.leading),
        mn_left_(static_cast<int>(mn_count) - first_mn - own_mn()),
        k_left_(depth - own_k()) {}

  /// Starts one of `parts` shares of the next tile's copies.
  DEVICE void copy(Tile& tile, int part, int parts) const {
    each_piece(tile, part, parts, [&](InA* target, int line, int along) {
      const bool present = (k_major ? line : along) < mn_left_ && (k_major ? along : line) < k_left_;
      copy_piece(target, next_ + line * leading_ + along, present);
    });
  }

  DEVICE void advance() {
    next_ += tile_k * (k_major ? 1 : leading_);
    k_left_ -= tile_k;
  }

  /// Conjugates what this thread copied to the tile, which must have arrived. An atomic needs no wait for a load.
  static DEVICE void conjugate(Tile& tile) {
    each_piece(tile, 0, 1, [](InA* target, int /*line*/, int /*along*/) {
#pragma unroll
      for (int i = 1; i <= piece; ++i) atomicXor(reinterpret_cast<u32*>(target + i) - 1, 1U << 31);
    });
  }

 private:
  static_assert(piece == 1 || k_major == Tile::k_major);
  static constexpr int bytes = piece * sizeof(InA);
  static constexpr int lines = k_major ? Tile::extent : tile_k;
  static constexpr int length = k_major ? tile_k : Tile::extent;
  static constexpr int pieces = length / piece;
  /// The threads along a line: at least 128 bytes of it, and enough that every warp has a line.
  static constexpr int line_threads =
      smaller(power_of_two_from(pieces),
              larger(smaller(larger(pieces & -pieces, 128 / bytes), 32), k_major ? 1 : threads / tile_k));
  static constexpr int line_step = threads / line_threads;
  static constexpr int along_step = line_threads * piece;

  static DEVICE int own_line() { return static_cast<int>(threadIdx.x / line_threads); }
  static DEVICE int own_along() { return static_cast<int>(threadIdx.x % line_threads) * piece; }
  static DEVICE int own_mn() { return k_major ? own_line() : own_along(); }
  static DEVICE int own_k() { return k_major ? own_along() : own_line(); }

  /// `visit` gets each piece's place in the tile, and its distance from the thread's first.
  template <class Visit>
  static DEVICE void each_piece(Tile& tile, int part, int parts, Visit visit) {
    constexpr int per_line = ceil_div(length, along_step);
    constexpr int count = ceil_div(lines, line_step) * per_line;
    InA* const first = tile.elements + Tile::index(own_mn(), own_k());
#pragma unroll
    for (int nth = 0; nth < count; ++nth) {
      const int line = nth / per_line * line_step;
      const int along = nth % per_line * along_step;
      if (nth * parts / count != part) continue;
      if (line + line_step > lines && own_line() >= lines - line) continue;
      if (along + along_step > length && own_along() >= length - along) continue;
      visit(first + (k_major ? Tile::index(line, along) : Tile::index(along, line)), line, along);
    }
  }

  static DEVICE void copy_piece(InA* target, const InA* source, bool present) {
    if constexpr (__CUDA_ARCH__ >= 800 && bytes >= 4) {
      cp_async<bytes>(target, source, present);
    } else {
      using Piece = Vector<InA, piece>;
      *reinterpret_cast<Piece*>(target) = present ? *reinterpret_cast<const Piece*>(source) : Piece{};
    }
  }

  const InA* next_;
  i64 leading_;
  int mn_left_;
  int k_left_;
};

using TileA = PaddedTile<a_k_major && !TRANSPOSES, tile_m, A_PITCH>;
using TileB = PaddedTile<b_k_major && !TRANSPOSES, tile_n, B_PITCH>;
using CopyA = TileCopy<TileA, a_k_major, A_PIECE>;
using CopyB = TileCopy<TileB, b_k_major, B_PIECE>;

struct Stage {
  TileA a;
  TileB b;
};

/// The slices' sums on their way out. They take the ring's place.
struct alignas(16) SumTile {
  Sum at[warps_k][tile_m][SUMS_PITCH];
};

}  // namespace wide
