// One exact product of signed bytes for each plane, reduced by the plane's modulus. The blocks are persistent and
// warp-specialised, and the schedule's batches are the planes.
#include "gemm/device/hopper/ring.cuh"
#include "gemm/wide/split/int8/planes.cuh"
#include "ptx/dependent_launch.cuh"
#include "ptx/wgmma_int8.cuh"

DEFINE_WGMMA_INT8(TILE_N);

using Cluster = ClusterShape<CLUSTER_M, CLUSTER_N>;
using Tile = BlockTile<TILE_M, TILE_N, step_k, Cluster>;
using Ring = StageRing<Tile, STAGES>;
using Slab = int[Tile::n / 2];

constexpr int threads = (Tile::consumers + 1) * 128;

struct Shared {
  Ring::Stage ring[Ring::stages];
  Ring::Barriers barriers;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

struct Products {
  uint4* planes;
  i64 adds;  // The planes hold the residues of an earlier range of K.
};

/// The planes have room for whole tiles. The lines past an input's end hold anything, since their results are not used.
DEVICE void load_tile(Ring& ring, const TensorMap& a, const TensorMap& b, const Work& work) {
  const auto rank = Cluster::rank();
  const Place<int> tile = Tile::origin(work);
  const auto same_rows = static_cast<u16>(((1U << Ring::sharers) - 1) / ((1U << Cluster::m) - 1) << rank.m);
  const auto same_columns = static_cast<u16>(((1U << Cluster::m) - 1) << rank.n * Cluster::m);
  const Tile::A::Loads of_a{&a, tile.row + rank.n * Tile::A::box_rows, rank.n * Tile::A::box_rows};
  const Tile::B::Loads of_b{&b, tile.column + rank.m * Tile::B::box_rows, rank.m * Tile::B::box_rows};
  const int steps = work.depth / step_k;
#pragma unroll 1
  for (int step = tile.batch * steps; step < (tile.batch + 1) * steps; ++step, ring.advance()) {
    Barrier& full = ring.barriers.full[ring.index];
    ring.wait_empty();
    if (elect_one()) {
      full.arrive_expecting(sizeof(Ring::Stage));
      ring.stage().a[0].load(of_a, 0, step, rank.n, 0, same_rows, full);
      ring.stage().b[0].load(of_b, 0, step, rank.m, 0, same_columns, full);
    }
    __syncwarp();  // A lane that fell a lap behind would wait for the wrong phase.
  }
}

/// One wgmma group stays in flight while the next is issued.
DEVICE void multiply_tile(Ring& ring, Slab (&sums)[Tile::slabs], int warpgroup, int steps) {
  int previous = 0;
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_full();
    const u64 a = advanced(ring.stage().a[0].descriptor(), Tile::A::offset(warpgroup * Tile::slabs * 64, 0));
    const u64 b = ring.stage().b[0].descriptor();
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < step_k; k += product_k) {
#pragma unroll
      for (int slab = 0; slab < Tile::slabs; ++slab) {
        WgmmaInt8<Tile::n>::start(sums[slab], advanced(a, Tile::A::offset(slab * 64, k)),
                                  advanced(b, Tile::B::offset(0, k)), step > 0 || k > 0);
      }
    }
    wgmma_commit();
    wgmma_wait<1>();
    if (step > 0) ring.release(previous);
    previous = ring.index;
  }
  wgmma_wait<0>();
#pragma unroll
  for (Slab& slab : sums) fence_operand(slab);
  ring.release(previous);
}

DEVICE void store_strip(const Slab& sums, Place<int> strip, const Shape& shape, const Modulus& modulus,
                        const Products& products) {
  const int strips = ceil_div(static_cast<int>(shape.m), strip_rows);
  const int groups = ceil_div(static_cast<int>(shape.n), group_columns);
  auto* target = reinterpret_cast<Vector<u32, 4>*>(products.planes) + lane_index() +
                 ((i64{strip.batch} * strips + strip.row / strip_rows) * groups + strip.column / group_columns) * 32;
#pragma unroll
  for (int group = 0; group < Tile::n / group_columns; ++group, strip.column += group_columns, target += 32) {
    if (!shape.contains(strip)) break;
    Vector<u32, 4> words = products.adds != 0 ? *target : Vector<u32, 4>{};
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      u32 residues[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        residues[i] = modulus.of_sum(sums[group * 16 + word * 4 + i], words.at[word] >> 8 * i & 255U);
      words.at[word] = low_bytes(residues);
    }
    *target = words;
  }
}

/// `shape.k` is a multiple of `step_k`.
extern "C" __global__ void __launch_bounds__(threads, 1)
    int8_multiply(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, const Schedule schedule,
                  const Shape shape, const Products products, const __grid_constant__ Moduli table, Refusal refusal) {
  extern __shared__ Shared memory[];
  // The shuffle tells the compiler that the value is the same across the warp.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  wait_for_earlier_kernels();
  let_next_kernel_start();
  if (refusal.is_set()) return;
  if (threadIdx.x == 0) {
    memory[0].barriers.init();
    fence_barrier_init();
  }
  __syncthreads();
  Cluster::arrive();
  Cluster::wait();

  Ring ring(memory[0]);
  if (warp >= Tile::consumer_warps) {
    release_registers<40>();
    if (warp != Tile::consumer_warps) return;
    Tile::each_work(schedule, shape, schedule.items(), [&](const Work& work) {
      load_tile(ring, a, b, work);
      return true;
    });
    // A release from another block that finds this block gone faults.
#pragma unroll 1
    for (int i = 0; Ring::sharers > 1 && i < Ring::stages; ++i, ring.advance()) ring.wait_empty();
  } else {
    claim_registers<232>();
    Tile::each_work(schedule, shape, schedule.items(), [&](const Work& work) {
      // Before NVRTC 12.9 every wgmma is serialised unless the sums start with a value.
      Slab sums[Tile::slabs] = {};
#pragma unroll
      for (Slab& slab : sums) fence_operand(slab);
      multiply_tile(ring, sums, warp / 4, work.depth / step_k);
#pragma unroll
      for (int slab = 0; slab < Tile::slabs; ++slab)
        store_strip(sums[slab], Tile::strip(work.tile, warp, slab), shape, table.at[work.tile.batch / parts], products);
      return true;
    });
  }
}
