#include "gemm/arguments.hpp"

#include <algorithm>

namespace autotune::gemm {

Kernel make_kernel(const Gemm& gemm, std::string architecture, std::string_view path, std::string entry,
                   Settings macros) {
  macros.insert(macros.end(), {{"IN_TYPE", std::string(name_of(gemm.in))},
                               {"OUT_TYPE", std::string(name_of(gemm.out))},
                               {"A_K_MAJOR", int64_t{gemm.a_k_major()}},
                               {"B_K_MAJOR", int64_t{gemm.b_k_major()}},
                               {"READS_C", int64_t{gemm.reads_c}},
                               {"BIAS", std::string(bias_names[static_cast<size_t>(gemm.bias)])},
                               {"ACTIVATION", std::string(activation_names[static_cast<size_t>(gemm.activation)])}});
  return {built_in_program(path), std::move(entry), std::move(macros), std::move(architecture)};
}

Words shape_words(const Shape& shape) {
  return {Word::constant(shape.m), Word::constant(shape.n), Word::constant(shape.k), Word::constant(shape.batch)};
}

Words epilogue_words() {
  Words words = given_c.words();
  for (const Slot slot : {Alpha, Beta, AddressBias, AddressScaleA, AddressScaleB}) words.push_back(Word::slot(slot));
  return words;
}

int64_t tile_count(const Shape& shape, Tile tile) {
  return shape.batch * ceil_div(shape.m, tile.m) * ceil_div(shape.n, tile.n);
}

Words schedule_words(const Shape& shape, Tile tile, Raster raster) {
  return {Word::constant(ceil_div(shape.m, tile.m)), Word::constant(ceil_div(shape.n, tile.n)),
          Word::constant(tile_count(shape, tile)), Word::constant(raster.band),
          Word::constant(int64_t{raster.along_m})};
}

Objection why_not_tiled(const Shape& shape) {
  constexpr int64_t limit = int64_t{1} << 29;  // Leaves room for three terms a batch, and for a tile past the edge.
  if (shape.k == 0) return "K is 0";
  if (std::max({shape.m, shape.n, shape.k, tile_count(shape, {32, 32})}) > limit) {
    return "a size or the number of tiles is above 2^29";
  }
  return std::nullopt;
}

int64_t vector_width(int64_t limit, ElementType type, int64_t alignment, Storage storage) {
  int64_t width = std::min(limit, alignment / size_of(type));
  while (storage.length % width != 0) width /= 2;
  return width;
}

Seconds memory_time(const Gemm& gemm, const DeviceFacts& device) {
  const auto& [m, n, k, batch] = gemm.shape;
  const int64_t bytes = batch * ((m + n) * k * size_of(gemm.in) + m * n * size_of(gemm.out) * (gemm.reads_c ? 2 : 1));
  return Seconds(static_cast<double>(bytes) / static_cast<double>(device.memory_bytes_per_second));
}

}  // namespace autotune::gemm
