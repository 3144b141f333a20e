// Calls of cuBLAS, made either of the library itself or of the drop-in in front of it.
#pragma once

#include <dlfcn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "baseline/cublas_api.hpp"
#include "cublas/control.hpp"
#include "support/problems.hpp"
#include "support/shell.hpp"

namespace autotune::test {

inline void* drop_in() { return dlopen(built_file("../lib/libautotune_cublas.so").c_str(), RTLD_NOW); }

inline void attach_drop_in(const cublas::Runtime* runtime, int32_t math = cublas::no_math) {
  reinterpret_cast<decltype(&autotune_cublas_attach)>(dlsym(drop_in(), "autotune_cublas_attach"))(runtime, math);
}

struct Cublas {
  /// Calls the drop-in's function if there is one, as a program that has preloaded it would.
  template <class... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    const std::string version =
        fmt::format("libcublas{}.so.{}", name.starts_with("cublasLt") ? "Lt" : "", api.lt_version() / 10000);
    void* ours = uses_drop_in ? dlvsym(drop_in(), name.c_str(), version.c_str()) : nullptr;
    using Function = int(Arguments...);
    return (ours != nullptr ? reinterpret_cast<Function*>(ours)
                            : api.library.function<Function>(name.c_str()))(arguments...);
  }

  cublas::Api api;
  bool uses_drop_in = true;
};

/// In cuBLAS's terms.
struct CublasCall {
  enum Function { Sgemm, SgemmStrided, SgemmEx, GemmEx, GemmStridedEx, LtMatmul };

  struct Matrix {
    void* data;
    int type;
    int64_t leading;
    int64_t stride = 0;
    int32_t order = cublas::ColumnOrder;
  };

  Function function = GemmEx;
  bool is_64 = false;
  int trans_a = cublas::OpT;
  int trans_b = cublas::OpN;
  int64_t m = 2048, n = 512, k = 1024, batch = 1;
  float alpha = 1;
  float beta = 0;
  Matrix a{as_pointer(uint64_t{1} << 41), cublas::R16BF, 1024};
  Matrix b{as_pointer(uint64_t{2} << 41), cublas::R16BF, 1024};
  Matrix c{as_pointer(uint64_t{3} << 41), cublas::R16BF, 2048};
  int compute_type = cublas::Compute32F;
  int algorithm = cublas::GemmDefault;

  // For cublasLtMatmul.
  std::map<int, int32_t> attributes;
  std::map<int, const void*> pointers;
  const void* other_c = nullptr;
  std::optional<cublas::Algorithm> lt_algorithm;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  CUstream stream = nullptr;

  int run(const Cublas& on, cublas::Handle handle) const {
    return function == LtMatmul ? matmul(on, handle) : is_64 ? gemm<int64_t>(on, handle) : gemm<int>(on, handle);
  }

  template <class Int>
  int gemm(const Cublas& on, cublas::Handle handle) const {
    const auto call = [&](const std::string& name, auto... rest) {
      return on.call(name + (is_64 ? "_64" : ""), handle, trans_a, trans_b, Int(m), Int(n), Int(k), &alpha, rest...);
    };
    const Int lda = Int(a.leading), ldb = Int(b.leading), ldc = Int(c.leading);
    switch (function) {
      case Sgemm:
        return call("cublasSgemm_v2", a.data, lda, b.data, ldb, &beta, c.data, ldc);
      case SgemmStrided:
        return call("cublasSgemmStridedBatched", a.data, lda, a.stride, b.data, ldb, b.stride, &beta, c.data, ldc,
                    c.stride, Int(batch));
      case SgemmEx:
        return call("cublasSgemmEx", a.data, a.type, lda, b.data, b.type, ldb, &beta, c.data, c.type, ldc);
      case GemmEx:
        return call("cublasGemmEx", a.data, a.type, lda, b.data, b.type, ldb, &beta, c.data, c.type, ldc, compute_type,
                    algorithm);
      default:
        return call("cublasGemmStridedBatchedEx", a.data, a.type, lda, a.stride, b.data, b.type, ldb, b.stride, &beta,
                    c.data, c.type, ldc, c.stride, Int(batch), compute_type, algorithm);
    }
  }

  int matmul(const Cublas& on, cublas::Handle handle) const {
    const cublas::Api& api = on.api;
    const auto layout = [&](const Matrix& matrix, int operation, int64_t rows, int64_t columns) {
      if (operation != cublas::OpN) std::swap(rows, columns);
      cublas::Handle made = nullptr;
      api.layout_create(&made, matrix.type, static_cast<uint64_t>(rows), static_cast<uint64_t>(columns),
                        matrix.leading);
      api.layout_set(made, cublas::LayoutOrder, &matrix.order, sizeof matrix.order);
      api.layout_set(made, cublas::BatchCount, &batch, sizeof(int32_t));
      api.layout_set(made, cublas::BatchStride, &matrix.stride, sizeof matrix.stride);
      return made;
    };
    const std::array layouts{layout(a, trans_a, m, k), layout(b, trans_b, k, n), layout(c, 0, m, n),
                             layout(c, 0, m, n)};
    cublas::Handle description = nullptr;
    api.matmul_create(&description, compute_type, cublas::R32F);
    api.matmul_set(description, cublas::TransA, &trans_a, sizeof trans_a);
    api.matmul_set(description, cublas::TransB, &trans_b, sizeof trans_b);
    for (const auto& [attribute, value] : attributes) api.matmul_set(description, attribute, &value, sizeof value);
    for (const auto& [attribute, value] : pointers) api.matmul_set(description, attribute, &value, sizeof(void*));
    const int status = on.call("cublasLtMatmul", handle, description, &alpha, a.data, layouts[0], b.data, layouts[1],
                               &beta, other_c != nullptr ? other_c : c.data, layouts[2], c.data, layouts[3],
                               lt_algorithm ? &*lt_algorithm : nullptr, workspace, workspace_bytes, stream);
    api.matmul_destroy(description);
    for (cublas::Handle each : layouts) api.layout_destroy(each);
    return status;
  }
};

/// Sends random calls to cuBLAS with and without the drop-in, and expects the same statuses and the same bytes. The
/// inputs are -1, 0 and 1, so every sum is exact in every type.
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
      clear_signs_of_zeros(size_of(call.c.type));
      bytes.assign(arena_, arena_bytes);
    }
    const std::string name = fmt::format(
        "function {} {}x{}x{} batch {} ops {} {} types {} {} leading {} {} {} orders {} {} {}", int{call.function},
        call.m, call.n, call.k, call.batch, call.trans_a, call.trans_b, call.a.type, call.c.type, call.a.leading,
        call.b.leading, call.c.leading, call.a.order, call.b.order, call.c.order);
    EXPECT_EQ(results[1].first, results[0].first) << name << testing::PrintToString(call.attributes);
    EXPECT_TRUE(results[1].second == results[0].second) << name << testing::PrintToString(call.attributes);
    return results[0].first;
  }

  static constexpr size_t most_scales = 2048;

  static size_t size_of(int type) { return type == cublas::R32F ? 4 : type == cublas::R8FE4M3 ? 1 : 2; }

  bool one_in(unsigned count) { return random_() % count == 0; }

  void fill(size_t part, int type) {
    const std::map<int, uint32_t> ones{
        {cublas::R32F, 0x3f800000}, {cublas::R16F, 0x3c00}, {cublas::R16BF, 0x3f80}, {cublas::R8FE4M3, 0x38}};
    const size_t size = size_of(type);
    const std::array values{0U, ones.at(type), ones.at(type) | 1U << (8 * size - 1)};
    char* start = arena_ + part * part_bytes;
    // A prime period, so that no two lines are alike.
    size_t filled = 1009 * size;
    for (size_t at = 0; at < filled; at += size) std::memcpy(start + at, &values.at(random_() % 3), size);
    for (; filled < part_bytes; filled *= 2) std::memcpy(start + filled, start, std::min(filled, part_bytes - filled));
  }

  void clear_signs_of_zeros(size_t size) {
    const uint32_t minus_zero = 1U << (8 * size - 1);
    for (char* at = arena_ + 2 * part_bytes; at < arena_ + 3 * part_bytes; at += size) {
      if (std::memcmp(at, &minus_zero, size) == 0) std::memset(at, 0, size);
    }
  }

  CublasCall random_call() {
    using namespace cublas;
    CublasCall call{.function = static_cast<CublasCall::Function>(std::min(random_() % 8, 5UL)), .is_64 = one_in(2)};
    const bool is_lt = call.function == CublasCall::LtMatmul;
    const bool is_batched =
        is_lt || call.function == CublasCall::SgemmStrided || call.function == CublasCall::GemmStridedEx;
    const bool is_aligned = one_in(2);
    for (int64_t* size : {&call.m, &call.n, &call.k})
      *size = is_aligned ? pick<int64_t>(random_, {16, 32, 48}) : pick<int64_t>(random_, {1, 2, 7, 24, 33});
    call.batch = is_batched ? pick<int64_t>(random_, {1, 1, 3}) : 1;
    call.trans_a = pick<int>(random_, {OpN, OpT, OpT, OpC});
    call.trans_b = pick<int>(random_, {OpN, OpN, OpT});
    call.alpha = pick<float>(random_, {1, 1, -2, 0});
    call.beta = pick<float>(random_, {0, 0, 1, -2});

    const int input = call.function <= CublasCall::SgemmStrided ? R32F : pick(random_, types_);
    const int output = input == R32F || one_in(3) ? R32F : input == R8FE4M3 ? R16BF : input;
    const auto matrix = [&](size_t part, int type, int operation, int64_t rows, int64_t columns) {
      const int32_t order = is_lt && one_in(4) ? RowOrder : ColumnOrder;
      if ((operation != OpN) != (order == RowOrder)) std::swap(rows, columns);
      const int64_t leading = rows + (is_aligned ? 16 : 1) * pick<int64_t>(random_, {0, 0, 1});
      const size_t offset = is_aligned || is_lt ? 0 : size_of(type) * (random_() % 3);
      return CublasCall::Matrix{arena_ + part * part_bytes + offset, type, leading,
                                part < 2 && one_in(5) ? 0 : leading * columns, order};
    };
    call.a = matrix(0, input, call.trans_a, call.m, call.k);
    call.b = matrix(1, input, call.trans_b, call.k, call.n);
    call.c = matrix(2, output, OpN, call.m, call.n);
    if (input == R32F && one_in(4)) call.compute_type = Compute32FFastTf32;
    if (is_lt && one_in(2)) {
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
                    .alpha = pick<float>(random_, {1, -2}),
                    .beta = pick<float>(random_, {0, 0, 1})};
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
    if (fault == 4) call.trans_b = 7;
    if (fault == 5 && call.function > CublasCall::SgemmStrided)
      call.b.type = call.a.type == cublas::R32F ? cublas::R16BF : cublas::R32F;
  }

  cublas::Api api_;
  char* arena_;
  std::function<void()> wait_;
  std::vector<int> types_;
  std::mt19937 random_;
};

}  // namespace autotune::test
