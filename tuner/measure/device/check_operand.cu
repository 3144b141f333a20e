#include "measure/device/findings.cuh"

DEVICE bool overlaps_inside(const Region& region, i64 piece) {
  const i64 size = size_of(region.type);
  return (piece + 1) * i64{sizeof(Piece)} > region.first * size &&
         piece * i64{sizeof(Piece)} < (region.first + region.count) * size;
}

/// The copies hold several times the bytes of L2, so they are compared with the first 16 bytes at a time. That leaves
/// out the pieces that overlap the inside.
DEVICE void require_equal_copies(Findings& mine, const Region& region) {
  const i64 count = region.copy_stride * size_of(region.type) / i64{sizeof(Piece)};
  const auto* pieces = static_cast<const Piece*>(region.memory);
  for (i64 i = count + first_position(); i < region.copies * count; i += position_step()) {
    if (overlaps_inside(region, i % count)) continue;
    const Piece first = pieces[i % count];
    const Piece found = pieces[i];
    if (found.low != first.low || found.high != first.high) ++mine.damaged;
  }
}

/// Compares an output's first copy with `expected` wherever the reference set `allowed`. Everything else, in every
/// copy, must be as it was filled, unless the inside is skipped: that of scratch, or of an output that is judged in
/// another way.
extern "C" __global__ void check_operand(Region region, const double* expected, const float* allowed, i64 skips_inside,
                                         Findings* findings) {
  const i64 shown_index = findings->shown_index;
  Findings mine = {};
  for (i64 position = first_position(); position < region.copy_stride; position += position_step()) {
    const i64 index = position - region.first;
    if (skips_inside != 0 && is_inside(region, index)) continue;
    if (is_inside(region, index) && allowed[index] >= 0.0F) {
      const double found = decode(region.type, read_bits(region, position));
      compare(mine, index, found - expected[index], expected[index], allowed[index]);
      if (index == shown_index) show(findings, expected[index], found);
    } else {
      const i64 piece = position * size_of(region.type) / i64{sizeof(Piece)};
      require_untouched(mine, region, position, overlaps_inside(region, piece) ? region.copies : 1);
    }
  }
  require_equal_copies(mine, region);
  add_up(mine, findings);
}
