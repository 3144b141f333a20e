#include "gemm/pieces/cut.hpp"

#include <algorithm>

#include "gemm/families/family.hpp"

namespace autotune::gemm {
namespace {

using Axis = int64_t Shape::*;

/// Cutting K takes scratch and a pass, so M and N are cut first, down to this size.
constexpr int64_t shortest_side = 4096;

/// A schedule holds 2^27 tiles. The narrowest default tile, gemv's, has half the rows of those counted here.
bool has_too_many_tiles(const Shape& shape) { return tile_count(shape, {8, 8}) > int64_t{1} << 26; }

/// The limit on elements is well below those of the repack and split passes, so that a copy takes only a few GiB.
bool is_too_large_to_copy(const Gemm& gemm, Storage storage, Repacks transposition) {
  const int64_t padded_length = round_up(storage.length, gemm.math == Math::Split ? 64 : 16);
  return storage.matrices * storage.lines * padded_length > int64_t{1} << 30 ||
         (!is_wide(storage.type) && why_not_repacked(gemm, transposition));
}

/// A C of few tiles fills the GPU only by split-K, whose schedule needs tiles x shares x steps of K to fit in 32 bits.
/// The default configs whose tiles are smaller than those counted here take far longer steps.
bool is_too_long_to_divide(const Shape& shape, const DeviceFacts& device) {
  constexpr double shortest_step = 8;
  const int64_t shares = 2 * device.sm_count;
  if (tile_count(shape, {256, 256}) >= shares) return false;
  const int64_t tiles = std::min(tile_count(shape, {32, 32}), shares / 2);
  return real(tiles * shares) * real(shape.k) / shortest_step >= 0x1p32;
}

/// Null if the problem is within every limit.
Axis axis_to_halve(const Gemm& gemm, const DeviceFacts& device) {
  const Shape& shape = gemm.shape;
  // No offset can be added to the pointers in an array, and no pass copies what they point at.
  if (gemm.has_pointer_arrays) return shape.batch > 1 && has_too_many_tiles(shape) ? &Shape::batch : nullptr;
  if (why_not_tiled(shape))
    return std::ranges::max({&Shape::m, &Shape::n, &Shape::k, &Shape::batch}, {},
                            [&](Axis axis) { return shape.*axis; });
  if (has_too_many_tiles(shape)) return shape.batch > 1 ? &Shape::batch : shape.m >= shape.n ? &Shape::m : &Shape::n;

  const bool is_a_large = is_too_large_to_copy(gemm, gemm.stored_a(), {.a = Repack::Transpose});
  const bool is_b_large = is_too_large_to_copy(gemm, gemm.stored_b(), {.b = Repack::Transpose});
  if (shape.batch > 1 && ((is_a_large && !gemm.a.is_shared) || (is_b_large && !gemm.b.is_shared))) return &Shape::batch;
  if (is_a_large && shape.m > shortest_side) return &Shape::m;
  if (is_b_large && shape.n > shortest_side) return &Shape::n;
  return is_a_large || is_b_large || is_too_long_to_divide(shape, device) ? &Shape::k : nullptr;
}

}  // namespace

Shape largest_piece(const Gemm& gemm, const DeviceFacts& device) {
  if (gemm.flops() == 0) return gemm.shape;
  Gemm piece = gemm;
  while (const Axis axis = axis_to_halve(piece, device)) {
    piece.shape.*axis = round_up(ceil_div(piece.shape.*axis, 2), axis == &Shape::batch ? 1 : cut_multiple);
  }
  return piece.shape;
}

std::vector<Span> spans(int64_t size, int64_t longest, int64_t multiple) {
  const int64_t count = ceil_div(size, longest);
  const int64_t units = ceil_div(size, multiple);
  std::vector<Span> all;
  for (int64_t start = 0, i = 1; i <= count; ++i) {
    const int64_t end = std::min(ceil_div(i * units, count) * multiple, size);
    all.push_back({start, end - start});
    start = end;
  }
  return all;
}

double piece_count(const Shape& whole, const Shape& largest) {
  double count = 1;
  for (const Axis axis : {&Shape::m, &Shape::n, &Shape::k, &Shape::batch})
    count *= real(ceil_div(whole.*axis, largest.*axis));
  return count;
}

Cut::Cut(const Shape& whole, const Shape& largest)
    : m(spans(whole.m, largest.m, cut_multiple)),
      n(spans(whole.n, largest.n, cut_multiple)),
      k(spans(whole.k, largest.k, cut_multiple)),
      batch(spans(whole.batch, largest.batch, 1)) {}

}  // namespace autotune::gemm
