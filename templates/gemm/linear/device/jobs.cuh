// Finds the tile that an item's number stands for, from the groups' ends on the device.
#pragma once

#include "gemm/linear/device/product.cuh"

/// A tile of C, and the range of K that it sums. The rows past the last group's end are a group without a depth.
struct alignas(16) Job {
  int group;
  int first_token;
  int tokens;  // 0 once there are no more jobs.
  int first_column;
  int first_k;
  int depth;
};

/// A tile has up to `tile_tokens` rows of C, and `tile_columns` columns. A group's rows are shared evenly among its
/// tiles, in multiples of `token_step`. A whole warp must call `find`, with items that do not decrease.
template <int tile_tokens, int token_step, int tile_columns>
class JobFinder {
 public:
  /// Tiles are taken in bands of `band` along M, so that those in flight together share their operands in L2.
  DEVICE JobFinder(const Product& product, int band) : product_(product), band_(band) {}

  DEVICE Job find(u32 item) {
    const int m = static_cast<int>(product_.shape.m);
    const int k = static_cast<int>(product_.shape.k);
    if constexpr (grouping == Grouping::none) {
      return item < items_of(m) ? place(item, {0, 0, m, 0, 0, k}) : Job{};
    } else {
      while (item >= __shfl_sync(~0U, item_end_, 31)) {
        if (next_group_ > product_.shape.batch) return {};
        read_groups();
      }
      const int lane = __ffs(static_cast<int>(__ballot_sync(~0U, item < item_end_))) - 1;
      const int group = next_group_ - 32 + lane;
      const int begin = __shfl_sync(~0U, begin_, lane);
      const int size = __shfl_sync(~0U, end_, lane) - begin;
      const Job whole = grouping == Grouping::k ? Job{group, 0, m, 0, begin, size}
                                                : Job{group, begin, size, 0, 0, group < product_.shape.batch ? k : 0};
      return place(item + items_of(whole.tokens) - __shfl_sync(~0U, item_end_, lane), whole);
    }
  }

 private:
  DEVICE u32 column_tiles() const { return ceil_div<u32>(product_.c_columns(), tile_columns); }
  DEVICE u32 items_of(u32 tokens) const { return ceil_div<u32>(tokens, tile_tokens) * column_tiles(); }

  /// Gives each lane the next group. Whatever the ends hold, the groups lie in order within the operands.
  DEVICE void read_groups() {
    const int lane = lane_index();
    const int count = static_cast<int>(product_.shape.batch);
    const int limit = static_cast<int>(grouping == Grouping::k ? product_.shape.k : product_.shape.m);
    // Prefetches the groups' ends, so that each later batch of 32 does not wait for global memory.
    if (next_group_ == 0 && lane * 32 < count) prefetch_to_l1(product_.ends + i64{lane} * 32);
    const int group = next_group_ + lane;
    const int earlier_end = __shfl_sync(~0U, end_, 31);
    const u32 earlier_items = __shfl_sync(~0U, item_end_, 31);

    end_ = max(earlier_end, group < count ? min(product_.ends[group], limit) : limit);
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) end_ = max(end_, __shfl_up_sync(~0U, end_, distance));
    begin_ = __shfl_up_sync(~0U, end_, 1);
    if (lane == 0) begin_ = earlier_end;

    const int tokens_along_k = group < count ? static_cast<int>(product_.shape.m) : 0;
    item_end_ = items_of(grouping == Grouping::k ? tokens_along_k : end_ - begin_);
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const u32 before = __shfl_up_sync(~0U, item_end_, distance);
      if (lane >= distance) item_end_ += before;
    }
    item_end_ += earlier_items;
    next_group_ += 32;
  }

  /// The `nth` tile of a group's whole product.
  DEVICE Job place(u32 nth, Job job) const {
    if (job.tokens <= tile_tokens) {
      job.first_column = static_cast<int>(nth) * tile_columns;
      return job;
    }
    const u32 tiles = ceil_div<u32>(job.tokens, tile_tokens);
    const u32 first_tile = nth / column_tiles() / band_ * band_;
    const u32 breadth = min(band_, tiles - first_tile);
    const u32 in_band = nth - first_tile * column_tiles();
    const u32 column = in_band / breadth;
    const u32 tile = first_tile + in_band - column * breadth;

    // The first `longer` tiles take one step more than the others.
    const u32 steps = ceil_div<u32>(job.tokens, token_step);
    const u32 share = token_step == tile_tokens ? 1 : steps / tiles;
    const u32 longer = steps - share * tiles;
    const int skipped = static_cast<int>(tile * share + min(tile, longer)) * token_step;
    job.first_token += skipped;
    job.tokens = min(job.tokens - skipped, static_cast<int>(share + u32{tile < longer}) * token_step);
    job.first_column = static_cast<int>(column) * tile_columns;
    return job;
  }

  const Product& product_;
  u32 band_;
  int next_group_ = 0;
  // Each lane holds one group: its range of rows or of K, and the end of its work items.
  int begin_ = 0;
  int end_ = 0;
  u32 item_end_ = 0;
};
