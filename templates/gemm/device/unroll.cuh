// A loop that is always unrolled. `#pragma unroll` gives up on a long body, and sums that it indexes then leave their
// registers.
#pragma once

#include "ptx/types.cuh"

template <int number>
struct Constant {
  DEVICE constexpr operator int() const { return number; }  // NOLINT(google-explicit-constructor)
};

/// Calls `body` with a `Constant` for 0, `step`, and so on below `end`.
template <int end, int step = 1, int first = 0, class Body>
DEVICE void unrolled(Body body) {
  if constexpr (first < end) {
    body(Constant<first>());
    unrolled<end, step, first + step>(body);
  }
}
