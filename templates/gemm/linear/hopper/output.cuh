// Stores a consumer's sums: straight from registers, or by TMA through boxes of 64 tokens by 64 columns.
#pragma once

#include "gemm/device/hopper/box.cuh"
#include "gemm/linear/device/results.cuh"
#include "gemm/linear/hopper/producer.cuh"

class Output {
 public:
  DEVICE Output(Shared& shared, const Product& product, const TensorMap& c, int warp)
      : shared_(shared), product_(product), c_(c), warp_(warp) {}

  DEVICE void store(const Job& job, const Tile::Sums& sums) {
    unrolled<Tile::slabs, halves>([&](auto slab) {
      const int first_line = (warp_ / 4 * Tile::slabs + slab) / halves * 64;
      const int token = job.first_token + (swapped ? 0 : first_line);
      const int column = job.first_column + (swapped ? first_line : 0);
      const int strip = warp_ % 4 * 16;
      const StripResults<swapped> results(product_, job, token + (swapped ? 0 : strip), column + (swapped ? strip : 0));
#if BOX_BUFFERS > 0
      unrolled<Tile::n, 64>([&](auto first) {
        const Corner corner{column + (swapped ? 0 : first), token + (swapped ? first : 0), job.group};
        if (corner.y >= job.first_token + job.tokens || corner.x >= product_.c_columns()) return;
        BoxResults box = {};
#pragma unroll
        for (int i = 0; i < smaller(64, Tile::n - first) / 2; i += 4) {
          const auto four = results.four(first / 2 + i, sums.slab[slab], sums.slab[slab + halves - 1]);
          box.set_pair(i / 2, {four.at[0], four.at[1]});
          box.set_pair(i / 2 + 1, {four.at[2], four.at[3]});
        }
        send(box, corner, job.first_token + job.tokens - corner.y);
      });
#else
      results.store(sums.slab[slab], sums.slab[slab + halves - 1]);
#endif
    });
  }

  /// Shared memory must outlive the stores that read it.
  DEVICE void drain() const {
    if (BOX_BUFFERS > 0 && leads()) tma_store_wait<0>();
  }

 private:
  DEVICE bool leads() const { return warp_ % 4 == 0 && elect_one(); }

#if BOX_BUFFERS > 0
  DEVICE void send(const BoxResults& box, Corner corner, int tokens_left) {
    u8* bytes = shared_.boxes[warp_ / 4][next_buffer_];
    next_buffer_ = next_buffer_ + 1 == BOX_BUFFERS ? 0 : next_buffer_ + 1;
    if (leads()) tma_store_wait<BOX_BUFFERS - 1>();
    named_sync<128>(NamedBarrier::box + warp_ / 4);
    Box<4, 64>::fill(bytes, warp_ % 4 * 16, box);
    fence_for_tma();
    named_sync<128>(NamedBarrier::box + warp_ / 4);
    if (leads()) {
      tma_store(c_, grouping == Grouping::k ? corner : ragged_corner(corner.x, corner.y, tokens_left), bytes);
      tma_store_commit();
    }
  }
#endif

  Shared& shared_;
  const Product& product_;
  const TensorMap& c_;
  int warp_;
  int next_buffer_ = 0;
};
