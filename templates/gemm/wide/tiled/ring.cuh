// The main loop, over a ring of stages.
#pragma once

#include "gemm/device/unroll.cuh"
#include "gemm/wide/tiled/copies.cuh"

namespace wide {

/// A warp's `Fragments` multiply `depth` of K in `parts` steps. Each step also reads what the next one needs, while the
/// previous stage is refilled.
template <class Fragments, class Sums>
DEVICE Sums multiply(Shared& shared, Loader& loader, const Work& work, const Shape& shape, bool conjugates_b) {
  constexpr int steps = tile_k / warps_k / Fragments::depth * Fragments::parts;
  // Copies that are spread out disturb the products least, but with two stages they have little time to arrive.
  constexpr int fetching_steps = larger(stages == 2 ? steps / 4 : steps - 1, 1);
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
    unrolled<steps>([&](auto step) {
      if (step < fetching_steps) copies.fetch(shared, freed, step, fetching_steps);
      if (step == steps - 1) {
        freed = stage;
        stage = stage + 1 == stages ? 0 : stage + 1;
        wait_for(stage);
      }
      fragments.step(sums, step % Fragments::parts, shared.ring[stage],
                     (step + 1) % steps / Fragments::parts * Fragments::depth);
    });
  }
  copies.end();
  return sums;
}

}  // namespace wide
