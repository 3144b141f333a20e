#include "gemm/problem/test_case.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "gemm/linear/family.hpp"
#include "gemm/linear/linear.hpp"

namespace autotune::gemm {
namespace {

/// A word of scales from 2^-8 to 2^-6, so that no result overflows f16.
uint32_t random_scales(ElementType type, uint32_t bits) {
  if (type == ElementType::U8) return 0x77777777U + (bits & 0x01010101U);
  if (type == ElementType::F16) return 0x1c001c00U + (bits & 0x07ff07ffU);
  return type == ElementType::BF16 ? 0x3b803b80U + (bits & 0x00ff00ffU) : 0x3b800000U + (bits & 0x00ffffffU);
}

/// Random units. e4m3 values lose a bit of their exponent, which leaves them below 32, and none of them NaN.
void generate_units(const WeightFormat& format, int64_t offset, std::span<char> bytes) {
  const int64_t unit_bytes = format.unit_bytes();
  const int64_t zeros_at = format.unit_value_bytes() + format.unit_scales() * size_of(format.scale_type);
  const uint32_t value_mask = format.code == WeightCode::E4m3 ? 0xdfdfdfdfU : ~0U;
  std::mt19937 random(static_cast<uint32_t>(offset >> 20));
  int64_t in_unit = offset % unit_bytes;
  for (size_t at = 0; at < bytes.size(); at += 4, in_unit = in_unit + 4 == unit_bytes ? 0 : in_unit + 4) {
    const auto bits = static_cast<uint32_t>(random());
    const uint32_t word = in_unit < format.unit_value_bytes() ? bits & value_mask
                          : in_unit < zeros_at                ? random_scales(format.scale_type, bits)
                                                              : bits & 0x0f0f0f0fU;
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

Buffer generated(const char* name, Slot slot, int64_t words, decltype(DataFile::generate) generate) {
  return {.name = name,
          .slot = slot,
          .type = ElementType::I32,
          .count = words,
          .fill = {.kind = Fill::Kind::File, .file = {.generate = std::move(generate)}}};
}

/// Block scales get the strides that cuBLASLt needs. `first_stride` is the slot of the stride along M or N.
int64_t add_scales(TestCase& test_case, Buffer buffer, Scaling scaling, Slot first_stride, int64_t lines, int64_t k,
                   int64_t matrices) {
  const int64_t k_blocks = ceil_div(k, scale_block);
  int64_t count = 1;
  uint64_t* strides = &test_case.slots[first_stride];
  if (scaling == Scaling::Block) {
    strides[0] = static_cast<uint64_t>(round_up(k_blocks, 4));
    strides[1] = 1;
    count = round_up(k_blocks, 4) * ceil_div(lines, scale_block);
  } else if (scaling != Scaling::Tensor) {
    strides[0] = 1;
    strides[1] = static_cast<uint64_t>(scaling == Scaling::Row ? 0 : round_up(lines, 4));
    count = scaling == Scaling::Row ? lines : round_up(lines, 4) * k_blocks;
  }
  buffer.count = count * matrices;
  buffer.fill = {Fill::Kind::Uniform, 0.25, 2};
  test_case.buffers.push_back(std::move(buffer));
  return count;
}

Launch linear_reference(const Gemm& gemm, const DeviceFacts& device) {
  // Rounding a scaled weight errs by at most its type's unit roundoff. Four of those are seven standard deviations.
  const double roundoff = gemm.input_type() == ElementType::F16 ? 0x1p-11 : 0x1p-8;
  Words tolerance = tolerance_words(gemm);
  tolerance.push_back(
      Word::real(gemm.weights.code == WeightCode::Int4 && linear::can_scale_weights(gemm) ? 4 * roundoff : 0));
  const int64_t groups = std::min<int64_t>(gemm.shape.batch, 4096);
  const int64_t rows = gemm.grouping == Grouping::M ? ceil_div(gemm.shape.m, groups) : gemm.shape.m;
  return {.kernel = linear::make_kernel(gemm, architecture_name(device), "gemm/linear/check/reference.cu",
                                        "linear_reference", {}),
          .grid = {std::min<int64_t>(ceil_div(rows, 64) * ceil_div(gemm.shape.n, 64), 1 << 16), groups},
          .block = {16, 16},
          .arguments = {linear::product_words(gemm), tolerance, Words{Word::slot(expected_slot)},
                        Words{Word::slot(allowed_slot)}}};
}

}  // namespace

std::vector<int32_t> test_ends(const Gemm& gemm) {
  const int64_t rows = gemm.grouping == Grouping::K ? gemm.shape.k : gemm.shape.m;
  const int64_t together = std::max<int64_t>(ceil_div(rows, 1 << 20), 1);
  std::vector<int32_t> ends(static_cast<size_t>(gemm.shape.batch));
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the routing must be the same on every run
  for (int64_t row = 0; row < rows; row += together)
    ends[random() % ends.size()] += static_cast<int32_t>(std::min(together, rows - row));
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return ends;
}

TestCase linear_test_case(const Gemm& gemm, const DeviceFacts& device) {
  const auto& [m, n, k, groups] = gemm.shape;
  TestCase test_case = test_operands(gemm);
  std::vector<Buffer>& buffers = test_case.buffers;
  if (gemm.weights.is_quantized()) {
    *std::ranges::find(buffers, AddressB, &Buffer::slot) =
        generated("B", AddressB, groups * gemm.weights.bytes(n, k) / 4, std::bind_front(generate_units, gemm.weights));
  }
  if (gemm.input_type() == ElementType::E4M3) {
    add_scales(test_case, {.name = "scale_a", .slot = AddressScaleA}, gemm.a.scaling, ScaleAStrideM, m, k, 1);
    test_case.slots[ScaleBStrideGroup] = static_cast<uint64_t>(
        add_scales(test_case, {.name = "scale_b", .slot = AddressScaleB}, gemm.b.scaling, ScaleBStrideN, n, k, groups));
  }
  if (gemm.grouping != Grouping::None) {
    buffers.push_back(generated("ends", AddressEnds, groups, [gemm](int64_t offset, std::span<char> bytes) {
      std::memcpy(bytes.data(), test_ends(gemm).data() + offset / 4, bytes.size());
    }));
  }
  // The product of a gate's two halves would overflow f16 at a large K.
  if (gemm.epilogue.is_gated()) test_case.slots[Alpha] = std::bit_cast<uint32_t>(1 / std::sqrt(static_cast<float>(k)));
  test_case.reference.launches.push_back(linear_reference(gemm, device));
  return test_case;
}

}  // namespace autotune::gemm
