// The ring of pipeline stages in shared memory, and the producer that fills it by TMA.
#pragma once

#include "gemm/device/hopper/tiling.cuh"
#include "gemm/device/prefetch.cuh"

/// The producer's or a consumer's position in the ring, which carries over from tile to tile.
/// The kernel's shared memory needs the members `Stage ring[stages]` and `Barriers barriers`.
template <class BlockTile, int stage_count>
struct StageRing {
  using Tile = BlockTile;
  using Cluster = typename Tile::Cluster;
  static constexpr int stages = stage_count;
  static constexpr u32 sharers = Cluster::m * Cluster::n;

  struct Stage {
    typename Tile::A a[terms];
    typename Tile::B b[terms];
  };

  struct Barriers {
    Barrier full[stages];   // The stage's bytes have arrived.
    Barrier empty[stages];  // The stage is free in every block where this block's producer fills it.

    /// Sets up one of `parts` parts of the barriers.
    DEVICE void init(int part = 0, int parts = 1) {
#pragma unroll
      for (int first = 0; first < stages; first += parts) {
        const int stage = first + part;
        if (stage >= stages) break;
        full[stage].init(Tile::shifts_a ? 1 + 128 : 1);
        int arrivals = Tile::shifts_a ? 32 : 0;
#pragma unroll
        for (u32 block = 0; block < sharers; ++block) arrivals += int{fills(blockIdx.x % sharers, block, stage)};
        empty[stage].init(Tile::consumer_warps * arrivals);
      }
    }
  };

  Stage (&memory)[stages];
  Barriers& barriers;
  int index = 0;
  u32 parity = 0;

  template <class Shared>
  DEVICE explicit StageRing(Shared& shared) : memory(shared.ring), barriers(shared.barriers) {}

  /// Whether the block of rank `producer` loads any part of a stage of the block of rank `block`.
  static DEVICE bool fills(u32 producer, u32 block, u32 stage) {
    const u32 m = producer % Cluster::m;
    const u32 n = producer / Cluster::m;
    return producer == block || (m == block % Cluster::m && n < Cluster::n && Tile::A::is_loaded_by(n, stage)) ||
           (n == block / Cluster::m && Tile::B::is_loaded_by(m, stage));
  }

  DEVICE Stage& stage() const { return memory[index]; }
  DEVICE void wait_full() { barriers.full[index].wait(parity); }
  DEVICE void wait_empty() { barriers.empty[index].wait(parity ^ 1); }

  /// wgmma_wait covers only the calling warp, so every warp arrives on the empty barrier of each of the stage's
  /// producers.
  DEVICE void release(int stage) {
    const u32 lane = lane_index();
    // racecheck orders a lane's reads before the next cp.async only by that lane's own arrival.
    if constexpr (Tile::shifts_a) barriers.empty[stage].arrive();
    if constexpr (sharers == 1) {
      if (lane == 0) barriers.empty[stage].arrive();
    } else if (fills(lane, blockIdx.x % Cluster::size, stage)) {
      barriers.empty[stage].arrive_in_block(lane);
    }
  }

  DEVICE void advance() {
    if (++index == stages) {
      index = 0;
      parity ^= 1;
    }
  }

  DEVICE void skip(u32 steps) {
    parity ^= (index + steps) / stages % 2;
    index = static_cast<int>((index + steps) % stages);
  }
};

/// A whole warp runs the producer, or a warpgroup if A is shifted.
template <class Ring>
struct Producer {
  using Tile = typename Ring::Tile;
  using Cluster = typename Tile::Cluster;

  typename Tile::A::Source a;
  OperandMaps b;
  Ring ring;

  template <class Shared>
  DEVICE Producer(Shared& shared, const typename Tile::A::Source& source_a, OperandMaps maps_b)
      : a(source_a), b(maps_b), ring(shared) {}

  /// Prefetches the first `depth` of K to L2 while the previous kernel ends. One thread calls this, or every consumer
  /// thread if A is shifted.
  DEVICE void prefetch(const Work& work, int depth, const Schedule& schedule, const Shape& shape) const {
    const Place<int> tile = Tile::origin(work);
    if constexpr (Tile::shifts_a) {
      prefetch_input<Tile::m>(a, tile.batch, tile.row, shape.m, work.first_k, min(work.depth, depth),
                              Tile::consumer_warps * 32);
    } else {
      // Clusters that need the same bytes take turns.
      const auto rank = Cluster::rank();
      const auto of_a = Tile::A::loads(a, tile.row, static_cast<int>(shape.m), rank.n);
      const auto of_b = Tile::B::loads(b, tile.column, static_cast<int>(shape.n), rank.m);
      const u32 steps = ceil_div(min(work.depth, depth), Tile::k);
      u32 a_step = work.tile.column / Tile::cluster_columns;
      u32 b_step = work.tile.row / Tile::cluster_rows;
#pragma unroll 1
      while (min(a_step, b_step) < steps) {
        if (a_step <= b_step) {
          Tile::A::prefetch(of_a, work.first_k + static_cast<int>(a_step) * Tile::k, tile.batch, rank.n,
                            a_step / schedule.tiles_n);
          a_step += schedule.tiles_n;
        } else {
          Tile::B::prefetch(of_b, work.first_k + static_cast<int>(b_step) * Tile::k, tile.batch, rank.m,
                            b_step / schedule.tiles_m);
          b_step += schedule.tiles_m;
        }
      }
    }
  }

  /// Loads one tile's range of K. `before_loading` may wait, for instance for the previous kernel. The coordinates are
  /// computed before it is called, so that the first load can follow at once.
  template <class Hook>
  DEVICE void load(const Work& work, const Shape& shape, Hook before_loading) {
    const auto rank = Cluster::rank();
    const Place<int> tile = Tile::origin(work);
    const auto same_rows = static_cast<u16>(((1U << Ring::sharers) - 1) / ((1U << Cluster::m) - 1) << rank.m);
    const auto same_columns = static_cast<u16>(((1U << Cluster::m) - 1) << rank.n * Cluster::m);
    const auto of_a = Tile::A::loads(a, tile.row, static_cast<int>(shape.m), rank.n);
    const auto of_b = Tile::B::loads(b, tile.column, static_cast<int>(shape.n), rank.m);
    const int tma_bytes = terms * (of_a.tile_bytes + of_b.tile_bytes);
    if constexpr (!Tile::shifts_a) compute_now(of_a.mn, of_a.panel_count);
    compute_now(of_b.mn, tma_bytes);
    before_loading();

#pragma unroll 1
    for (int k = work.first_k; k < work.first_k + work.depth; k += Tile::k, ring.advance()) {
      auto& stage = ring.stage();
      Barrier& full = ring.barriers.full[ring.index];
      ring.wait_empty();
      if ((!Tile::shifts_a || threadIdx.x % 128 < 32) && elect_one()) {
        full.arrive_expecting(tma_bytes);
#pragma unroll
        for (int term = 0; term < terms; ++term) {
          if constexpr (!Tile::shifts_a)
            stage.a[term].load(of_a, k, tile.batch * a_batch_step + term, rank.n, ring.index, same_rows, full);
          stage.b[term].load(of_b, k, tile.batch * b_batch_step + term, rank.m, ring.index, same_columns, full);
        }
      }
      if constexpr (Tile::shifts_a) {
        stage.a[0].load(a, tile.batch, tile.row, k, static_cast<int>(shape.m), static_cast<int>(shape.k));
        full.expect_copies();
        full.arrive();
      }
      __syncwarp();  // A lane that fell a lap behind would wait for the wrong phase.
    }
  }

  /// Waits for the last releases from other blocks, since a release that finds its block gone faults.
  DEVICE void drain() {
    if constexpr (Tile::shifts_a) {
      cp_async_commit();
      cp_async_wait<0>();
    }
    if constexpr (Ring::sharers > 1) {
#pragma unroll 1
      for (int i = 0; i < Ring::stages; ++i, ring.advance()) ring.wait_empty();
    }
  }
};
