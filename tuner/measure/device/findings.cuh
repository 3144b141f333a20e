#pragma once

#include "measure/device/region.cuh"

struct Elements {
  u64 count;
  u64 first_inverted;  // Inverted so that atomicMax finds the first, and zero means none.
  u64 last;

  DEVICE void add(i64 index) {
    ++count;
    first_inverted = max(first_inverted, ~static_cast<u64>(index));
    last = max(last, static_cast<u64>(index));
  }

  DEVICE void add_to(Elements* total) const {
    if (count == 0) return;
    atomicAdd(&total->count, count);
    atomicMax(&total->first_inverted, first_inverted);
    atomicMax(&total->last, last);
  }
};

/// The layout matches tuner/measure/findings.hpp.
struct Findings {
  Elements wrong;
  Elements intruded;   // Written by this run but not by the reference.
  Elements unwritten;  // Not written by the reference.
  u64 damaged;         // Changed outside an output, or in an input.
  u64 compared;        // Elements whose expected value is finite.
  u64 not_numbers;     // Elements whose expected value is NaN.
  double squared_error;
  double squared_expected;
  double worst_error;  // Of the wrong elements. Infinite if one is not a number.
  double worst_ratio;  // The largest error over its tolerance.
  i64 shown_index;     // Set before the check: the element whose values are wanted.
  double shown_expected;
  double shown_found;
  Elements written;  // Only of an unordered output.
  u64 checksum;      // Only of an input.
};

DEVICE double warp_sum(double value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

DEVICE void count_wrong(Findings& mine, i64 index, double error, double allowed) {
  mine.wrong.add(index);
  const double size = isnan(error) ? __longlong_as_double(0x7ffLL << 52) : fabs(error);
  mine.worst_error = fmax(mine.worst_error, size);
  mine.worst_ratio = fmax(mine.worst_ratio, size / allowed);
}

/// Returns whether the error is allowed.
DEVICE bool compare(Findings& mine, i64 index, double error, double expected, double allowed) {
  ++mine.compared;
  mine.squared_error += error * error;
  mine.squared_expected += expected * expected;
  if (fabs(error) <= allowed) return true;
  count_wrong(mine, index, error, allowed);
  return false;
}

DEVICE void show(Findings* findings, double expected, double found) {
  findings->shown_expected = expected;
  findings->shown_found = found;
}

/// Doubles that are not negative are ordered as their bits are.
DEVICE void raise_to(double* total, double value) {
  atomicMax(reinterpret_cast<u64*>(total), static_cast<u64>(__double_as_longlong(value)));
}

/// Looks at the first `copies`.
DEVICE void require_untouched(Findings& mine, const Region& region, i64 position, i64 copies) {
  const u64 bits = initial_bits(region, position - region.first);
  for (i64 copy = 0; copy < copies; ++copy) {
    if (read_bits(region, copy * region.copy_stride + position) != bits) ++mine.damaged;
  }
}

/// All threads of a warp must call this.
DEVICE void add_up(const Findings& mine, Findings* findings) {
  mine.wrong.add_to(&findings->wrong);
  mine.intruded.add_to(&findings->intruded);
  mine.unwritten.add_to(&findings->unwritten);
  if (mine.wrong.count != 0) {
    raise_to(&findings->worst_error, mine.worst_error);
    raise_to(&findings->worst_ratio, mine.worst_ratio);
  }
  if (mine.damaged != 0) atomicAdd(&findings->damaged, mine.damaged);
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
