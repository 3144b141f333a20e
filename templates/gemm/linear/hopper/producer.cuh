// The producer: a warp that finds the block's jobs, posts them to the consumers, and fills the stages.
#pragma once

#include "gemm/linear/hopper/stages.cuh"
#include "ptx/bulk_copy.cuh"
#include "ptx/cp_async.cuh"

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

  /// This block's part of a cluster's job.
  static DEVICE Job own_part(Job job) {
    const auto rank = Tile::Cluster::rank();
    job.first_column += rank.n * Tile::columns;
    if constexpr (Tile::Cluster::k > 1) {
      const u32 steps = ceil_div<u32>(job.depth, TILE_K);
      job.first_k = static_cast<int>(steps * rank.k / Tile::Cluster::k) * TILE_K;
      job.depth = static_cast<int>(steps * (rank.k + 1) / Tile::Cluster::k) * TILE_K - job.first_k;
    }
    return job;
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

  DEVICE void load(const Job& job) {
    const int token_boxes = ceil_div(job.tokens, box_tokens);
    // Weights beyond C's last column are left as they are, since their results are not stored.
    const int columns_left = max(product_.c_columns() - job.first_column, 0);
    const int boxes_of_weights = min(ceil_div(columns_left, box_weights) * halves, weight_boxes);
    const bool copies_scales_whole = has_adjacent_scales(job);
    const int chunk_bytes = boxes_of_weights * weight_box_bytes + (copies_scales_whole ? job.tokens * 4 : 0);
    const int bytes = token_boxes * token_box_bytes_ * (TILE_K / row_k) + chunks * chunk_bytes;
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
#pragma unroll
        for (int chunk = 0; copies_scales_whole && chunk < chunks; ++chunk) {
          bulk_load(shared_.scales[ring_.index * chunks + chunk],
                    product_.token_scale(job.first_token, k / scale_block + chunk), job.tokens * 4, full);
        }
      }
      if constexpr (has_block_scales) load_scales(job, k / scale_block, !copies_scales_whole, full);
      __syncwarp();  // A lane that fell a lap behind would wait for the wrong phase.
    }
  }

  /// Waits for the last releases from the other block, since a release that finds its block gone faults.
  DEVICE void drain() {
    if constexpr (has_block_scales) {
      cp_async_commit();
      cp_async_wait<0>();
    }
#pragma unroll 1
    for (int i = 0; Tile::Cluster::n > 1 && i < stages; ++i, ring_.advance())
      shared_.empty[ring_.index].wait(ring_.parity ^ 1);
  }

 private:
  DEVICE int first_weight(const Job& job, int box) const {
    return job.first_column + box / halves * box_weights + box % halves * product_.c_columns();
  }

  DEVICE void load_weights(const Job& job, int box, int k, int end_k, Barrier& full) const {
    auto& to = shared_.weights[ring_.index][box];
    const int first = first_weight(job, box);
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

  /// Whether the tokens' scales for each block of K are whole, aligned pieces of 16 bytes.
  DEVICE bool has_adjacent_scales(const Job& job) const {
    const auto first = reinterpret_cast<u64>(product_.token_scale(job.first_token, 0));
    return varies_along_k(token_sharing) && product_.a_scale_line == 1 && product_.a_scale_k % 4 == 0 &&
           job.tokens % 4 == 0 && first % 16 == 0;
  }

  /// Scales may have any strides, so the lanes copy them one by one, and then arrive a second time on the stage's
  /// barrier. A box of weights lies within one block of scales.
  DEVICE void load_scales(const Job& job, int k_block, bool of_tokens, Barrier& full) const {
    const int lane = lane_index();
    [[maybe_unused]] auto* to = shared_.scales + i64{ring_.index} * chunks;
    if (varies_along_k(token_sharing) && of_tokens) {
#pragma unroll 1
      for (int token = lane; token < job.tokens; token += 32) {
        const float* from = product_.token_scale(job.first_token + token, k_block);
#pragma unroll
        for (int chunk = 0; chunk < chunks; ++chunk)
          cp_async<4>(to[chunk] + token, from + chunk * product_.a_scale_k, true);
      }
    }
    const int first = first_weight(job, lane);
    const bool of_weights = varies_along_k(weight_sharing) && lane < weight_boxes && first < product_.shape.n;
#pragma unroll
    for (int chunk = 0; of_weights && chunk < chunks; ++chunk)
      cp_async<4>(to[chunk] + (Tile::tokens + lane), product_.weight_scale(job.group, first, k_block + chunk), true);
    if (of_weights || (of_tokens && lane < job.tokens)) full.expect_copies();
    __syncwarp();
    if (lane == 0) full.arrive();
  }

  Shared& shared_;
  const Product& product_;
  const TensorMap& tokens_;
  const TensorMap& weights_;
  int token_box_bytes_;
  Position<stages> ring_;
  Position<queue_length> queue_;
};
