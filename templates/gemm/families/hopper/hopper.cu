// Persistent, warp-specialised GEMM on Hopper's tensor cores.
#include "gemm/device/hopper/line_scales.cuh"
#include "gemm/device/hopper/mainloop.cuh"
#include "gemm/device/hopper/merge.cuh"
#include "gemm/device/hopper/store.cuh"
#include "gemm/device/segments.cuh"
#include "ptx/dependent_launch.cuh"

DEFINE_WGMMA(TILE_N);

constexpr bool ping_pong = PING_PONG;
constexpr bool merges_in_ring = MERGES_IN_RING;
constexpr Store store_kind = Store::STORE;
using Cluster = ClusterShape<CLUSTER_M, CLUSTER_N, CLUSTER_K, Multicast::MULTICAST>;
using Tile = BlockTile<TILE_M, TILE_N, TILE_K, Cluster, ping_pong ? 1 : CONSUMERS, A_ALIGNMENT>;
using Ring = StageRing<Tile, STAGES>;
using Merge = ClusterMerge<Tile, merges_in_ring>;
using Output = TileStore<Tile, store_kind, BOX_COLUMNS, BOX_WARPS, BOX_BUFFERS, HELD_BOXES>;

/// The consumers come first in the block. The producer is one warp, or a warpgroup if it copies A or the consumers
/// need its registers.
constexpr int producer_warp = CONSUMERS * 4;
constexpr int threads = THREADS;
constexpr bool moves_registers = CONSUMER_REGISTERS > 0;

struct Shared {
#if MERGES_IN_RING
  union {
    Ring::Stage ring[Ring::stages];
    Merge::Buffer peer_sums;
  };
#else
  Ring::Stage ring[Ring::stages];
#endif
#if BOX_COLUMNS > 0
  Output::Boxes boxes[producer_warp / BOX_WARPS];
#endif
#if CLUSTER_K > 1 && !MERGES_IN_RING
  Merge::Buffer peer_sums;
#endif
  Barrier sums_arrived;
  Ring::Barriers barriers;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

struct Overlap {
  alignas(8) int prefetch_k;
  alignas(8) bool staggers;
};

/// A barrier takes about 14 ns to set up, and the first load waits for all of them. So four
/// warps share them, while the producer finds its first tile.
DEVICE void set_up_barriers(Shared& shared, int warp) {
  if (warp < 4 && elect_one()) {
    shared.barriers.init(warp, 4);
    if (warp == 3) Merge::init(shared);
    fence_barrier_init();
  }
  __syncwarp();
  if (!merges_in_ring) Cluster::arrive();
}

/// A cluster that divides K needs the other blocks' barriers only when it merges.
DEVICE void wait_to_start() {
  named_sync_unaligned<threads, NamedBarrier::start>();
  if (Ring::sharers > 1) Cluster::wait();
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    gemm_hopper(const __grid_constant__ Tile::A::Argument a_whole, const __grid_constant__ TensorMap b_whole,
                const __grid_constant__ TensorMap c, const Schedule schedule, const Shape shape,
                const Epilogue epilogue, const Overlap overlap, const SplitGuard guard, const LineScales a_scales,
                const LineScales b_scales, const __grid_constant__ TensorMap c_last_box,
                const __grid_constant__ TensorMap a_edge, const __grid_constant__ TensorMap b_edge) {
  extern __shared__ Shared memory[];
  Shared& shared = memory[0];
  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  const auto a = Tile::A::source(a_whole, a_edge);
  const auto b = Tile::B::source(b_whole, b_edge);

  if (warp == 2 && elect_one()) {
    Tile::A::prefetch_maps(a, static_cast<int>(shape.m));
    Tile::B::prefetch_maps(b, static_cast<int>(shape.n));
    if (store_kind == Store::tma && Tile::n >= BOX_COLUMNS) prefetch_tensor_map(c);
    if (store_kind == Store::tma && Tile::n % larger(BOX_COLUMNS, 1) != 0) prefetch_tensor_map(c_last_box);
  }
  if constexpr (is_split) {
    wait_for_earlier_kernels();
    let_next_kernel_start();
    if (guard.method(shape.k) != split_method) return;
  }
  set_up_barriers(shared, warp);

  if (warp >= producer_warp) {
    if constexpr (moves_registers) release_registers<PRODUCER_REGISTERS>();
    if (Tile::shifts_a || warp == producer_warp) {
      Producer<Ring> producer(shared, a, b);
      bool has_started = false;
      Tile::each_work(schedule, shape, schedule.items(), [&](const Work& work) {
        producer.load(work, shape, [&] {
          if (has_started) return;
          wait_to_start();
          wait_for_earlier_kernels();
          has_started = true;
        });
        return true;
      });
      producer.drain();
    } else {
      wait_to_start();
    }
    if (merges_in_ring) Cluster::arrive();
    // A warp that exits between its arrival and the barrier's end makes the cluster hang.
    if (Cluster::k > 1) Cluster::wait();
    return;
  }

  wait_to_start();
  if (!is_split && overlap.prefetch_k > 0 && (Tile::shifts_a || (warp == 0 && elect_one()))) {
    Tile::each_work(schedule, shape, 0, [&](const Work& work) {
      Producer<Ring>(shared, a, b).prefetch(work, overlap.prefetch_k, schedule, shape);
      return false;
    });
  }
  wait_for_earlier_kernels();
  let_next_kernel_start();
  if constexpr (moves_registers) claim_registers<CONSUMER_REGISTERS>();

  const Turns turns = ping_pong ? Turns::ping_pong : overlap.staggers ? Turns::staggered : Turns::none;
  Consumer<Ring> consumer(shared, warp / 4, turns);
  Output output(shared, {c, c_last_box}, epilogue, shape, warp);
  const int warp_in_tile = warp % Tile::consumer_warps;
  int turn = 0;
  Tile::each_work(schedule, shape, schedule.items(), [&](const Work& work) {
    if (ping_pong && turn++ % 2 != warp / 4) {
      consumer.skip(work.depth);
      return true;
    }
    output.fetch_bias(work);
    auto sums = sum_by_segments<Tile::Sums, false>(work, schedule, [&](const Work& segment) {
      return consumer.multiply(segment.depth, [&](int step) {
        if (step % 2 == 1) output.send_held();
      });
    });
    if (!Merge::merge(shared, sums, warp_in_tile)) return true;
    if constexpr (has_scaled_terms)
      unscale<Tile>(sums, a_scales, b_scales, Tile::strip(work.tile, warp_in_tile, 0), shape);
    output.store(work, schedule, sums);
    return true;
  });
  output.drain();
}
