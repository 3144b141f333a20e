// Stores a consumer's sums: straight from registers, or by TMA through boxes of 64 tokens by 64 columns.
#pragma once

#include "gemm/device/hopper/box.cuh"
#include "gemm/linear/device/results.cuh"
#include "gemm/linear/hopper/producer.cuh"

class Output {
 public:
  DEVICE Output(Shared& shared, const Product& product, const TensorMap& c, int warp)
      : shared_(shared), product_(product), c_(c), warp_(warp) {}

#if BOX_BUFFERS > 0
  /// The tensor cores idle meanwhile, so the warpgroup fills all its buffers between one pair of barriers.
  DEVICE void store(const Job& job, const Tile::Sums& sums) const {
    unrolled<box_count, BOX_BUFFERS>([&](auto first) {
      constexpr int count = smaller(BOX_BUFFERS, box_count - decltype(first)());
      if (count == 1 && !is_inside(job, corner_of(job, first))) return;
      drain();
      named_sync<128>(NamedBarrier::box + warp_ / 4);
      unrolled<count>([&](auto buffer) { fill(job, sums, first + buffer, shared_.boxes[warp_ / 4][buffer]); });
      fence_for_tma();
      named_sync<128>(NamedBarrier::box + warp_ / 4);
      if (!leads()) return;
#pragma unroll
      for (int buffer = 0; buffer < count; ++buffer) {
        const Corner corner = corner_of(job, first + buffer);
        const Corner clipped = ragged_corner(corner.x, corner.y, job.first_token + job.tokens - corner.y);
        if (is_inside(job, corner))
          tma_store(c_, grouping == Grouping::k ? corner : clipped, shared_.boxes[warp_ / 4][buffer]);
      }
      tma_store_commit();
    });
  }
#else
  DEVICE void store(const Job& job, const Tile::Sums& sums) const {
    unrolled<Tile::slabs, halves>(
        [&](auto slab) { results(job, slab).store(sums.slab[slab], sums.slab[slab + halves - 1]); });
  }
#endif

  /// Waits until the stores have read the buffers, which must also happen before the block exits.
  DEVICE void drain() const {
    if (BOX_BUFFERS > 0 && leads()) tma_store_wait<0>();
  }

 private:
  static constexpr int slab_boxes = ceil_div(Tile::n, 64);
  static constexpr int box_count = Tile::slabs / halves * slab_boxes;

  DEVICE bool leads() const { return warp_ % 4 == 0 && elect_one(); }

  /// The column, token and group of the sum that lies `lines` and `along` into a slab.
  DEVICE Corner place(const Job& job, int slab, int lines, int along) const {
    const int line = (warp_ / 4 * Tile::slabs + slab) / halves * 64 + lines;
    return {job.first_column + (swapped ? line : along), job.first_token + (swapped ? along : line), job.group};
  }

  DEVICE Corner corner_of(const Job& job, int box) const {
    return place(job, box / slab_boxes * halves, 0, box % slab_boxes * 64);
  }

  DEVICE bool is_inside(const Job& job, Corner corner) const {
    return corner.y < job.first_token + job.tokens && corner.x < product_.c_columns();
  }

  DEVICE StripResults<swapped> results(const Job& job, int slab) const {
    const Corner strip = place(job, slab, warp_ % 4 * 16, 0);
    return {product_, job, strip.y, strip.x};
  }

  DEVICE void fill(const Job& job, const Tile::Sums& sums, int box, u8* bytes) const {
    if (!is_inside(job, corner_of(job, box))) return;
    const int slab = box / slab_boxes * halves;
    const int first = box % slab_boxes * 32;
    const StripResults<swapped> strip = results(job, slab);
    BoxResults values = {};
    unrolled<32, 4>([&](auto i) {
      if (first + i >= Tile::n / 2) return;
      const auto four = strip.four(first + i, sums.slab[slab], sums.slab[slab + halves - 1]);
      values.set_pair(i / 2, {four.at[0], four.at[1]});
      values.set_pair(i / 2 + 1, {four.at[2], four.at[3]});
    });
    Box<4, 64>::fill(bytes, warp_ % 4 * 16, values);
  }

  Shared& shared_;
  const Product& product_;
  const TensorMap& c_;
  int warp_;
};
