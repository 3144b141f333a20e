// The ways from a block's sums to C, or to a slot of partial sums. A thread's `Sums` are `rows` by `runs` of `Run`s,
// which are adjacent elements of a row.
#pragma once

#include "gemm/device/schedule.cuh"
#include "gemm/wide/device/epilogue.cuh"
#include "gemm/wide/tiled/tiles.cuh"
#include "ptx/cluster.cuh"

namespace wide {

/// Where a work's results go. FP64 arithmetic waits its turn among the other blocks' tensor-core instructions, so none
/// is done for an epilogue that changes nothing.
struct Target {
  Place<int> tile;
  int height;
  int width;
  Out* corner;
  Sum* slot;
  bool is_partial;
  bool is_bare;  // The sums are the results.

  DEVICE Target(const Work& work, const Shape& shape, const Epilogue& epilogue, const Schedule& schedule)
      : tile(work.tile),
        height(min(tile_m, static_cast<int>(shape.m) - tile.row)),
        width(min(tile_n, static_cast<int>(shape.n) - tile.column)),
        corner(epilogue.at(tile)),
        slot(reinterpret_cast<Sum*>(schedule.partials) + i64{work.slot} * tile_m * tile_n),
        is_partial(work.is_partial()),
        is_bare(is_wide<Out> && (is_partial || changes_nothing(epilogue))) {}

 private:
  static DEVICE bool changes_nothing(const Epilogue& epilogue) {
    if (READS_C || bias_kind != Bias::none || activation != Activation::none) return false;
    return __double_as_longlong(epilogue.alpha) == __double_as_longlong(1.0) &&
           (!is_complex<Out> || __double_as_longlong(epilogue.alpha_imaginary) == 0);
  }
};

/// Stores sums straight from registers. The type must be wide, and each run of C aligned as one vector.
template <class Sums>
DEVICE void store_directly(const Sums& sums, const Target& target, const Epilogue& epilogue, bool conjugates) {
  using Run = typename Sums::Run;
  constexpr int count = sizeof(Run) / sizeof(Sum);
  const EpilogueOp op(epilogue);
  const i64 leading = target.is_partial ? tile_n : epilogue.c.leading;
  Sum* const origin =
      (target.is_partial ? target.slot : target.corner) + Sums::first_row() * leading + Sums::first_column();
  const int rows_left = target.height - Sums::first_row();
  const int columns_left = target.width - Sums::first_column();
  const auto store_rows = [&](bool is_bare) {
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) {
      Sum* const line = origin + Sums::row_offset(i) * leading;
      const auto is_inside = [&](int j) {
        return Sums::row_offset(i) < rows_left && Sums::column_offset(j) < columns_left;
      };
      Run old[Sums::runs] = {};
#pragma unroll
      for (int j = 0; READS_C && !is_bare && j < Sums::runs; ++j) {
        if (is_inside(j)) old[j] = *reinterpret_cast<const Run*>(line + Sums::column_offset(j));
      }
#pragma unroll
      for (int j = 0; j < Sums::runs; ++j) {
        if (!is_inside(j)) continue;
        const int row = target.tile.row + Sums::first_row() + Sums::row_offset(i);
        const int column = target.tile.column + Sums::first_column() + Sums::column_offset(j);
        Run run = sums.run(i, j);
#pragma unroll
        for (int e = 0; e < count; ++e) {
          run.at[e] = conjugated_if(conjugates, run.at[e]);
          if (!is_bare) run.at[e] = op.result(row, column + e, run.at[e], old[j].at[e]);
        }
        *reinterpret_cast<Run*>(line + Sums::column_offset(j)) = run;
      }
    }
  };
  if (target.is_bare) {
    store_rows(true);
  } else {
    store_rows(false);
  }
}

template <class Sums>
DEVICE void write_sums(const Sums& sums, SumTile& tile) {
  Sum* const origin = &tile.at[warp_slice()][Sums::first_row()][Sums::first_column()];
#pragma unroll
  for (int i = 0; i < Sums::rows; ++i) {
#pragma unroll
    for (int j = 0; j < Sums::runs; ++j)
      *reinterpret_cast<typename Sums::Run*>(origin + (Sums::row_offset(i) * SUMS_PITCH + Sums::column_offset(j))) =
          sums.run(i, j);
  }
}

/// A few elements of the tile, whose loads are in flight together. Adjacent threads have adjacent elements.
struct Elements {
  static constexpr int count = smaller(ceil_div(tile_m * tile_n, threads), sizeof(Sum) == 16 ? 4 : 8);

  int rows[count];
  int columns[count];
  bool inside[count];
  Sum totals[count];

  DEVICE Elements(u32 first, u32 step, const Target& target) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      rows[i] = static_cast<int>((first + i * step) / tile_n);
      columns[i] = static_cast<int>((first + i * step) % tile_n);
      inside[i] = rows[i] < target.height && columns[i] < target.width;
    }
  }

  DEVICE void add(const SumTile& sums, bool is_first) {
#pragma unroll
    for (int slice = 0; slice < warps_k; ++slice) {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        const Sum term = inside[i] ? sums.at[slice][rows[i]][columns[i]] : Sum{};
        totals[i] = is_first && slice == 0 ? term : totals[i] + term;
      }
    }
  }
};

/// Stores sums from shared memory. The cluster's blocks share the tile's elements, and each element's sums are added in
/// the order of ranks and slices.
DEVICE void store_from_shared(const SumTile& sums, const Target& target, const Epilogue& epilogue,
                              const LaunchedCluster& cluster, bool conjugates) {
  const u32 step = cluster.blocks * threads;
  const EpilogueOp op(epilogue);
  const i64 leading = target.is_partial ? tile_n : epilogue.c.leading;
#pragma unroll 1
  for (u32 first = cluster.rank * threads + threadIdx.x; first < target.height * tile_n;
       first += Elements::count * step) {
    Elements some(first, step, target);
    const auto offset = [&](int i) { return some.rows[i] * leading + some.columns[i]; };
    Out old[Elements::count] = {};
#pragma unroll
    for (int i = 0; READS_C && i < Elements::count; ++i) {
      if (some.inside[i] && !target.is_partial) old[i] = target.corner[offset(i)];
    }
    if (cluster.blocks == 1) {
      some.add(sums, true);
    } else {
      some.add(LaunchedCluster::in_block(sums, 0), true);
      some.add(LaunchedCluster::in_block(sums, 1), false);
#pragma unroll 1
      for (u32 rank = 2; rank < cluster.blocks; ++rank) some.add(LaunchedCluster::in_block(sums, rank), false);
    }
#pragma unroll
    for (Sum& total : some.totals) total = conjugated_if(conjugates, total);

    if (target.is_partial || target.is_bare) {
      Sum* const corner = target.is_partial ? target.slot : reinterpret_cast<Sum*>(target.corner);
#pragma unroll
      for (int i = 0; i < Elements::count; ++i) {
        if (some.inside[i]) corner[offset(i)] = some.totals[i];
      }
    } else {
#pragma unroll
      for (int i = 0; i < Elements::count; ++i) {
        if (!some.inside[i]) continue;
        target.corner[offset(i)] =
            op.result(target.tile.row + some.rows[i], target.tile.column + some.columns[i], some.totals[i], old[i]);
      }
    }
  }
}

}  // namespace wide
