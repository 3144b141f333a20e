// How a block divides its tile, and what it keeps in shared memory.
#pragma once

#include "gemm/device/hopper/merge.cuh"
#include "gemm/linear/device/jobs.cuh"
#include "gemm/linear/device/weights.cuh"

/// If swapped, the weights are wgmma's rows and the tokens its columns, of which there may be any multiple of 8.
constexpr bool swapped = c_transposed;

/// The blocks of a cluster either share their tokens, or divide K. A gated consumer has a slab of each half of B.
struct Tile {
  using Cluster = ClusterShape<1, CLUSTER, CLUSTER_K>;
  static constexpr int m = TILE_M, n = TILE_N, consumers = CONSUMERS;
  static constexpr int consumer_warps = consumers * 4;
  static constexpr int slabs = m / consumers / 64;

  static constexpr int tokens = swapped ? n : m;
  static constexpr int weights = swapped ? m : n;
  static constexpr int columns = weights / halves;  // Of C.

  struct Sums {
    float slab[slabs][n / 2];
  };
};

/// A stage has `chunks` chunks of K. A chunk of tokens is one swizzled tile with rows of 128 bytes, or two beside
/// quantized weights.
constexpr int row_k = 128 / sizeof(InA);
constexpr int chunk_k = is_quantized ? unit_k : row_k;
constexpr int chunks = TILE_K / chunk_k;
constexpr int stages = STAGES;

/// What one TMA load brings. A tile with few tokens loads only the boxes that it needs.
constexpr int box_tokens = BOX_TOKENS;
constexpr int box_weights = swapped ? 64 : Tile::n;
constexpr int weight_boxes = Tile::weights / box_weights;
constexpr int weight_box_bytes = is_quantized ? 4 * unit_bytes : box_weights * 128;

constexpr int queue_length = 4;

/// One side's position in a ring of slots, each with a barrier for when it is full and one for when it is empty.
template <int length>
struct Position {
  int index = 0;
  u32 parity = 0;

  DEVICE void advance() {
    if (++index == length) {
      index = 0;
      parity ^= 1;
    }
  }
};

struct alignas(1024) Shared {
  u8 tokens[stages][TILE_K / row_k][Tile::tokens * 128];
#if BOX_BUFFERS > 0
  u8 boxes[Tile::consumers][BOX_BUFFERS][64 * 128];
#endif
  u8 weights[stages][weight_boxes][chunks][weight_box_bytes];
#if CLUSTER_K > 1
  ClusterMerge<Tile, false>::Buffer peer_sums;
#endif
  /// For each chunk, the tokens' scales and then those of the boxes of weights.
  alignas(16) float scales[has_block_scales ? stages * chunks : 1][has_block_scales ? Tile::tokens + 4 : 4];
  Job jobs[queue_length];
  Barrier full[stages];
  Barrier empty[stages];
  Barrier job_posted[queue_length];
  Barrier job_taken[queue_length];
  Barrier sums_arrived;
};
static_assert(sizeof(Shared) == SHARED_BYTES);
