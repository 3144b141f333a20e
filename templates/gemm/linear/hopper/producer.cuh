// The producer: a warp that finds the block's jobs, posts them to the consumers, and fills the stages.
#pragma once

#include "gemm/linear/hopper/stages.cuh"
#include "ptx/bulk_copy.cuh"

/// The corner of a box of 64 rows, of which only the first `rows` count: TMA takes the others to be outside the tensor.
/// The map steps by one row in both of its outer dimensions, and the first of them ends after 64. See `ragged_map`.
DEVICE Corner ragged_corner(int column, int first_row, int rows) {
  const int inside = min(rows, 64);
  return {column, 64 - inside, first_row + inside};
}

class Producer {
 public:
  /// A box of tokens may be short, since TMA fills rows outside a tensor more slowly than it copies.
  DEVICE Producer(Shared& shared, const Product& product, const TensorMap& tokens, const TensorMap& weights,
                  int token_box_bytes)
      : shared_(shared), product_(product), tokens_(tokens), weights_(weights), token_box_bytes_(token_box_bytes) {}

  /// This block's part of a cluster's job. The shuffles let the compiler keep it in the uniform registers, from which
  /// TMA takes its coordinates.
  static DEVICE Job own_part(Job job) {
    const auto rank = Tile::Cluster::rank();
    job.first_column += rank.n * Tile::columns;
    if constexpr (Tile::Cluster::k > 1) {
      const u32 steps = ceil_div<u32>(job.depth, TILE_K);
      job.first_k = static_cast<int>(steps * rank.k / Tile::Cluster::k) * TILE_K;
      job.depth = static_cast<int>(steps * (rank.k + 1) / Tile::Cluster::k) * TILE_K - job.first_k;
    }
    return {uniform(job.group),        uniform(job.first_token), uniform(job.tokens),
            uniform(job.first_column), uniform(job.first_k),     uniform(job.depth)};
  }

  DEVICE void post(const Job& job) {
    shared_.job_taken[queue_.index].wait(queue_.parity ^ 1);
    if (elect_one()) {
      shared_.jobs[queue_.index] = job;
      shared_.job_posted[queue_.index].arrive();
    }
    __syncwarp();
    queue_.advance();
  }

  /// Each instruction between a stage's release and its loads adds to their latency, so this loop must be short.
  DEVICE void load(const Job& job) {
    const int token_boxes = ceil_div(job.tokens, box_tokens);
    // Weights beyond C's last column are left as they are, since their results are not stored.
    const int columns_left = max(product_.c_columns() - job.first_column, 0);
    const int boxes_of_weights = min(ceil_div(columns_left, box_weights) * halves, weight_boxes);
    const int bytes = token_boxes * token_box_bytes_ * (TILE_K / row_k) + chunks * boxes_of_weights * weight_box_bytes;
    const int end_k = job.first_k + job.depth;

#pragma unroll 1
    for (int k = job.first_k; k < end_k; k += TILE_K, ring_.advance()) {
      Barrier& full = shared_.full[ring_.index];
      shared_.empty[ring_.index].wait(ring_.parity ^ 1);
      if (elect_one()) {
        full.arrive_expecting(bytes);
#pragma unroll
        for (int box = 0; box < weight_boxes; ++box) {
          if (box < boxes_of_weights) load_weights(job, box, k, end_k, full);
        }
#pragma unroll
        for (int nth = 0; nth < ceil_div(Tile::tokens / box_tokens, Tile::Cluster::n); ++nth) {
          const int box = nth * Tile::Cluster::n + Tile::Cluster::rank().n;
          if (box < token_boxes) load_tokens(job, box, k, end_k, full);
        }
      }
      __syncwarp();  // A lane that fell a lap behind would wait for the wrong phase.
    }
  }

  /// Waits for the last releases from the other block, since a release that finds its block gone faults.
  DEVICE void drain() {
#pragma unroll 1
    for (int i = 0; Tile::Cluster::n > 1 && i < stages; ++i, ring_.advance())
      shared_.empty[ring_.index].wait(ring_.parity ^ 1);
  }

 private:
  static DEVICE int uniform(int value) { return __shfl_sync(~0U, value, 0); }

  DEVICE void load_weights(const Job& job, int box, int k, int end_k, Barrier& full) const {
    auto& to = shared_.weights[ring_.index][box];
    const int first = first_weight(product_, job, box, box_weights);
    if constexpr (is_quantized) {
      const i64 unit = unit_index(product_.shape.n, product_.shape.k, job.group, first & -slab_rows, 0) +
                       i64{static_cast<u32>(k) / unit_k} * (slab_rows / unit_rows);
      bulk_load(to, reinterpret_cast<const u8*>(product_.b.data) + unit * unit_bytes, sizeof to, full);
    } else {
#pragma unroll
      for (int chunk = 0; chunk < chunks; ++chunk, k += chunk_k) {
        const Corner corner = b_k_major ? Corner{k, first, job.group} : Corner{first, k, job.group};
        tma_load(to[chunk], weights_, grouping == Grouping::k ? ragged_corner(first, k, end_k - k) : corner, full);
      }
    }
  }

  DEVICE void load_tokens(const Job& job, int box, int k, int end_k, Barrier& full) const {
    const int first = job.first_token + box * box_tokens;
#pragma unroll
    for (int part = 0; part < TILE_K / row_k; ++part, k += row_k) {
      u8* to = shared_.tokens[ring_.index][part] + i64{box} * box_tokens * 128;
      const Corner corner = grouping == Grouping::k ? ragged_corner(first, k, end_k - k) : Corner{k, first, 0};
      if constexpr (Tile::Cluster::n == 1) {
        tma_load(to, tokens_, corner, full);
      } else {
        tma_multicast(to, tokens_, corner, full, (1 << Tile::Cluster::n) - 1);
      }
    }
  }

  Shared& shared_;
  const Product& product_;
  const TensorMap& tokens_;
  const TensorMap& weights_;
  int token_box_bytes_;
  Position<stages> ring_;
  Position<queue_length> queue_;
};
