#include "measure/device/region.cuh"

/// Brings the inside of every copy through L2, by reading one byte of each 32-byte sector.
extern "C" __global__ void touch_operand(Region region) {
  const i64 size = size_of(region.type);
  const i64 sectors = (region.count * size + 31) / 32;
  const volatile u8* bytes = static_cast<const u8*>(region.memory) + region.first * size;
  for (i64 i = first_position(); i < region.copies * sectors; i += position_step()) {
    [[maybe_unused]] const u8 byte = bytes[i / sectors * region.copy_stride * size + i % sectors * 32];
  }
}
