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
constexpr int box_weights = BOX_WEIGHTS;
constexpr int weight_boxes = Tile::weights / box_weights;
constexpr int weight_box_bytes = is_quantized ? 4 * unit_bytes : box_weights * 128;

/// The weights of one wgmma.
constexpr int slab_weights = swapped ? 64 : Tile::n;

/// The first row of B in the `nth` piece of `size` rows of a tile. With a gate, the pieces alternate between the
/// halves.
DEVICE int first_weight(const Product& product, const Job& job, int nth, int size) {
  return job.first_column + nth / halves * size + nth % halves * product.c_columns();
}

/// The boxes of a tile's results that wait in registers, and leave during the next tile's main loop.
constexpr int held_boxes = HELD_BOXES;

constexpr int queue_length = 4;

/// compute-sanitizer follows only the plainest use of an mbarrier. racecheck does not see that one lane's arrival after
/// __syncwarp orders the whole warp's accesses, and synccheck counts `expect_copies` as an arrival. So those two tools
/// check a build in which every lane arrives, and waits for its own copies first.
#ifdef PLAIN_BARRIERS
constexpr bool has_plain_barriers = true;
#else
constexpr bool has_plain_barriers = false;
#endif
constexpr int arriving_lanes = has_plain_barriers ? 32 : 1;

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
  /// For each chunk, the tokens' scales and then those of the slabs of weights.
  alignas(16) float scales[has_block_scales ? stages * chunks : 1][has_block_scales ? Tile::tokens + 4 : 4];
  Job jobs[queue_length];
  Vector<float, 4> ticket;
  Barrier full[stages];
  Barrier empty[stages];
  Barrier job_posted[queue_length];
  Barrier job_taken[queue_length];
  Barrier ticket_passed;
  Barrier sums_arrived;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

/// A warp's end of the queue by which the producer posts the jobs.
class JobReader {
 public:
  DEVICE explicit JobReader(Shared& shared) : shared_(shared) {}

  /// The shuffles tell the compiler that the values which steer wgmma are the same across the warp.
  DEVICE Job take() {
    shared_.job_posted[queue_.index].wait(queue_.parity);
    Job job = shared_.jobs[queue_.index];
    job.tokens = __shfl_sync(~0U, job.tokens, 0);
    job.depth = __shfl_sync(~0U, job.depth, 0);
    shared_.job_taken[queue_.index].arrive();
    queue_.advance();
    return job;
  }

 private:
  Shared& shared_;
  Position<queue_length> queue_;
};
