#include "measure/device/region.cuh"

/// The layout matches core/test_case.hpp.
struct StoredPointer {
  i64 at;
  i64 slot;
  i64 offset;
};

/// Exchanges each pointer's address with the bytes that the region is filled with there, whichever of the two it holds.
/// `slots` has a row of `slot_count` for each copy.
extern "C" __global__ void swap_pointers(Region region, const StoredPointer* pointers, i64 count, const u64* slots,
                                         i64 slot_count) {
  const i64 size = size_of(region.type);
  for (i64 i = first_position(); i < count; i += position_step()) {
    const StoredPointer pointer = pointers[i];
    u64 filled = 0;
    for (i64 byte = 0; byte < 8; byte += size) filled |= initial_bits(region, (pointer.at + byte) / size) << 8 * byte;
    for (i64 copy = 0; copy < region.copies; ++copy) {
      const u64 address = slots[copy * slot_count + pointer.slot] + static_cast<u64>(pointer.offset);
      u64& word =
          static_cast<u64*>(region.memory)[((copy * region.copy_stride + region.first) * size + pointer.at) / 8];
      if (word == filled || word == address) word ^= filled ^ address;
    }
  }
}
