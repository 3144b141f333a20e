#pragma once

#include <gtest/gtest.h>

#include <cstring>

#include "support/cublas_calls.hpp"
#include "support/problems.hpp"

namespace autotune::test {

/// Sends random calls to cuBLAS with and without the drop-in, and expects the same statuses and the same bytes. The
/// inputs' parts are -1, 0 and 1, so every sum is exact in every type.
class CublasComparison {
 public:
  static constexpr size_t part_bytes = 1 << 17;
  static constexpr size_t arena_bytes = 5 * part_bytes;

  /// Both the host and the GPU can use the arena. `wait` waits for the GPU.
  CublasComparison(const cublas::Api& api, void* arena, std::function<void()> wait, std::vector<int> types,
                   unsigned seed)
      : api_(api), arena_(static_cast<char*>(arena)), wait_(std::move(wait)), types_(std::move(types)), random_(seed) {}

  /// Returns the status.
  int compare_one(cublas::Handle handle) { return compare(random_call(), handle); }

  /// The same for an e4m3 call with scale modes. The scales are 1, 2 and 4, so the sums stay exact in f32.
  int compare_one_with_scale_modes(cublas::Handle handle) { return compare(random_scaled_call(), handle); }

 private:
  int compare(const CublasCall& call, cublas::Handle handle) {
    for (size_t part = 0; part < 5; ++part) fill(part, part < 2 ? call.a.type : call.c.type);
    if (call.attributes.contains(cublas::ScaleAMode)) {
      std::generate_n(reinterpret_cast<float*>(arena_ + 4 * part_bytes), 2 * most_scales,
                      [&] { return static_cast<float>(1 << random_() % 3); });
    }
    const std::string before(arena_, arena_bytes);
    std::array<std::pair<int, std::string>, 2> results;
    for (const bool uses_drop_in : {false, true}) {
      std::memcpy(arena_, before.data(), arena_bytes);
      auto& [status, bytes] = results.at(uses_drop_in);
      status = call.run({api_, uses_drop_in}, handle);
      wait_();
      clear_signs_of_zeros(real_bytes_of(call.c.type));
      bytes.assign(arena_, arena_bytes);
    }
    const std::string name = fmt::format(
        "function {} {}x{}x{} batch {} ops {} {} types {} {} leading {} {} {} orders {} {} {} alpha {} {} beta {} {}",
        int{call.function}, call.m, call.n, call.k, call.batch, call.trans_a, call.trans_b, call.a.type, call.c.type,
        call.a.leading, call.b.leading, call.c.leading, call.a.order, call.b.order, call.c.order, call.alpha.real(),
        call.alpha.imag(), call.beta.real(), call.beta.imag());
    EXPECT_EQ(results[1].first, results[0].first) << name << testing::PrintToString(call.attributes);
    EXPECT_TRUE(results[1].second == results[0].second) << name << testing::PrintToString(call.attributes);
    return results[0].first;
  }

  static constexpr size_t most_scales = 2048;

  static size_t real_bytes_of(int type) { return bytes_of(type) / (cublas::is_complex(type) ? 2 : 1); }

  bool one_in(unsigned count) { return random_() % count == 0; }

  void fill(size_t part, int type) {
    const size_t size = real_bytes_of(type);
    const std::map<size_t, uint64_t> ones{
        {8, 0x3ff0000000000000}, {4, 0x3f800000}, {2, type == cublas::R16F ? 0x3c00 : 0x3f80}, {1, 0x38}};
    const std::array<uint64_t, 3> values{0, ones.at(size), ones.at(size) | uint64_t{1} << (8 * size - 1)};
    char* start = arena_ + part * part_bytes;
    // A prime period, so that no two lines are alike.
    size_t filled = 1009 * size;
    for (size_t at = 0; at < filled; at += size) std::memcpy(start + at, &values.at(random_() % 3), size);
    for (; filled < part_bytes; filled *= 2) std::memcpy(start + filled, start, std::min(filled, part_bytes - filled));
  }

  void clear_signs_of_zeros(size_t size) {
    const uint64_t minus_zero = uint64_t{1} << (8 * size - 1);
    for (char* at = arena_ + 2 * part_bytes; at < arena_ + 3 * part_bytes; at += size) {
      if (std::memcmp(at, &minus_zero, size) == 0) std::memset(at, 0, size);
    }
  }

  /// Those of f64 and c128 need more bits than a float has.
  stand_in::Number random_scalar(int type, const std::vector<double>& choices) {
    const auto part = [&] { return pick(random_, choices) * (cublas::is_double(type) && one_in(2) ? 1 + 0x1p-30 : 1); };
    const double real = part();
    return {real, cublas::is_complex(type) && one_in(2) ? part() : 0};
  }

  CublasCall random_call() {
    using namespace cublas;
    using enum CublasCall::Function;
    const int input = pick(random_, types_);
    const bool is_narrow = !is_single(input) && !is_double(input);
    // Now and then, a function gets types that are not its own.
    std::vector functions{is_complex(input) != one_in(8) ? CgemmEx : SgemmEx,
                          GemmEx,
                          GemmStridedEx,
                          GemmPointersEx,
                          LtMatmul,
                          LtMatmul,
                          LtMatmul};
    if (!is_narrow) functions.insert(functions.end(), {Typed, TypedStrided, TypedPointers});
    CublasCall call{.function = pick(random_, functions), .is_64 = one_in(2), .compute_type = compute_type_of(input)};
    const bool is_lt = call.function == LtMatmul;
    const bool is_batched =
        is_lt || call.function == TypedStrided || call.function == GemmStridedEx || call.has_pointer_arrays();
    const bool is_aligned = one_in(2);
    for (int64_t* size : {&call.m, &call.n, &call.k})
      *size = is_aligned ? pick<int64_t>(random_, {16, 32, 48}) : pick<int64_t>(random_, {1, 2, 7, 24, 33});
    call.batch = is_batched ? pick<int64_t>(random_, {1, 2, input == C64F ? 2 : 3}) : 1;
    call.trans_a = pick<int>(random_, {OpN, OpT, OpT, OpC});
    call.trans_b = pick<int>(random_, {OpN, OpN, OpT, OpC});
    call.alpha = random_scalar(input, {1, 1, -2, 0});
    call.beta = random_scalar(input, {0, 0, 1, -2});
    call.pointer_arrays = reinterpret_cast<void**>(arena_ + 4 * part_bytes);

    const int output = is_narrow && one_in(3) ? R32F : input == R8FE4M3 ? R16BF : input;
    const auto matrix = [&](size_t part, int type, int operation, int64_t rows, int64_t columns) {
      const int32_t order = is_lt && one_in(4) ? RowOrder : ColumnOrder;
      if ((operation != OpN) != (order == RowOrder)) std::swap(rows, columns);
      const int64_t leading = rows + (is_aligned ? 16 : 1) * pick<int64_t>(random_, {0, 0, 1});
      // cuBLAS cannot see the pointers in an array, so it requires them to be aligned.
      const int64_t multiple = call.has_pointer_arrays() ? 16 : 1;
      const size_t offset = is_aligned || is_lt || multiple > 1 ? 0 : bytes_of(type) * (random_() % 3);
      const int64_t stride = (leading * columns + multiple - 1) / multiple * multiple;
      return CublasCall::Matrix{arena_ + part * part_bytes + offset, type, leading, part < 2 && one_in(5) ? 0 : stride,
                                order};
    };
    call.a = matrix(0, input, call.trans_a, call.m, call.k);
    call.b = matrix(1, input, call.trans_b, call.k, call.n);
    call.c = matrix(2, output, OpN, call.m, call.n);
    if (is_single(input) && one_in(4)) call.compute_type = Compute32FFastTf32;
    if (is_lt && one_in(is_complex(input) ? 8 : 2)) {
      call.attributes[Epilogue] = pick<int32_t>(random_, {EpilogueBias, EpilogueRelu, EpilogueBias | EpilogueRelu});
      if ((call.attributes[Epilogue] & EpilogueBias) != 0 || one_in(4))
        call.pointers[BiasPointer] = arena_ + 3 * part_bytes;
      if (input == R8FE4M3) call.attributes[BiasType] = output;
    }
    if (is_lt && one_in(6)) call.other_c = arena_ + 4 * part_bytes;
    if (one_in(4)) spoil(call);
    return call;
  }

  /// Some have modes or sizes that cuBLASLt refuses, or that the drop-in forwards.
  CublasCall random_scaled_call() {
    using namespace cublas;
    CublasCall call{.function = CublasCall::LtMatmul,
                    .m = pick<int64_t>(random_, {16, 48, 144}),
                    .n = pick<int64_t>(random_, {4, 7, 16, 20, 132}),
                    .k = pick<int64_t>(random_, {128, 256, 400, 640}),
                    .alpha = pick<double>(random_, {1, -2}),
                    .beta = pick<double>(random_, {0, 0, 1})};
    call.a = {arena_, R8FE4M3, call.k};
    call.b = {arena_ + part_bytes, R8FE4M3, call.k};
    call.c = {arena_ + 2 * part_bytes, one_in(2) ? R32F : R16BF, call.m};
    const auto [a_mode, b_mode] = pick<std::pair<int32_t, int32_t>>(random_, {{OuterVectorScale, OuterVectorScale},
                                                                              {OuterVectorScale, OuterVectorScale},
                                                                              {Block128Scale, Vector128Scale},
                                                                              {Block128Scale, Vector128Scale},
                                                                              {Vector128Scale, Block128Scale},
                                                                              {Vector128Scale, Vector128Scale},
                                                                              {Block128Scale, Block128Scale},
                                                                              {ScalarScale, OuterVectorScale}});
    call.attributes = {{ScaleAMode, a_mode}, {ScaleBMode, b_mode}};
    const auto* scales = reinterpret_cast<const float*>(arena_ + 4 * part_bytes);
    call.pointers = {{ScaleAPointer, scales}, {ScaleBPointer, scales + most_scales}};
    // These sums need more bits than bf16 has, and cuBLASLt's results differ in their rounding once C is added.
    if (call.c.type == R16BF) call.beta = 0;
    if (call.c.type == R16BF && one_in(3)) {
      call.attributes[Epilogue] = EpilogueBias;
      call.pointers[BiasPointer] = arena_ + 3 * part_bytes;
    }
    return call;
  }

  void spoil(CublasCall& call) {
    int64_t& size = *pick<int64_t*>(random_, {&call.m, &call.n, &call.k});
    int64_t& leading = pick<CublasCall::Matrix*>(random_, {&call.a, &call.b, &call.c})->leading;
    const bool is_lt = call.function == CublasCall::LtMatmul;
    const auto fault = random_() % 6;
    if (fault == 0) size = 0;
    if (fault == 1 && !is_lt) size = -1;
    if (fault == 2) leading = 0;
    if (fault == 3) leading = std::min({call.m, call.n, call.k}) - 1;
    if (fault == 4) call.trans_b = pick<int>(random_, {cublas::OpConjugate, 7});
    if (fault == 5 && call.function > CublasCall::TypedPointers)
      call.b.type = call.a.type == cublas::R32F ? cublas::R16BF : cublas::R32F;
  }

  cublas::Api api_;
  char* arena_;
  std::function<void()> wait_;
  std::vector<int> types_;
  std::mt19937 random_;
};

}  // namespace autotune::test
