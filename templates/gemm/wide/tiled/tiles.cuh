// A block's tiling, and the layout of its operands and sums in shared memory.
#pragma once

#include "gemm/wide/device/problem.cuh"

namespace wide {

constexpr int tile_m = TILE_M;
constexpr int tile_n = TILE_N;
constexpr int tile_k = TILE_K;
constexpr int warps_m = WARPS_M;
constexpr int warps_n = WARPS_N;
constexpr int warps_k = WARPS_K;  // Slices: sets of warps that each cover the tile, and divide every stage's K.
constexpr int warp_m = tile_m / warps_m;
constexpr int warp_n = tile_n / warps_n;
constexpr int stages = STAGES;
constexpr bool uses_tma = USES_TMA;
constexpr int threads = 32 * warps_m * warps_n * warps_k;

DEVICE int warp_row() { return static_cast<int>(threadIdx.x / 32 / warps_n % warps_m) * warp_m; }
DEVICE int warp_column() { return static_cast<int>(threadIdx.x / 32 % warps_n) * warp_n; }
DEVICE int warp_slice() { return static_cast<int>(threadIdx.x / 32 / (warps_m * warps_n) % warps_k); }
DEVICE int warp_first_k() { return warp_slice() * (tile_k / warps_k); }

/// Lines are `pitch` elements apart, which the host chooses so that reads have no bank conflicts. TMA can pad a line
/// only by reading more of it, so it brings a K-major tile as swizzled panels whose lines have 128 bytes.
template <bool is_k_major, int mn_extent, int pitch>
struct alignas(uses_tma ? 1024 : 16) OperandTile {
  static constexpr bool k_major = is_k_major;
  static constexpr bool is_swizzled = uses_tma && k_major;
  static constexpr int extent = mn_extent;
  static constexpr int panel_k = 128 / sizeof(InA);
  static constexpr int size = (k_major ? extent : tile_k) * pitch;

  InA elements[size];

  static DEVICE constexpr int index(int mn, int k) {
    if (is_swizzled) return (k / panel_k * extent + mn) * panel_k + (k % panel_k ^ mn % 8 * (panel_k / 8));
    return k_major ? mn * pitch + k : k * pitch + mn;
  }

  /// `count` adjacent elements of a line, at a distance from a thread's `origin`. Hiding the origin's bits from the
  /// compiler keeps it from merging the two, so a constant distance goes in the instruction and takes no register. In a
  /// swizzled tile the distance must be whole panels, and a multiple of 8 lines.
  template <int count>
  DEVICE Vector<InA, count> read(int origin, int mn, int k) const {
    origin *= sizeof(InA);
    asm("" : "+r"(origin));
    const InA* first = reinterpret_cast<const InA*>(reinterpret_cast<const u8*>(elements) + origin);
    return *reinterpret_cast<const Vector<InA, count>*>(first + index(0, k) + index(mn, 0));
  }
};

using TileA = OperandTile<a_k_major && !TRANSPOSES, tile_m, A_PITCH>;
using TileB = OperandTile<b_k_major && !TRANSPOSES, tile_n, B_PITCH>;

struct Stage {
  TileA a;
  TileB b;
};

/// The slices' sums on their way out.
struct alignas(16) SumTile {
  Sum at[warps_k][tile_m][SUMS_PITCH];
};

struct Shared {
  union {
    Stage ring[stages];
    SumTile sums;
  };
  alignas(16) u64 barriers[8];  // With TMA, one for each stage.
};
static_assert(sizeof(Shared) == SHARED_BYTES);

}  // namespace wide
