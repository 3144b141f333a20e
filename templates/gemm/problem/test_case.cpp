#include "gemm/problem/test_case.hpp"

#include <algorithm>
#include <cmath>

#include "gemm/passes/arguments.hpp"

namespace autotune::gemm {
namespace {

/// Adds a matrix that has exactly the problem's alignment class, with as little padding as that allows.
void add_matrix(TestCase& test_case, Buffer buffer, const Location& location, Storage storage) {
  const int64_t size = size_of(storage.type);
  const int64_t alignment = storage.alignment;
  buffer.type = storage.type;
  const int64_t leading = round_up(storage.length, alignment / size);
  buffer.slot = location.address.value;
  buffer.count = (storage.matrices * storage.lines - 1) * leading + storage.length;
  if (alignment_of(static_cast<uint64_t>(leading * size)) > alignment) buffer.misalignment = alignment / size;
  test_case.slots[location.leading.value] = static_cast<uint64_t>(leading);
  test_case.slots[location.batch_stride.value] = static_cast<uint64_t>(storage.lines * leading);
  test_case.buffers.push_back(std::move(buffer));
}

Buffer scale(const char* name, Slot slot, double value) {
  return {.name = name, .slot = slot, .count = 1, .fill = {Fill::Kind::Uniform, value, value}};
}

Launch reference_launch(const Gemm& gemm, const DeviceFacts& device) {
  Launch launch;
  launch.kernel = make_kernel(gemm, architecture_name(device), "gemm/problem/reference.cu", "gemm_reference", {});
  launch.grid.x = std::min<int64_t>(tile_count(gemm.shape, {64, 64}), 1 << 20);
  launch.block = {16, 16};
  launch.arguments = {shape_words(gemm.shape),
                      given_a.words(),
                      given_b.words(),
                      epilogue_words(),
                      tolerance_words(gemm),
                      Words{Word::slot(expected_slot)},
                      Words{Word::slot(allowed_slot)}};
  return launch;
}

}  // namespace

/// The worst-case bound grows with K, and would let a deep product lose a whole tile of terms unnoticed. On random data
/// rounding errors grow with its square root.
Words tolerance_words(const Gemm& gemm) {
  const double accumulation = (16 + 2 * std::sqrt(static_cast<double>(gemm.shape.k))) * 0x1p-24;
  // TF32 rounds the inputs, and Hopper keeps about 14 bits of a sum of e4m3 products until it is moved into FP32.
  const double input_rounding = gemm.math == Math::Tf32 ? 0x1p-9 : gemm.input_type() == ElementType::E4M3 ? 0x1p-10 : 0;
  constexpr std::array output_rounding{0x1p-21, 0x1.01p-11, 0x1.01p-8};
  return {Word::real(accumulation + input_rounding), Word::real(output_rounding.at(static_cast<size_t>(gemm.c.type))),
          Word::real(gemm.c.type == ElementType::F16 ? 0x1p-25 : 0x1p-126)};
}

TestCase test_operands(const Gemm& gemm) {
  using Access = Buffer::Access;
  TestCase test_case;
  test_case.slots.resize(allowed_slot + 1);
  add_matrix(test_case, {.name = "A"}, given_a, gemm.stored_a());
  add_matrix(test_case, {.name = "B"}, given_b, gemm.stored_b());
  if (gemm.a.is_shared) test_case.slots[StrideA] = 0;
  if (gemm.b.is_shared) test_case.slots[StrideB] = 0;
  add_matrix(test_case,
             {.name = "C",
              .access = gemm.epilogue.reads_c ? Access::ReadWrite : Access::Write,
              .expected_slot = expected_slot,
              .allowed_slot = allowed_slot},
             given_c, gemm.stored_c());
  if (gemm.epilogue.bias != Bias::None) {
    const int64_t groups = gemm.grouping == Grouping::M ? gemm.shape.batch : 1;
    const int64_t count = gemm.epilogue.bias == Bias::Row ? gemm.shape.m : groups * gemm.shape.n;
    test_case.buffers.push_back({.name = "bias", .slot = AddressBias, .type = gemm.c.type, .count = count});
  }
  test_case.slots[Alpha] = std::bit_cast<uint32_t>(1.0F);
  // Below 1, so that C stays bounded while the timed launches update it again and again.
  test_case.slots[Beta] = std::bit_cast<uint32_t>(gemm.epilogue.reads_c ? 0.5F : 0.0F);
  return test_case;
}

TestCase test_case(const Gemm& gemm, const DeviceFacts& device) {
  TestCase test_case = test_operands(gemm);
  // The scales and their product differ from each other and from 1, so a kernel that drops or repeats one fails.
  if (gemm.a.scaling == Scaling::Tensor) test_case.buffers.push_back(scale("scale_a", AddressScaleA, 0.375));
  if (gemm.b.scaling == Scaling::Tensor) test_case.buffers.push_back(scale("scale_b", AddressScaleB, 1.75));
  test_case.reference.launches.push_back(reference_launch(gemm, device));
  return test_case;
}

}  // namespace autotune::gemm
