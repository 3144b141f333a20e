// The block's roles, its place in the cluster, and its shared memory.
#pragma once

#include "gemm/device/epilogue.cuh"
#include "ptx/tma.cuh"
#include "ptx/wgmma.cuh"

constexpr int tile_m = TILE_M;
constexpr int tile_n = TILE_N;
constexpr int tile_k = TILE_K;
constexpr int stages = STAGES;
constexpr int cluster_m = CLUSTER_M;
constexpr int cluster_n = CLUSTER_N;
constexpr int cluster_size = cluster_m * cluster_n;

/// An f32 input arrives as three bf16 terms.
constexpr bool is_split = is_same<In, f32>;
constexpr int terms = is_split ? 3 : 1;
using Term = TERM_TYPE;

/// Consumer warpgroups come first in the block and share the tile's rows; one producer warp follows them.
constexpr int consumers = tile_m > 64 ? 2 : 1;
constexpr int consumer_warps = consumers * 4;
constexpr int threads = (consumer_warps + 1) * 32;
constexpr int slabs = tile_m / consumers / 64;  // Products of 64 rows that one consumer does.

/// The blocks of a cluster cover neighbouring tiles, M first.
struct ClusterSeat {
  int m;
  int n;
};

DEVICE ClusterSeat cluster_seat() {
  const int rank = static_cast<int>(blockIdx.x % cluster_size);
  return {rank % cluster_m, rank / cluster_m};
}

/// One term of one operand's tile, swizzled. K-major, it is `extent` rows of tile_k. MN-major, it is a panel for
/// every 64 of `extent`, each of tile_k rows.
template <bool k_major, int extent>
struct alignas(1024) OperandTile {
  static constexpr int row_bytes = k_major ? tile_k * 2 : 128;
  static constexpr int panels = k_major ? 1 : extent / 64;
  static constexpr int rows = k_major ? extent : tile_k;

  u8 bytes[panels][rows][row_bytes];

  /// Starts this block's loads. It fetches one of `sharers` slices and sends it to all the blocks in `mask`.
  template <int sharers>
  DEVICE void load(const TensorMap& map, int mn, int k, int matrix, int slice, u16 mask, Barrier& full) {
    const int row = slice * (rows / sharers);
#pragma unroll
    for (int panel = 0; panel < panels; ++panel) {
      const Corner corner = corner_of(mn, k, matrix, panel, row);
      if constexpr (sharers == 1) {
        tma_load(bytes[panel][row], map, corner, full);
      } else {
        tma_multicast(bytes[panel][row], map, corner, full, mask);
      }
    }
  }

  /// Starts bringing the same slice into L2.
  template <int sharers>
  static DEVICE void prefetch(const TensorMap& map, int mn, int k, int matrix, int slice) {
#pragma unroll
    for (int panel = 0; panel < panels; ++panel) {
      tma_prefetch(map, corner_of(mn, k, matrix, panel, slice * (rows / sharers)));
    }
  }

  static DEVICE Corner corner_of(int mn, int k, int matrix, int panel, int row) {
    return k_major ? Corner{k, mn + row, matrix} : Corner{mn + panel * 64, k + row, matrix};
  }

  DEVICE u64 descriptor() const { return matrix_descriptor<row_bytes>(bytes, k_major ? 16 : rows * row_bytes); }

  /// Bytes from the tile's start to element (mn, k), for multiples of 64 and 16.
  static DEVICE constexpr u32 offset(int mn, int k) { return mn * tile_k * 2 + k * (k_major ? 2 : row_bytes); }
};

using TileA = OperandTile<a_k_major, tile_m>;
using TileB = OperandTile<b_k_major, tile_n>;

struct Stage {
  TileA a[terms];
  TileB b[terms];
};

/// Each consumer warp sends its 16 rows of C through two boxes of its own.
constexpr bool stores_by_tma = STORES_BY_TMA;
struct alignas(1024) OutBox {
  u8 bytes[16 * 128];
};

struct Shared {
  Stage ring[stages];
#if STORES_BY_TMA
  OutBox out[consumer_warps][2];
#endif
  Barrier full[stages];   // The stage's bytes have arrived.
  Barrier empty[stages];  // Every consumer in the cluster has finished with the stage.
};
static_assert(sizeof(Shared) == SHARED_BYTES);

/// A position in the ring. It runs on from tile to tile.
struct Cursor {
  int stage = 0;
  u32 parity = 0;

  DEVICE void advance() {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }
};
