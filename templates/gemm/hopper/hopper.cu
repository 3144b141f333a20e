// Persistent GEMM on Hopper's tensor cores, for f16, bf16, and f32 that has been split into bf16 terms.
#include "gemm/device/schedule.cuh"
#include "gemm/hopper/store.cuh"
#include "gemm/stages/split_guard.cuh"

DEVICE Place<int> tile_at(const Schedule& schedule, u32 index) {
  const ClusterSeat seat = cluster_seat();
  const Place<int> corner = schedule.place(index, tile_m * cluster_m, tile_n * cluster_n);
  return {corner.batch, corner.row + seat.m * tile_m, corner.column + seat.n * tile_n};
}

/// Calls `visit` with each of this block's tiles. All blocks of a cluster get equally many, some perhaps outside C.
template <class Visit>
DEVICE void each_tile(const Schedule& schedule, Visit visit) {
  for (u32 index = blockIdx.x / cluster_size; index < schedule.count; index += gridDim.x / cluster_size) {
    visit(tile_at(schedule, index));
  }
}

DEVICE void sync_cluster() {
  if constexpr (cluster_size > 1) {
    cluster_arrive();
    cluster_wait();
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    gemm_hopper(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
                const __grid_constant__ TensorMap c, const Shape shape, const Epilogue epilogue,
                const Schedule schedule, const u64 lag, const SplitGuard guard) {
  extern __shared__ Shared memory[];
  Shared& shared = memory[0];
  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  const int depth = static_cast<int>(shape.k);

  if (warp == consumer_warps && elect_one()) {
    prefetch_tensor_map(a);
    prefetch_tensor_map(b);
    if (stores_by_tma) prefetch_tensor_map(c);
    for (int stage = 0; stage < stages; ++stage) {
      shared.full[stage].init(1);
      shared.empty[stage].init(consumer_warps * cluster_size);
    }
    fence_barrier_init();
  }
  if (!is_split && warp == 0 && elect_one()) {
    Producer(shared, a, b).prefetch(tile_at(schedule, blockIdx.x / cluster_size), depth, schedule);
  }
  __syncthreads();
  sync_cluster();
  // Without a guard to read, the producer waits only when it is ready to load.
  if (is_split || warp < consumer_warps) {
    wait_for_earlier_kernels();
    let_next_kernel_start();
  }
  if (is_split && !guard.inputs_are_safe(shape.k)) return;

  if (warp < consumer_warps) {
    Consumer consumer(shared, warp / 4, static_cast<int>(lag));
    Storer storer(shared, c, epilogue, shape, warp);
    each_tile(schedule, [&](Place<int> tile) {
      Sums sums;
      consumer.multiply(sums, depth);
      storer.store(tile, sums);
    });
    Storer::drain();
  } else if (elect_one()) {
    Producer producer(shared, a, b);
    each_tile(schedule, [&](Place<int> tile) { producer.fetch(tile, depth); });
  }
  __syncwarp();
  sync_cluster();  // No block may exit while another can still arrive at its barriers.
}
