#include "measure/device/findings.cuh"

/// Finds the elements of the first copy that are no longer poison.
extern "C" __global__ void find_written(Region region, Findings* findings) {
  Elements written = {};
  for (i64 index = first_position(); index < region.count; index += position_step()) {
    if (!is_poison(region, index, read_bits(region, region.first + index))) written.add(index);
  }
  written.add_to(&findings->written);
}
