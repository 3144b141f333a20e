#include "gemm/problem/test_case.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gemm/passes/arguments.hpp"
#include "gemm/wide/wide.hpp"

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

/// With pointer arrays, each operand's matrices lie in one buffer, whose address and stride have slots of their own.
constexpr size_t first_pool_slot = allowed_slot + 1;
constexpr std::array<const Location*, 3> locations{&given_a, &given_b, &given_c};

constexpr size_t pool_slot(size_t operand) { return first_pool_slot + 2 * operand; }

/// B's pointers run backwards, so a kernel fails if it takes the matrices to lie in order.
constexpr bool is_listed_backwards(size_t operand) { return operand == 1; }

/// Puts arrays of pointers in the place of A, B and C, which are the first buffers.
void add_pointer_arrays(TestCase& test_case, int64_t batch) {
  test_case.slots.resize(pool_slot(locations.size()));
  for (size_t operand = 0; operand < locations.size(); ++operand) {
    const Location& location = *locations[operand];
    Buffer& pool = test_case.buffers[operand];
    pool.slot = pool_slot(operand);
    // cuBLAS, the baseline, takes pointers to be as aligned as the leading dimension allows.
    pool.misalignment = 0;
    const uint64_t stride = std::exchange(test_case.slots[location.batch_stride.value], 0);
    test_case.slots[pool.slot + 1] = stride;
    const int64_t step = static_cast<int64_t>(stride) * size_of(pool.type);
    const auto list = [operand, batch, step] {
      std::vector<StoredPointer> pointers(static_cast<size_t>(batch));
      for (int64_t i = 0; StoredPointer & pointer : pointers) {
        pointer = {i * 8, pool_slot(operand), (is_listed_backwards(operand) ? batch - 1 - i : i) * step};
        ++i;
      }
      return pointers;
    };
    test_case.buffers.push_back({.name = pool.name + "'s pointers",
                                 .slot = location.address.value,
                                 .type = ElementType::U64,
                                 .count = batch,
                                 .fill = {Fill::Kind::Uniform},
                                 .pointers = list});
  }
}

/// A, B and C as a reference takes them. It reads no pointer arrays.
std::array<Words, 3> strided_matrices(const Gemm& gemm) {
  std::array<Words, 3> matrices;
  for (size_t operand = 0; operand < matrices.size(); ++operand) {
    Location location = *locations[operand];
    if (gemm.has_pointer_arrays) {
      const size_t stride_slot = pool_slot(operand) + 1;
      location.address = Word::slot(pool_slot(operand));
      location.batch_stride = Word::slot(stride_slot);
      if (is_listed_backwards(operand)) {
        location.address.offset.terms[0] = {stride_slot, (gemm.shape.batch - 1) * size_of(gemm.input_type())};
        location.batch_stride = {.offset = {.terms = {{{stride_slot, -1}}}}};
      }
    }
    matrices[operand] = location.words();
  }
  return matrices;
}

/// The bench knows only real types. Its normal values have only 24 bits, which FP32 arithmetic would keep, so doubles
/// are uniform, with about the same variance. Those are short multiples of the range's end, whose square must therefore
/// be a long number: with the square root of 3, FP64 sums would be nearly exact.
void adapt_to_wide_type(Buffer& buffer) {
  buffer.count *= parts_of(buffer.type);
  buffer.misalignment *= parts_of(buffer.type);
  buffer.type = real_type_of(buffer.type);
  if (buffer.type == ElementType::F64) buffer.fill = {Fill::Kind::Uniform, -1.7321, 1.7321};
}

Launch reference_launch(const Gemm& gemm, const DeviceFacts& device) {
  const std::array<Words, 3> matrices = strided_matrices(gemm);
  if (is_wide(gemm.input_type())) return wide_reference(gemm, device, matrices);
  Words epilogue = epilogue_words();
  std::ranges::copy(matrices[2], epilogue.begin());
  Launch launch;
  if (const auto& [m, n, k, batch] = gemm.shape; batch > 1 && std::max({m, n, k}) <= 32) {
    launch.kernel =
        make_kernel(gemm, architecture_name(device), "gemm/problem/small_reference.cu", "gemm_small_reference", {});
    launch.grid.x = std::min<int64_t>(ceil_div(batch * m * n, 256), 1 << 20);
    launch.block = {256};
  } else {
    launch.kernel = make_kernel(gemm, architecture_name(device), "gemm/problem/reference.cu", "gemm_reference", {});
    launch.grid.x = std::min<int64_t>(tile_count(gemm.shape, {64, 64}), 1 << 20);
    launch.block = {16, 16};
  }
  launch.arguments = {shape_words(gemm.shape),
                      matrices[0],
                      matrices[1],
                      epilogue,
                      tolerance_words(gemm),
                      Words{Word::slot(expected_slot)},
                      Words{Word::slot(allowed_slot)}};
  return launch;
}

}  // namespace

/// The worst-case bound grows with K, and would let a deep product lose a whole tile of terms unnoticed. On random data
/// rounding errors grow with its square root.
Words tolerance_words(const Gemm& gemm) {
  const double roundings = 16 + 2 * std::sqrt(static_cast<double>(gemm.shape.k * parts_of(gemm.c.type)));
  const ElementType real_type = real_type_of(gemm.c.type);
  if (real_type == ElementType::F64)
    return {Word::real(roundings * 0x1p-53), Word::real(0x1p-50), Word::real(0x1p-126)};
  const double accumulation = roundings * 0x1p-24;
  // TF32 rounds the inputs, and Hopper keeps about 14 bits of a sum of e4m3 products until it is moved into FP32.
  const double input_rounding = gemm.math == Math::Tf32 ? 0x1p-9 : gemm.input_type() == ElementType::E4M3 ? 0x1p-10 : 0;
  constexpr std::array output_rounding{0x1p-21, 0x1.01p-11, 0x1.01p-8};
  return {Word::real(accumulation + input_rounding), Word::real(output_rounding.at(static_cast<size_t>(real_type))),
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
  test_case.slots[Alpha] = scalar_bits(gemm.input_type(), 1);
  // Below 1, so that C stays bounded while the timed launches update it again and again.
  test_case.slots[Beta] = scalar_bits(gemm.input_type(), gemm.epilogue.reads_c ? 0.5 : 0);
  if (gemm.has_pointer_arrays) add_pointer_arrays(test_case, gemm.shape.batch);
  for (Buffer& buffer : test_case.buffers) adapt_to_wide_type(buffer);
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
