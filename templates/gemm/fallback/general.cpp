#include "gemm/fallback/general.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "gemm/wide/family.hpp"

namespace autotune::gemm {
namespace {

constexpr int64_t general_threads = 256;
constexpr int64_t last_resort_columns = 32;

/// With `products`, even a null one, the binary is the last resort's.
Launch launch_with(const Gemm& gemm, const DeviceFacts& device, int64_t widest, std::optional<Word> products) {
  const auto& [m, n, k, batch] = gemm.shape;
  Launch launch;
  launch.kernel = make_kernel(wide::types_of(gemm), architecture_name(device), "gemm/fallback/general.cu",
                              "gemm_general", {{"TAKES_PRODUCTS", int64_t{products.has_value()}}});
  launch.block = general_block(gemm.shape, widest);
  launch.grid = {std::min<int64_t>(ceil_div(n, launch.block.x), std::numeric_limits<int32_t>::max()),
                 std::min<int64_t>(ceil_div(m, launch.block.y), 65535),
                 std::min<int64_t>(ceil_div(batch, launch.block.z), 65535)};
  const Words form{Word::constant(int64_t{gemm.a.k_major}),
                   Word::constant(int64_t{gemm.b.k_major}),
                   Word::constant(static_cast<int64_t>(gemm.epilogue.bias)),
                   Word::constant(int64_t{gemm.epilogue.reads_c}),
                   Word::constant(static_cast<int64_t>(gemm.epilogue.activation)),
                   Word::constant(int64_t{gemm.has_pointer_arrays}),
                   products.value_or(Word())};
  launch.arguments = {shape_words(gemm.shape), given_a.words(),          given_b.words(),
                      wide::epilogue_words(),  wide::conjugates_words(), form};
  return launch;
}

/// The products already include alpha and the operands' scales.
Launch epilogue_pass(const Gemm& gemm, const DeviceFacts& device, Word products) {
  Plan pass{.launches = {launch_with(gemm, device, last_resort_columns, products)}};
  pass.replace_slot(Alpha, {Word::From::Constant, scalar_bits(gemm.input_type(), 1)});
  for (const Slot slot : {AlphaImaginary, AddressScaleA, AddressScaleB}) pass.replace_slot(slot, Word());
  // In a large grid a thread takes several rows, so that less of the time goes to starting blocks.
  Extent& grid = pass.launches[0].grid;
  grid.y = ceil_div(grid.y, std::clamp<int64_t>(grid.count() / (32 * device.sm_count), 1, 8));
  return pass.launches[0];
}

}  // namespace

Extent general_block(const Shape& shape, int64_t widest) {
  const auto covering = [](int64_t size, int64_t most) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(size, 1, most))));
  };
  const int64_t x = covering(shape.n, widest);
  const int64_t y = covering(shape.m, general_threads / x);
  return {x, y, covering(shape.batch, std::min<int64_t>(general_threads / (x * y), 64))};
}

Launch general_launch(const Gemm& gemm, const DeviceFacts& device, int64_t widest) {
  return launch_with(gemm, device, widest, std::nullopt);
}

Plan last_resort(const Gemm& gemm, const DeviceFacts& device) {
  return {.launches = {launch_with(gemm, device, last_resort_columns, Word())}};
}

Gemm bare_product(Gemm gemm) {
  if (!is_wide(gemm.c.type)) gemm.c.type = ElementType::F32;
  gemm.epilogue = {};
  gemm.c.alignment = alignment_of(static_cast<uint64_t>(gemm.stored_c().line_bytes()));
  return gemm;
}

Plan with_epilogue_pass(Plan plan, const Gemm& gemm, const DeviceFacts& device) {
  const auto& [m, n, k, batch] = gemm.shape;
  const Word products = plan.reserve_scratch(batch * m * n * size_of(bare_product(gemm).c.type));
  plan.replace_slot(AddressC, products);
  plan.replace_slot(LeadingC, Word::constant(n));
  plan.replace_slot(StrideC, Word::constant(m * n));
  plan.launches.push_back(epilogue_pass(gemm, device, products));
  return plan;
}

Seconds epilogue_pass_time(const Gemm& gemm, const DeviceFacts& device) {
  return Seconds(3e-6) + 2 * device.transfer_time(1.5 * bare_product(gemm).stored_c().bytes());
}

}  // namespace autotune::gemm
