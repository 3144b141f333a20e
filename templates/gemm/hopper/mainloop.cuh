// The two ends of the ring: a producer that fills it by TMA, and consumers that multiply from it by wgmma.
#pragma once

#include "gemm/device/schedule.cuh"
#include "gemm/hopper/tiling.cuh"
#include "ptx/dependent_launch.cuh"

/// Run by one thread.
class Producer {
 public:
  DEVICE Producer(Shared& shared, const TensorMap& a, const TensorMap& b) : shared_(shared), a_(a), b_(b) {}

  /// Asks L2 for the start of a tile's K while the kernel before ends. Clusters that need the same bytes take turns.
  DEVICE void prefetch(Place<int> tile, int depth, const Schedule& schedule) const {
    const ClusterSeat seat = cluster_seat();
    const u32 steps = min(depth, 256) / tile_k;
#pragma unroll 1
    for (u32 step = tile.column / (tile_n * cluster_n); step < steps; step += schedule.tiles_n) {
      TileA::prefetch<cluster_n>(a_, tile.row, static_cast<int>(step) * tile_k, tile.batch, seat.n);
    }
#pragma unroll 1
    for (u32 step = tile.row / (tile_m * cluster_m); step < steps; step += schedule.tiles_m) {
      TileB::prefetch<cluster_m>(b_, tile.column, static_cast<int>(step) * tile_k, tile.batch, seat.m);
    }
  }

  DEVICE void fetch(Place<int> tile, int depth) {
    const ClusterSeat seat = cluster_seat();
    const auto same_rows = static_cast<u16>((1U | 1U << cluster_m) << seat.m);
    const auto same_columns = static_cast<u16>(3U << seat.n * cluster_m);
    static_assert(cluster_m <= 2 && cluster_n <= 2, "the masks name two blocks each");

#pragma unroll 1
    for (int k = 0; k < depth; k += tile_k, cursor_.advance()) {
      Stage& stage = shared_.ring[cursor_.stage];
      Barrier& full = shared_.full[cursor_.stage];
      shared_.empty[cursor_.stage].wait(cursor_.parity ^ 1);
      full.arrive_expecting(sizeof(Stage));
      if (k == 0) wait_for_earlier_kernels();
#pragma unroll
      for (int term = 0; term < terms; ++term) {
        const int matrix = tile.batch * terms + term;
        stage.a[term].load<cluster_n>(a_, tile.row, k, matrix, seat.n, same_rows, full);
        stage.b[term].load<cluster_m>(b_, tile.column, k, matrix, seat.m, same_columns, full);
      }
    }
  }

 private:
  Shared& shared_;
  const TensorMap& a_;
  const TensorMap& b_;
  Cursor cursor_;
};

struct Sums {
  float slab[slabs][tile_n / 2];
};

/// Run by a warpgroup.
class Consumer {
 public:
  DEVICE Consumer(Shared& shared, int warpgroup, int lag)
      : shared_(shared), first_row_(warpgroup * slabs * 64), lag_(lag) {}

  DEVICE void multiply(Sums& sums, int depth) {
    if constexpr (is_split) {
      multiply_terms(sums, depth);
    } else {
      multiply_plain(sums, depth);
    }
  }

 private:
  // One stage's products stay in flight while the next stage's are issued. The second consumer leaves its last `lag_`
  // stages until the first has issued all of its own, so the tensor cores have work while the first stores.
  DEVICE void multiply_plain(Sums& sums, int depth) {
    const int yield_at = first_row_ > 0 && lag_ > 0 ? ((depth - 1) / tile_k + 1 - lag_) * tile_k : -1;
    int previous = 0;
#pragma unroll 1
    for (int k = 0; k < depth; k += tile_k, cursor_.advance()) {
      if constexpr (consumers == 2) numbered_sync_if<1, 256>(k == yield_at);
      acquire();
      issue(sums, 0, 0, k > 0);
      wgmma_commit();
      wgmma_wait<1>();
      if (k > 0) release(previous);
      previous = cursor_.stage;
    }
    if constexpr (consumers == 2) numbered_arrive_if<1, 256>(first_row_ == 0 && lag_ > 0);
    settle(sums);
    release(previous);
  }

  // Tensor cores truncate as they add. So the six products that matter go from the smallest to the largest, and after
  // each stage the partial sums move into sums that round to nearest. The other consumer computes meanwhile.
  DEVICE void multiply_terms(Sums& sums, int depth) {
    sums = {};
#pragma unroll 1
    for (int k = 0; k < depth; k += tile_k, cursor_.advance()) {
      Sums partial;
      acquire();
      issue(partial, 2, 0, false);
      issue(partial, 0, 2, true);
      issue(partial, 1, 1, true);
      issue(partial, 1, 0, true);
      issue(partial, 0, 1, true);
      issue(partial, 0, 0, true);
      wgmma_commit();
      settle(partial);
      release(cursor_.stage);
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab) {
#pragma unroll
        for (int i = 0; i < tile_n / 2; ++i) sums.slab[slab][i] += partial.slab[slab][i];
      }
    }
  }

  DEVICE void acquire() {
    shared_.full[cursor_.stage].wait(cursor_.parity);
    wgmma_fence();
  }

  DEVICE void issue(Sums& sums, int a_term, int b_term, bool add) const {
    const Stage& stage = shared_.ring[cursor_.stage];
    const u64 a = advanced(stage.a[0].descriptor(), TileA::offset(first_row_, 0));
    const u64 b = stage.b[0].descriptor();
#pragma unroll
    for (int k = 0; k < tile_k; k += 16) {
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab) {
        wgmma<Term, !a_k_major, !b_k_major>(sums.slab[slab],
                                            advanced(a, a_term * sizeof(TileA) + TileA::offset(slab * 64, k)),
                                            advanced(b, b_term * sizeof(TileB) + TileB::offset(0, k)), add || k > 0);
      }
    }
  }

  static DEVICE void settle(Sums& sums) {
    wgmma_wait<0>();
#pragma unroll
    for (auto& slab : sums.slab) pin(slab);
  }

  // Each warp waits for its own quarter of a product only, so each gives its own word.
  // Every producer of the cluster hears it, as any of them may write to this block's stage.
  DEVICE void release(int stage) {
    const u32 lane = threadIdx.x % 32;
    if constexpr (cluster_size == 1) {
      if (lane == 0) shared_.empty[stage].arrive();
    } else {
      if (lane < cluster_size) shared_.empty[stage].arrive_in_block(lane);
    }
  }

  Shared& shared_;
  int first_row_;
  int lag_;
  Cursor cursor_;
};
