#include "measure/device/findings.cuh"

/// The reference may have written an integer that equals the poison, so values near the poison are accepted.
DEVICE void require_unwritten(Findings& mine, const Region& region, i64 position, double allowed) {
  const u64 before = poison(region, position - region.first);
  for (i64 copy = 0; copy < region.copies; ++copy) {
    const u64 bits = read_bits(region, copy * region.copy_stride + position);
    const double gap = fabs(decode(region.type, bits) - decode(region.type, before));
    if (bits == before || (allowed > 0 && gap <= allowed)) continue;
    return mine.intruded.add(position - region.first);
  }
}

/// Like check_operand, but `expected` has the operand's own type. Poison in it marks elements that the reference did
/// not write.
extern "C" __global__ void check_alike(Region region, const void* expected, double absolute, double relative,
                                       Findings* findings) {
  const Type type = region.type;
  const i64 shown_index = findings->shown_index;
  Findings mine = {};
  for (i64 position = first_position(); position < region.copy_stride; position += position_step()) {
    const i64 index = position - region.first;
    if (!is_inside(region, index)) {
      require_untouched(mine, region, position, region.copies);
      continue;
    }
    const u64 right_bits = read_bits(expected, type, index);
    const u64 bits = read_bits(region, position);
    const double right = decode(type, right_bits);
    const double found = decode(type, bits);
    const double allowed = absolute + relative * fabs(right);
    const u64 initial = initial_bits(region, index);
    // An integer may equal one poison pattern by chance, but not both. The second pattern is for a rerun of the
    // reference.
    const bool is_unwritten =
        region.poison_kind == 2 ? bits == initial && right_bits == (initial ^ 1) : right_bits == initial;
    if (is_unwritten) mine.unwritten.add(index);
    if (index == shown_index) show(findings, right, found);
    if (is_poison(region, index, right_bits)) {
      require_unwritten(mine, region, position, allowed);
    } else if (isfinite(right)) {
      // A double cannot tell all 64-bit integers apart.
      const double error = is_integer(type) && bits != right_bits && found == right ? 1 : found - right;
      if (!compare(mine, index, error, right, allowed) && is_unwritten) mine.intruded.add(index);
    } else if (isnan(right)) {
      ++mine.not_numbers;
      if (!isnan(found) || is_poison(region, index, bits)) count_wrong(mine, index, right, 0);
    } else if (found != right) {
      count_wrong(mine, index, right, 0);
    }
  }
  add_up(mine, findings);
}
