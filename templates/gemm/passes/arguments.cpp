#include "gemm/passes/arguments.hpp"

#include <algorithm>

#include "core/occupancy.hpp"

namespace autotune::gemm {
namespace {

/// The wide types go by CUDA's built-in names, which need no declaration before gemm/device/problem.cuh.
std::string device_name_of(ElementType type) {
  if (!is_wide(type)) return std::string(name_of(type));
  return type == ElementType::F64 ? "double" : type == ElementType::C64 ? "float2" : "double2";
}

}  // namespace

Kernel make_kernel(const Gemm& gemm, std::string architecture, std::string_view path, std::string entry,
                   Settings macros, Output output) {
  const bool is_transposed = output == Output::Transposed;
  const int64_t c_vector = is_transposed ? 1 : vector_width(4, gemm.stored_c());
  const Settings problem{
      {"A_TYPE", device_name_of(gemm.a.type)},
      {"B_TYPE", device_name_of(gemm.b.type)},
      {"A_SCALING", gemm.a.scaling == Scaling::Tensor ? "tensor" : "none"},
      {"B_SCALING", gemm.b.scaling == Scaling::Tensor ? "tensor" : "none"},
      {"OUT_TYPE", device_name_of(gemm.c.type)},
      {"A_K_MAJOR", int64_t{gemm.a.k_major}},
      {"B_K_MAJOR", int64_t{gemm.b.k_major}},
      {"C_TRANSPOSED", int64_t{is_transposed}},
      {"C_VECTOR", c_vector},
      {"READS_C", int64_t{gemm.epilogue.reads_c}},
      {"BIAS", std::string(bias_names[static_cast<size_t>(gemm.epilogue.bias)])},
      {"ACTIVATION", std::string(activation_names[static_cast<size_t>(gemm.epilogue.activation)])},
  };
  macros.insert(macros.end(), problem.begin(), problem.end());
  if (gemm.has_pointer_arrays) macros.push_back({"POINTER_ARRAYS", 1});
  return {built_in_program(path), std::move(entry), std::move(macros), std::move(architecture)};
}

Words shape_words(const Shape& shape) {
  return {Word::constant(shape.m), Word::constant(shape.n), Word::constant(shape.k), Word::constant(shape.batch)};
}

Words epilogue_words(Output output) {
  Words words = given_c.words();
  for (const Slot slot : {Alpha, Beta, AddressBias, AddressScaleA, AddressScaleB}) words.push_back(Word::slot(slot));
  // A scale follows its operand.
  if (output == Output::Transposed) std::swap(words.end()[-2], words.back());
  return words;
}

Words guard_words(const Words& guard_or_none) { return guard_or_none.empty() ? Words(2) : guard_or_none; }

int64_t tile_count(const Shape& shape, Tile tile) {
  return shape.batch * ceil_div(shape.m, tile.m) * ceil_div(shape.n, tile.n);
}

Objection why_not_tiled(const Shape& shape) {
  constexpr int64_t limit = int64_t{1} << 29;  // Leaves room for three terms a batch, and for a tile past the edge.
  if (shape.k == 0) return "K is 0";
  if (std::max({shape.m, shape.n, shape.k, shape.batch}) > limit) return "a size is above 2^29";
  return std::nullopt;
}

int64_t vector_width(int64_t limit, Storage storage) {
  int64_t width = std::min(limit, storage.alignment / size_of(storage.type));
  while (storage.length % width != 0) width /= 2;
  return width;
}

int64_t resident_blocks(const DeviceFacts& device, int64_t threads, int64_t registers, int64_t shared_bytes) {
  return std::min<int64_t>(block_limits(device, {threads, registers, shared_bytes}).least(), 16);
}

void spread_evenly(Launch& launch, const DeviceFacts& device, int64_t static_shared_bytes) {
  const int64_t share = ceil_div(launch.grid.x, device.sm_count);
  if (!launch.dependent || share > 8) return;
  const int64_t crowding_out = device.shared_bytes_per_sm / (share + 1) - static_shared_bytes;
  launch.spare_shared_bytes = std::max<int64_t>(crowding_out - launch.shared_bytes, 0);
  launch.shared_bytes += launch.spare_shared_bytes;
}

Seconds memory_time(const Gemm& gemm, const DeviceFacts& device) {
  const auto& [m, n, k, batch] = gemm.shape;
  const int64_t matrix_bytes =
      (m + n) * k * size_of(gemm.input_type()) + m * n * size_of(gemm.c.type) * (gemm.epilogue.reads_c ? 2 : 1);
  // With shared inputs the product of all these may not fit in an integer.
  const double bytes = static_cast<double>(batch) * static_cast<double>(matrix_bytes);
  return device.transfer_time(bytes);
}

}  // namespace autotune::gemm
