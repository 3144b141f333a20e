#include "measure/device/region.cuh"

/// Adds a checksum of all the copies, with their guard bands, to `total`. This runs at the speed of memory, where
/// working out an input's random values again would take several times as long.
extern "C" __global__ void checksum_operand(Region region, u64* total) {
  const i64 count = region.copies * region.copy_stride * size_of(region.type) / i64{sizeof(Piece)};
  u64 sum = 0;
  for (i64 i = first_position(); i < count; i += position_step()) {
    const Piece piece = static_cast<const Piece*>(region.memory)[i];
    sum += scramble(piece.high ^ scramble(piece.low + static_cast<u64>(i)));
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
