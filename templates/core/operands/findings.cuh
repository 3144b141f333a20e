// What a check of an operand counts.
#pragma once

#include "core/operands/region.cuh"

struct Findings {
  u64 wrong;
  u64 first_wrong;  // Inverted, so that a maximum finds it and zero means none.
  u64 damaged;
  u64 intruded;     // Of the damaged: inside an output, where the reference did not write.
  u64 compared;     // The elements whose right value is finite.
  u64 not_numbers;  // Those whose right value is NaN.
  double squared_error;
  double squared_expected;
};

DEVICE double warp_sum(double value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

DEVICE void count_wrong(Findings& mine, i64 index) {
  ++mine.wrong;
  mine.first_wrong = max(mine.first_wrong, ~static_cast<u64>(index));
}

DEVICE void compare(Findings& mine, i64 index, double error, double expected, double allowed) {
  ++mine.compared;
  mine.squared_error += error * error;
  mine.squared_expected += expected * expected;
  if (!(fabs(error) <= allowed)) count_wrong(mine, index);
}

DEVICE void require_untouched(Findings& mine, const Region& region, i64 position) {
  const u64 bits = initial_bits(region, position - region.first);
  for (i64 copy = 0; copy < region.copies; ++copy) {
    if (read_bits(region, copy * region.copy_stride + position) != bits) ++mine.damaged;
  }
}

/// By all threads of a warp.
DEVICE void add_up(const Findings& mine, Findings* findings) {
  if (mine.wrong != 0) {
    atomicAdd(&findings->wrong, mine.wrong);
    atomicMax(&findings->first_wrong, mine.first_wrong);
  }
  if (mine.damaged != 0) atomicAdd(&findings->damaged, mine.damaged);
  if (mine.intruded != 0) atomicAdd(&findings->intruded, mine.intruded);
  if (mine.not_numbers != 0) atomicAdd(&findings->not_numbers, mine.not_numbers);
  const double compared = warp_sum(static_cast<double>(mine.compared));
  const double squared_error = warp_sum(mine.squared_error);
  const double squared_expected = warp_sum(mine.squared_expected);
  if (compared > 0 && threadIdx.x % 32 == 0) {
    atomicAdd(&findings->compared, static_cast<u64>(compared));
    atomicAdd(&findings->squared_error, squared_error);
    atomicAdd(&findings->squared_expected, squared_expected);
  }
}
