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
  DEVICE void store(const Job& job, const Tile::Sums& sums) {
    while (sent_ < waiting_) send_held();
    unrolled<box_count, BOX_BUFFERS, held_boxes>([&](auto first) {
      constexpr int count = smaller(BOX_BUFFERS, box_count - decltype(first)());
      if (!has_tokens(job, first)) return;
      send<count>(job, first, [&](auto nth) { return box_results(job, sums, first + nth); });
    });
    unrolled<held_boxes>([&](auto box) { held_[box] = box_results(job, sums, box); });
    held_job_ = job;
    sent_ = 0;
    waiting_ = min(ceil_div(job.tokens, 64) * output_slabs, held_boxes);
  }

  /// Sends the next box that is held, if there is one.
  DEVICE void send_held() {
    if (held_boxes == 0 || sent_ == waiting_) return;
    send<1>(held_job_, sent_++, [&](auto /*nth*/) { return held_[0]; });
    unrolled<held_boxes - 1>([&](auto box) { held_[box] = held_[box + 1]; });
  }
#else
  DEVICE void store(const Job& job, const Tile::Sums& sums) const {
    unrolled<Tile::slabs, halves>(
        [&](auto slab) { results(job, slab).store(sums.slab[slab], sums.slab[slab + halves - 1]); });
  }

  DEVICE void send_held() const {}
#endif

  /// Shared memory must outlive the stores that read it.
  DEVICE void finish() {
    while (sent_ < waiting_) send_held();
    if (BOX_BUFFERS > 0 && leads()) tma_store_wait<0>();
  }

 private:
  static constexpr int output_slabs = Tile::slabs / halves;
  static constexpr int box_count = output_slabs * ceil_div(Tile::n, 64);

  DEVICE bool leads() const { return warp_ % 4 == 0 && elect_one(); }

  /// The column, token and group of the sum that lies `lines` and `along` into a slab.
  DEVICE Corner place(const Job& job, int slab, int lines, int along) const {
    const int line = (warp_ / 4 * Tile::slabs + slab) / halves * 64 + lines;
    return {job.first_column + (swapped ? line : along), job.first_token + (swapped ? along : line), job.group};
  }

  DEVICE Corner corner_of(const Job& job, int box) const {
    return place(job, box % output_slabs * halves, 0, box / output_slabs * 64);
  }

  /// Boxes are numbered by their tokens first, so none after an empty one has any.
  DEVICE bool has_tokens(const Job& job, int box) const { return !swapped || box / output_slabs * 64 < job.tokens; }

  DEVICE bool is_inside(const Job& job, Corner corner) const {
    return corner.y < job.first_token + job.tokens && corner.x < product_.c_columns();
  }

  DEVICE StripResults<swapped> results(const Job& job, int slab) const {
    const Corner strip = place(job, slab, warp_ % 4 * 16, 0);
    return {product_, job, strip.y, strip.x};
  }

  DEVICE BoxResults box_results(const Job& job, const Tile::Sums& sums, int box) const {
    const int slab = box % output_slabs * halves;
    const int first = box / output_slabs * 32;
    const StripResults<swapped> strip = results(job, slab);
    BoxResults values = {};
    if (!is_inside(job, corner_of(job, box))) return values;
    unrolled<32, 4>([&](auto i) {
      if (first + i >= Tile::n / 2) return;
      const auto four = strip.four(first + i, sums.slab[slab], sums.slab[slab + halves - 1]);
      values.set_pair(i / 2, {four.at[0], four.at[1]});
      values.set_pair(i / 2 + 1, {four.at[2], four.at[3]});
    });
    return values;
  }

#if BOX_BUFFERS > 0
  /// Sends `count` boxes from `first` on, whose results `results_of` gives.
  template <int count, class Results>
  DEVICE void send(const Job& job, int first, Results results_of) const {
    auto& buffers = shared_.boxes[warp_ / 4];
    if (leads()) tma_store_wait<0>();
    named_sync<128>(NamedBarrier::box + warp_ / 4);
    unrolled<count>([&](auto nth) {
      if (nth == 0 || has_tokens(job, first + nth)) Box<4, 64>::fill(buffers[nth], warp_ % 4 * 16, results_of(nth));
    });
    fence_for_tma();
    named_sync<128>(NamedBarrier::box + warp_ / 4);
    if (!leads()) return;
#pragma unroll
    for (int nth = 0; nth < count; ++nth) {
      const Corner corner = corner_of(job, first + nth);
      const Corner clipped = ragged_corner(corner.x, corner.y, job.first_token + job.tokens - corner.y);
      if (is_inside(job, corner)) tma_store(c_, grouping == Grouping::k ? corner : clipped, buffers[nth]);
    }
    tma_store_commit();
  }
#endif

  Shared& shared_;
  const Product& product_;
  const TensorMap& c_;
  int warp_;
  BoxResults held_[larger(held_boxes, 1)];
  Job held_job_ = {};
  int sent_ = 0;
  int waiting_ = 0;
};
