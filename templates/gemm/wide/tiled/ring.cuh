// The main loop, over a ring of stages.
#pragma once

#include "gemm/linear/device/unroll.cuh"
#include "gemm/wide/tiled/copies.cuh"

namespace wide {

/// A warp's `Fragments` multiply `depth` of K in `parts` steps. Each step also reads what the next one needs. A stage
/// takes one or more rounds of `unrolled_k`, and the last of them refills the previous stage.
template <class Fragments, class Sums, int unrolled_k>
DEVICE Sums multiply(Shared& shared, Loader& loader, const Work& work, const Shape& shape, bool conjugates_b) {
  constexpr int steps = unrolled_k / Fragments::depth * Fragments::parts;
  constexpr int last_round_k = tile_k / warps_k - unrolled_k;
  constexpr int fetching_steps = larger(stages == 2 ? steps / 4 : steps - 1, 1);
  const auto k_after = [](int step) { return (step + 1) / Fragments::parts * Fragments::depth; };
  Loader::Copies copies(loader, work, shape);
  const auto wait_for = [&](int stage) {
    copies.wait(shared, stage, conjugates_b && !Fragments::conjugates);
    __syncthreads();
  };

#pragma unroll 1
  for (int stage = 0; stage < stages - 1; ++stage) copies.fetch(shared, stage, 0, 1);
  wait_for(0);
  Fragments fragments(shared.ring[0], conjugates_b);

  Sums sums;
  int stage = 0;
  int freed = stages - 1;
#pragma unroll 1
  for (int left = work.depth; left > 0; left -= tile_k) {
#pragma unroll 1
    for (int k = 0; k < last_round_k; k += unrolled_k) {
      unrolled<steps>(
          [&](auto step) { fragments.step(sums, step % Fragments::parts, shared.ring[stage], k, k_after(step)); });
    }
    unrolled<steps>([&](auto step) {
      if (step < fetching_steps) copies.fetch(shared, freed, step, fetching_steps);
      if (step == steps - 1) {
        freed = stage;
        stage = stage + 1 == stages ? 0 : stage + 1;
        wait_for(stage);
      }
      fragments.step(sums, step % Fragments::parts, shared.ring[stage], 0,
                     step == steps - 1 ? 0 : last_round_k + k_after(step));
    });
  }
  copies.end();
  return sums;
}

}  // namespace wide
