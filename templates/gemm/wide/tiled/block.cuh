// What a block of either family does: find its work, multiply, add up the sums of slices and cluster, and store them.
#pragma once

#include "gemm/device/segments.cuh"
#include "gemm/wide/device/epilogue.cuh"
#include "gemm/wide/tiled/ring.cuh"
#include "ptx/cluster.cuh"
#include "ptx/dependent_launch.cuh"

namespace wide {

union Shared {
  Stage ring[stages];
  SumTile sums;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

/// This block's part of the cluster's work. It may be empty.
DEVICE Work own_part(Work work, const LaunchedCluster& cluster) {
  if (cluster.blocks == 1) return work;
  const int most = static_cast<int>(ceil_div<u32>(work.depth, cluster.blocks * tile_k)) * tile_k;
  const int skipped = min(static_cast<int>(cluster.rank) * most, work.depth);
  work.first_k += skipped;
  work.depth = min(most, work.depth - skipped);
  return work;
}

/// A few elements of the tile, whose loads are in flight together. Adjacent threads have adjacent elements.
struct Elements {
  static constexpr int count = smaller(ceil_div(tile_m * tile_n, threads), sizeof(Sum) == 16 ? 4 : 8);

  int rows[count];
  int columns[count];
  bool inside[count];
  Sum totals[count] = {};

  DEVICE Elements(u32 first, u32 step, int height, int width) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      rows[i] = static_cast<int>((first + i * step) / tile_n);
      columns[i] = static_cast<int>((first + i * step) % tile_n);
      inside[i] = rows[i] < height && columns[i] < width;
    }
  }

  DEVICE void add(const SumTile& sums) {
#pragma unroll
    for (int slice = 0; slice < warps_k; ++slice) {
#pragma unroll
      for (int i = 0; i < count; ++i) totals[i] = totals[i] + (inside[i] ? sums.at[slice][rows[i]][columns[i]] : Sum{});
    }
  }
};

/// The blocks of the cluster share the tile's elements. Each adds the sums in the order of ranks and slices, and sends
/// them through the epilogue to C, or to a slot of partial sums.
DEVICE void finish(const SumTile& sums, const Work& work, const Shape& shape, const Epilogue& epilogue,
                   const Schedule& schedule, const LaunchedCluster& cluster, bool conjugates) {
  const int height = min(tile_m, static_cast<int>(shape.m) - work.tile.row);
  const int width = min(tile_n, static_cast<int>(shape.n) - work.tile.column);
  const u32 step = cluster.blocks * threads;
  const EpilogueOp op(epilogue);
  Out* const corner = epilogue.at(work.tile);
  Sum* const slot = reinterpret_cast<Sum*>(schedule.partials) + i64{work.slot} * (tile_m * tile_n);
#pragma unroll 1
  for (u32 first = cluster.rank * threads + threadIdx.x; first < height * tile_n; first += Elements::count * step) {
    Elements some(first, step, height, width);
    Out old[Elements::count] = {};
#pragma unroll
    for (int i = 0; READS_C && i < Elements::count; ++i) {
      if (some.inside[i] && !work.is_partial()) old[i] = corner[epilogue.offset(some.rows[i], some.columns[i])];
    }
    if (cluster.blocks == 1) {
      some.add(sums);
    } else {
#pragma unroll 2
      for (u32 rank = 0; rank < cluster.blocks; ++rank) some.add(cluster.in_block(sums, rank));
    }
#pragma unroll
    for (Sum& total : some.totals) total = conjugated_if(conjugates, total);

    if (work.is_partial()) {
#pragma unroll
      for (int i = 0; i < Elements::count; ++i) {
        if (some.inside[i]) slot[first + i * step] = some.totals[i];
      }
    } else {
#pragma unroll
      for (int i = 0; i < Elements::count; ++i) {
        const int row = some.rows[i];
        const int column = some.columns[i];
        if (some.inside[i]) {
          corner[epilogue.offset(row, column)] =
              op.result(work.tile.row + row, work.tile.column + column, some.totals[i], old[i]);
        }
      }
    }
  }
}

/// Has L2 fetch the tile of C while the block multiplies.
DEVICE void prefetch_c(Place<int> tile, const Shape& shape, const Epilogue& epilogue) {
  constexpr int per_request = 128 / sizeof(Out);
  constexpr int per_row = ceil_div(tile_n, per_request);
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < tile_m * per_row; i += threads) {
    const Place<int> place{tile.batch, tile.row + i / per_row, tile.column + i % per_row * per_request};
    if (shape.contains(place)) prefetch_to_l2(epilogue.at(place));
  }
}

/// If there is a flag `only_if`, the block does nothing while that is 0.
template <class Fragments, class Sums, int unrolled_k>
DEVICE void run_block(const Shape& shape, const InputA& a, const InputB& b, const Epilogue& epilogue,
                      const Schedule& schedule, Conjugates conjugates, const u32* only_if) {
  extern __shared__ Shared memory[];
  Shared& shared = memory[0];
  const LaunchedCluster cluster;
  wait_for_earlier_kernels();
  if (only_if != nullptr && *only_if == 0) return;

#pragma unroll 1
  for (u32 item = cluster.index; item < schedule.items(); item += cluster.count) {
    schedule.each_work<tile_m, tile_n, tile_k>(item, shape, [&](const Work& work) {
      if (READS_C && !work.is_partial() && cluster.rank == 0) prefetch_c(work.tile, shape, epilogue);
      // conj(A) B is conj(A conj(B)), so only B is ever conjugated in the main loop.
      const Sums sums = sum_by_segments<Sums, true>(own_part(work, cluster), schedule, [&](const Work& segment) {
        return multiply<Fragments, Sums, unrolled_k>(shared.ring, a, b, segment, shape,
                                                     conjugates.a() != conjugates.b());
      });
      let_next_kernel_start();
      __syncthreads();  // The sums take the ring's place.
      sums.write(shared.sums.at[warp_slice()]);
      cluster.sync();
      finish(shared.sums, work, shape, epilogue, schedule, cluster, conjugates.a());
      cluster.sync_readers();
      return true;
    });
  }
}

}  // namespace wide
