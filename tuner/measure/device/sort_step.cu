#include "measure/device/region.cuh"

/// Orders elements by value. NaNs follow all numbers, and poison follows the NaNs.
DEVICE u64 sort_key(const Region& region, i64 index) {
  const Type type = region.type;
  const u64 bits = read_bits(region, index);
  if (is_integer(type)) return type >= Type::u8 ? bits : bits ^ 1ULL << (8 * size_of(type) - 1);
  const double value = decode(type, bits);
  if (isnan(value)) return is_poison(region, index, bits) ? ~0ULL : ~1ULL;
  const u64 wide = value == 0 ? 0 : static_cast<u64>(__double_as_longlong(value));
  return wide >> 63 != 0 ? ~wide : wide | 1ULL << 63;
}

DEVICE bool precedes(const Region& region, i64 record, i64 one, i64 other) {
  for (i64 i = 0; i < record; ++i) {
    const u64 key = sort_key(region, one * record + i);
    const u64 other_key = sort_key(region, other * record + i);
    if (key != other_key) return key < other_key;
  }
  return false;
}

/// One step of a bitonic sort of a region without guard bands, in records of so many elements. Every comparison puts
/// the lesser record first, so the count need not be a power of two.
extern "C" __global__ void sort_step(Region region, i64 record, i64 partner_mask) {
  const i64 records = region.count / record;
  for (i64 low = first_position(); low < records; low += position_step()) {
    const i64 high = low ^ partner_mask;
    if (high < low || high >= records || !precedes(region, record, high, low)) continue;
    for (i64 i = 0; i < record; ++i) {
      const u64 bits = read_bits(region, low * record + i);
      write_bits(region, low * record + i, read_bits(region, high * record + i));
      write_bits(region, high * record + i, bits);
    }
  }
}
