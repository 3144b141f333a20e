// Scaled, quantized, gated and grouped products on Hopper's tensor cores: persistent and warp-specialised.
#include "ptx/wgmma.cuh"

// A group's tile uses the narrowest of these widths that covers its tokens.
DEFINE_WIDTHS;

#include "gemm/linear/hopper/consumer.cuh"
#include "gemm/linear/hopper/items.cuh"
#include "gemm/linear/hopper/output.cuh"
#include "gemm/linear/hopper/scale_loader.cuh"
#include "ptx/dependent_launch.cuh"

using Merge = ClusterMerge<Tile, false>;
using Finder = JobFinder<Tile::tokens, TOKEN_STEP, Tile::columns * Tile::Cluster::n>;

/// After the consumers come the producer's warp and, with block scales, the scale loader's. If the consumers need more
/// registers, these are part of a whole extra warpgroup, which gives up its registers to them.
constexpr int threads = THREADS;
constexpr bool moves_registers = threads == (Tile::consumers + 1) * 128;

struct Options {
  alignas(8) int band;
  alignas(8) int token_box_bytes;
  u32* counter;  // A dynamic schedule's work counter, which starts at 0. Null for a static schedule.
};

/// The first load waits for all the barriers, so four warps share them.
DEVICE void set_up_barriers(Shared& shared, int warp) {
  if (warp < 4 && elect_one()) {
#pragma unroll
    for (int first = 0; first < stages; first += 4) {
      if (first + warp >= stages) break;
      shared.full[first + warp].init(has_block_scales ? 1 + arriving_lanes : 1);
      shared.empty[first + warp].init(Tile::consumer_warps * arriving_lanes * Tile::Cluster::n);
    }
    static_assert(queue_length == 4);
    shared.job_posted[warp].init(1);
    shared.job_taken[warp].init((Tile::consumer_warps + int{has_block_scales}) * 32);
    if (warp == 2 && Tile::Cluster::n > 1) shared.ticket_passed.init(1);
    if (warp == 3) Merge::init(shared);
    fence_barrier_init();
  }
  __syncwarp();
  Tile::Cluster::arrive();
}

/// A cluster that divides K needs the other blocks' barriers only when it merges.
DEVICE void wait_to_start() {
  named_sync_unaligned<threads, NamedBarrier::start>();
  if (Tile::Cluster::n > 1) Tile::Cluster::wait();
}

/// The first job is found while the barriers are set up. Only the groups' ends must wait for the earlier kernels.
DEVICE void produce(Producer producer, Finder finder, Items items) {
  if (grouping != Grouping::none) wait_for_earlier_kernels();
  Job job = Producer::own_part(finder.find(items.current()));
  compute_now(job.first_column, job.depth);
  wait_to_start();
  wait_for_earlier_kernels();
  while (true) {
    producer.post(job);
    if (job.tokens == 0) break;
    producer.load(job);
    if (Tile::Cluster::k > 1) break;
    items.advance();
    job = Producer::own_part(finder.find(items.current()));
  }
  items.drain();
  producer.drain();
}

DEVICE void load_scales(Shared& shared, const Product& product) {
  JobReader jobs(shared);
  ScaleLoader loader(shared, product);
  wait_for_earlier_kernels();
  do {
    const Job job = jobs.take();
    if (job.tokens == 0) break;
    loader.load(job);
  } while (Tile::Cluster::k == 1);
  ScaleLoader::drain();
}

DEVICE void consume(Shared& shared, const Product& product, const TensorMap& c, int warp) {
  JobReader jobs(shared);
  Consumer consumer(shared, warp);
  Output output(shared, product, c, warp);
  Tile::Sums sums = {};
  do {
    const Job job = jobs.take();
    if (job.tokens == 0) break;
    StripResults<swapped>::prefetch(product, job, Tile::columns, static_cast<int>(threadIdx.x), Tile::consumers * 128);
    consumer.multiply(job, sums, [&] { output.send_held(); });
    if (Merge::merge(shared, sums, warp)) output.store(job, sums);
    // Unless the warp is known to converge here, ptxas keeps wgmma's descriptors out of the uniform registers.
    __syncwarp();
  } while (Tile::Cluster::k == 1);
  output.finish();
}

extern "C" __global__ void __launch_bounds__(threads, BLOCKS_PER_SM)
    linear_hopper(const __grid_constant__ Product product, const Options options,
                  const __grid_constant__ TensorMap tokens, const __grid_constant__ TensorMap weights,
                  const __grid_constant__ TensorMap c) {
  extern __shared__ Shared memory[];
  Shared& shared = memory[0];
  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  if (warp == Tile::consumer_warps && elect_one()) {
    if (!is_quantized) prefetch_tensor_map(weights);
    prefetch_tensor_map(tokens);
    if (BOX_BUFFERS > 0) prefetch_tensor_map(c);
  }
  set_up_barriers(shared, warp);

  if (warp < Tile::consumer_warps) {
    wait_to_start();
    wait_for_earlier_kernels();
    let_next_kernel_start();
    if constexpr (moves_registers) claim_registers<232>();
    consume(shared, product, c, warp);
  } else {
    if constexpr (moves_registers) release_registers<40>();
    if (warp == Tile::consumer_warps) {
      produce({shared, product, tokens, weights, options.token_box_bytes}, {product, options.band},
              {shared, grouping == Grouping::none ? nullptr : options.counter});
    } else {
      wait_to_start();
      if (has_block_scales && warp == Tile::consumer_warps + 1) load_scales(shared, product);
    }
    // A warp that exits between its arrival and the barrier's end makes the cluster hang.
    if (Tile::Cluster::k > 1) Tile::Cluster::wait();
  }
}
