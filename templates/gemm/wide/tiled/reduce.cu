// Adds up the partial sums of the tiles whose K was divided, always in the same order, and applies the epilogue.
#include "gemm/device/schedule.cuh"
#include "gemm/wide/device/epilogue.cuh"
#include "ptx/dependent_launch.cuh"

namespace wide {

constexpr int threads = THREADS;
constexpr int ways = WAYS;  // Threads that share the slots of one element.
constexpr int run = RUN;    // A thread's elements, `lanes` apart.
constexpr int lanes = threads / ways;

struct Tiling {
  alignas(8) u32 height;
  alignas(8) u32 width;
  alignas(8) u32 blocks_per_tile;
};

extern "C" __global__ void __launch_bounds__(threads)
    gemm_wide_reduce(Shape shape, Epilogue epilogue, Schedule schedule, Tiling tiling) {
  __shared__ Sum by_way[ways][run][lanes];
  const u32 nth = blockIdx.x / tiling.blocks_per_tile;
  const u32 way = threadIdx.x / lanes;
  const u32 lane = threadIdx.x % lanes;
  const u32 first_element = blockIdx.x % tiling.blocks_per_tile * (lanes * run) + lane;
  const u32 tile_size = tiling.height * tiling.width;
  const Place<int> tile =
      schedule.place(schedule.whole + nth, static_cast<int>(tiling.height), static_cast<int>(tiling.width));
  Place<int> places[run];
  bool inside[run];
#pragma unroll
  for (int i = 0; i < run; ++i) {
    const u32 element = first_element + i * lanes;
    places[i] = {tile.batch, tile.row + static_cast<int>(element / tiling.width),
                 tile.column + static_cast<int>(element % tiling.width)};
    inside[i] = element < tile_size && shape.contains(places[i]);
  }
  const u32 first_slot = nth + schedule.share_of(nth * schedule.tile_steps);
  const u32 last_slot = nth + schedule.share_of((nth + 1) * schedule.tile_steps - 1);

  wait_for_earlier_kernels();
  let_next_kernel_start();

  Sum sums[run] = {};
  constexpr int in_flight = 4;
#pragma unroll 1
  for (u32 first = first_slot + way; first <= last_slot; first += in_flight * ways) {
    Sum terms[in_flight][run];
#pragma unroll
    for (int s = 0; s < in_flight; ++s) {
      const u32 slot = first + s * ways;
      const Sum* partial = reinterpret_cast<const Sum*>(schedule.partials) + i64{slot} * tile_size + first_element;
#pragma unroll
      for (int i = 0; i < run; ++i) terms[s][i] = slot <= last_slot && inside[i] ? partial[i64{i} * lanes] : Sum{};
    }
#pragma unroll
    for (int s = 0; s < in_flight * run; ++s) sums[s % run] = sums[s % run] + terms[s / run][s % run];
  }
  if constexpr (ways > 1) {
#pragma unroll
    for (int i = 0; i < run; ++i) by_way[way][i][lane] = sums[i];
    __syncthreads();
    if (way > 0) return;
#pragma unroll
    for (int s = run; s < ways * run; ++s) sums[s % run] = sums[s % run] + by_way[s / run][s % run][lane];
  }
  const EpilogueOp op(epilogue);
#pragma unroll
  for (int i = 0; i < run; ++i) {
    if (inside[i]) op.store<1>(places[i], sums + i);
  }
}

}  // namespace wide
