// The warp that brings each stage's block scales, so that the producer has only its tiles to load.
#pragma once

#include "gemm/linear/hopper/stages.cuh"
#include "ptx/bulk_copy.cuh"
#include "ptx/cp_async.cuh"

class ScaleLoader {
 public:
  DEVICE ScaleLoader(Shared& shared, const Product& product) : shared_(shared), product_(product) {}

  /// Scales may have any strides, so the lanes copy them one by one, unless the tokens' are adjacent. This warp's is
  /// the second arrival on the stage's barrier.
  DEVICE void load(const Job& job) {
    const int lane = lane_index();
    const bool copies_whole = has_adjacent_scales(job);
    const bool of_tokens = varies_along_k(token_sharing) && !copies_whole && lane < job.tokens;
    // A slab of weights lies within one block of scales.
    const int weight = first_weight(product_, job, lane, slab_weights);
    const bool of_weights =
        varies_along_k(weight_sharing) && lane < Tile::weights / slab_weights && weight < product_.shape.n;
    const float* token_scales = product_.token_scale(job.first_token, job.first_k / scale_block);
    const float* weight_scale = product_.weight_scale(job.group, weight, job.first_k / scale_block);

#pragma unroll 1
    for (int left = job.depth; left > 0; left -= TILE_K, ring_.advance()) {
      Barrier& full = shared_.full[ring_.index];
      shared_.empty[ring_.index].wait(ring_.parity ^ 1);
#pragma unroll
      for (int chunk = 0; chunk < chunks; ++chunk) {
        float* to = shared_.scales[ring_.index * chunks + chunk];
        if (of_weights) cp_async<4>(to + (Tile::tokens + lane), weight_scale, true);
        if (copies_whole && elect_one()) bulk_load(to, token_scales, job.tokens * 4, full);
#pragma unroll 1
        for (int token = lane; of_tokens && token < job.tokens; token += 32)
          cp_async<4>(to + token, token_scales + token * product_.a_scale_line, true);
        token_scales += product_.a_scale_k;
        weight_scale += product_.b_scale_k;
      }
      if constexpr (has_plain_barriers) {
        drain();
        if (lane > 0) full.arrive();
      } else if (of_weights || of_tokens) {
        full.expect_copies();
      }
      __syncwarp();  // Also, a lane that fell a lap behind would wait for the wrong phase.
      if (lane == 0) full.arrive_expecting(copies_whole ? chunks * job.tokens * 4 : 0);
    }
  }

  static DEVICE void drain() {
    cp_async_commit();
    cp_async_wait<0>();
  }

 private:
  /// Whether the tokens' scales for each block of K are whole, aligned pieces of 16 bytes.
  DEVICE bool has_adjacent_scales(const Job& job) const {
    const auto first = reinterpret_cast<u64>(product_.token_scale(job.first_token, 0));
    return varies_along_k(token_sharing) && product_.a_scale_line == 1 && product_.a_scale_k % 4 == 0 &&
           job.tokens % 4 == 0 && first % 16 == 0;
  }

  Shared& shared_;
  const Product& product_;
  Position<stages> ring_;
};
