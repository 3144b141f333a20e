// What a block of either family does: find its work, multiply, add up the sums of slices and cluster, and store them.
#pragma once

#include "gemm/device/segments.cuh"
#include "gemm/wide/tiled/output.cuh"
#include "gemm/wide/tiled/ring.cuh"
#include "ptx/dependent_launch.cuh"

namespace wide {

/// Without the shuffle, the assembler would derive the address anew in the main loop, from a slow special register.
DEVICE Shared& shared_memory() {
  extern __shared__ Shared memory[];
  return *static_cast<Shared*>(__cvta_shared_to_generic(__shfl_sync(~0U, shared_address(memory), 0)));
}

/// This block's part of the cluster's work. It may be empty.
DEVICE Work own_part(Work work, const LaunchedCluster& cluster) {
  if (cluster.blocks == 1) return work;
  const int most = static_cast<int>(ceil_div<u32>(work.depth, cluster.blocks * tile_k)) * tile_k;
  const int skipped = min(static_cast<int>(cluster.rank) * most, work.depth);
  work.first_k += skipped;
  work.depth = min(most, work.depth - skipped);
  return work;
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
template <class Fragments, class Sums>
DEVICE void run_block(const Loader::SourceA& a, const Loader::SourceB& b, const Shape& shape, const Epilogue& epilogue,
                      const Schedule& schedule, Conjugates conjugates, const u32* only_if) {
  if (only_if != nullptr) {
    wait_for_earlier_kernels();
    if (__syncthreads_and(*only_if == 0) != 0) return;
  }
  Shared& shared = shared_memory();
  const LaunchedCluster cluster;
  Loader loader(a, b, shared);

#pragma unroll 1
  for (u32 item = cluster.index; item < schedule.items(); item += cluster.count) {
    schedule.each_work<tile_m, tile_n, tile_k>(item, shape, [&](const Work& work) {
      const Work part = own_part(work, cluster);
      compute_now(work.tile.row + work.tile.column, part.first_k + part.depth);
      wait_for_earlier_kernels();

      if (READS_C && !work.is_partial() && cluster.rank == 0) prefetch_c(work.tile, shape, epilogue);
      // conj(A) B is conj(A conj(B)), so only B is ever conjugated in the main loop.
      const Sums sums = sum_by_segments<Sums, true>(part, schedule, [&](const Work& segment) {
        return multiply<Fragments, Sums>(shared, loader, segment, shape, conjugates.a() != conjugates.b());
      });
      let_next_kernel_start();
      const Target target(work, shape, epilogue, schedule);
      if constexpr (STORES_DIRECTLY) {
        if (cluster.blocks == 1) {
          store_directly(sums, target, epilogue, conjugates.a());
          return true;
        }
      }
      __syncthreads();  // The sums take the ring's place.
      write_sums(sums, shared.sums);
      if constexpr (uses_tma) fence_for_tma();
      cluster.sync();
      store_from_shared(shared.sums, target, epilogue, cluster, conjugates.a());
      cluster.sync_readers();
      return true;
    });
  }
}

}  // namespace wide
