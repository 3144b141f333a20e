// The main loop, over a ring of stages. Before sm_80, and for 16-bit elements, the copies are ordinary loads and
// stores.
#pragma once

#include "gemm/device/schedule.cuh"
#include "gemm/linear/device/unroll.cuh"
#include "gemm/wide/tiled/tiles.cuh"

namespace wide {

constexpr int stages = STAGES;

DEVICE void commit_copies() {
  if constexpr (__CUDA_ARCH__ >= 800) cp_async_commit();
}

template <int pending>
DEVICE void wait_for_copies() {
  if constexpr (__CUDA_ARCH__ >= 800) cp_async_wait<pending>();
}

/// A warp's `Fragments` multiply `depth` of K in `parts` steps. Each step also reads what the next one needs, while the
/// previous stage is refilled. The loop's body has `unrolled_k` of a slice's K.
template <class Fragments, class Sums, int unrolled_k>
DEVICE Sums multiply(Stage* ring, const InputA& a, const InputB& b, const Work& work, const Shape& shape,
                     bool conjugates_b) {
  constexpr int steps = unrolled_k / Fragments::depth * Fragments::parts;
  constexpr int rounds = tile_k / (unrolled_k * warps_k);
  constexpr int fetching_steps = larger(steps / 2, 1);
  CopyA copy_a(a, work.tile.batch, work.tile.row, shape.m, work.first_k, work.depth);
  CopyB copy_b(b, work.tile.batch, work.tile.column, shape.n, work.first_k, work.depth);
  // Past the end of K this writes zeros, which is cheaper than a branch among the products.
  const auto fetch = [&](Stage& stage, int part, int parts) {
    copy_a.copy(stage.a, part, parts);
    copy_b.copy(stage.b, part, parts);
    if (part < parts - 1) return;
    copy_a.advance();
    copy_b.advance();
    commit_copies();
  };
  const auto wait_for = [&](Stage& stage) {
    wait_for_copies<stages - 2>();
    if constexpr (is_complex<InB>) {
      if (conjugates_b) CopyB::conjugate(stage.b);
    }
    __syncthreads();
  };

#pragma unroll 1
  for (int stage = 0; stage < stages - 1; ++stage) fetch(ring[stage], 0, 1);
  wait_for(ring[0]);
  Fragments fragments(ring[0]);

  Sums sums;
  int stage = 0;
  int freed = stages - 1;
#pragma unroll 1
  for (int left = work.depth; left > 0; left -= tile_k) {
    if constexpr (rounds > 1) fetch(ring[freed], 0, 1);
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
      unrolled<steps>([&](auto step) {
        if (rounds == 1 && step < fetching_steps) fetch(ring[freed], step, fetching_steps);
        int next_k = round * unrolled_k + (step + 1) / Fragments::parts * Fragments::depth;
        if (step == steps - 1 && round == rounds - 1) {
          freed = stage;
          stage = stage + 1 == stages ? 0 : stage + 1;
          next_k = 0;
          wait_for(ring[stage]);
        }
        fragments.step(sums, step % Fragments::parts, ring[stage], next_k);
      });
    }
  }
  wait_for_copies<0>();
  return sums;
}

}  // namespace wide
