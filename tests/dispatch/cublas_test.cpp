// What the drop-in makes of cuBLAS's calls. A runtime that computes on the host takes the place of libautotune.
#include "stand_in/cublas/cublas.hpp"

#include <gmock/gmock.h>

#include <set>

#include "api/gemm_call.hpp"
#include "cublas/stored_algorithm.hpp"
#include "support/cublas_comparison.hpp"
#include "support/failure.hpp"

namespace autotune::test {
namespace {

double scale_of(const float* scales, int32_t scaling, int64_t line, int64_t line_stride, int64_t k, int64_t k_stride) {
  if (scales == nullptr) return 1;
  if (scaling <= AUTOTUNE_SCALING_ROW) return scales[scaling == AUTOTUNE_SCALING_ROW ? line * line_stride : 0];
  return scales[line / (scaling == AUTOTUNE_SCALING_128X128 ? 128 : 1) * line_stride + k / 128 * k_stride];
}

void compute_on_host(const autotune_gemm_args& args) {
  using namespace stand_in;
  const int in = cublas::data_types.at(static_cast<size_t>(args.dtype));
  const int out = cublas::data_types.at(static_cast<size_t>(args.out_dtype));
  const auto scalar = [&](const void* pointer, float value) {
    return pointer != nullptr ? load_element(pointer, cublas::scale_type_of(in), 0) : value;
  };
  const Number alpha = scalar(args.alpha_pointer, args.alpha), beta = scalar(args.beta_pointer, args.beta);
  for (int64_t i = 0; i < args.batch; ++i) {
    const auto matrix = [&](const void* data, int type, int32_t operation, int64_t leading, int64_t stride) {
      HostMatrix found{data, type, i * stride, leading, 1, operation >= AUTOTUNE_OP_C};
      if (args.pointer_arrays != 0) found.data = static_cast<void* const*>(data)[i], found.start = 0;
      if (operation == AUTOTUNE_OP_T || operation == AUTOTUNE_OP_C) std::swap(found.row_step, found.column_step);
      return found;
    };
    const HostMatrix a = matrix(args.a, in, args.trans_a, args.lda, args.stride_a);
    const HostMatrix b = matrix(args.b, in, args.trans_b, args.ldb, args.stride_b);
    const HostMatrix c = matrix(args.c, out, AUTOTUNE_OP_N, args.ldc, args.stride_c);
    const auto scaled_a = [&](int64_t row, int64_t k) {
      return a.at(row, k) *
             scale_of(args.scale_a, args.scaling_a, row, args.scale_a_stride_m, k, args.scale_a_stride_k);
    };
    const auto scaled_b = [&](int64_t k, int64_t column) {
      return b.at(k, column) *
             scale_of(args.scale_b, args.scaling_b, column, args.scale_b_stride_n, k, args.scale_b_stride_k);
    };
    multiply(args.m, args.n, args.k, scaled_a, scaled_b, [&](int64_t row, int64_t column, Number sum) {
      sum = alpha * sum + beta * c.at(row, column);
      if (args.bias != nullptr) sum += load_element(args.bias, out, column);
      c.set(row, column, args.activation == AUTOTUNE_ACT_RELU ? std::max(sum.real(), 0.0) : sum);
    });
  }
}

class DropIn : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    current = this;
    real_ = {};
    cublas_.api.create(&handle_);
    attach(cublas::no_math);
  }

  void TearDown() override {
    attach_drop_in(nullptr);
    cublas_.call("cublasDestroy_v2", handle_);
  }

  void attach(int32_t math) {
    const cublas::Runtime runtime{reinterpret_cast<autotune_handle>(this), nullptr, offer, [] { return "it broke"; }};
    attach_drop_in(&runtime, math);
  }

  static autotune_status offer(autotune_handle /*library*/, const autotune_gemm_args* args, autotune_stream stream,
                               autotune_verdict* verdict) {
    try {
      read_call(*args, Pointers::Required);
    } catch (const Failure&) {
      return AUTOTUNE_ERROR_INVALID_ARGUMENT;
    }
    current->offers_.push_back(*args);
    current->stream_ = stream;
    *verdict = current->verdict_;
    if (current->real_.computes && verdict->outcome == AUTOTUNE_OUTCOME_QUEUED) compute_on_host(*args);
    return current->status_;
  }

  /// The arguments with which the call was served. Nothing if cuBLAS got it instead.
  std::optional<autotune_gemm_args> served(const CublasCall& call) {
    offers_.clear();
    real_.products = 0;
    EXPECT_EQ(call.run(cublas_, handle_), cublas::Success);
    EXPECT_EQ(offers_.size() + static_cast<size_t>(real_.products), 1);
    return offers_.empty() ? std::nullopt : std::optional(offers_[0]);
  }

  /// -1 if it is forwarded.
  int32_t math_of(const CublasCall& call) {
    const auto args = served(call);
    return args ? args->math : -1;
  }

  static CublasCall in_type(int type, CublasCall::Function function, std::optional<int> compute_type = {}) {
    CublasCall call{.function = function, .compute_type = compute_type.value_or(cublas::compute_type_of(type))};
    call.a.type = call.b.type = call.c.type = type;
    return call;
  }

  static inline DropIn* current = nullptr;
  Cublas cublas_{cublas::Api(
      SharedLibrary::open(built_file(fmt::format("../stand-in/cublas-{0}/libcublas.so.{0}", GetParam()))).value())};
  stand_in::CublasState& real_ = *cublas_.api.library.function<decltype(stand_in_state)>("stand_in_state")();
  cublas::Handle handle_ = nullptr;
  autotune_verdict verdict_{sizeof(autotune_verdict), AUTOTUNE_OUTCOME_QUEUED, 0, 0, 0, "", 0, 0};
  autotune_status status_ = AUTOTUNE_OK;
  std::vector<autotune_gemm_args> offers_;
  autotune_stream stream_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Cublas, DropIn, testing::Values(12, 13), testing::PrintToStringParamName());

TEST_P(DropIn, RandomCallsGetCublassStatusesAndResults) {
  real_.computes = true;
  std::vector<float> arena(CublasComparison::arena_bytes / sizeof(float));
  CublasComparison comparison(
      cublas_.api, arena.data(), [] {}, {cublas::R32F, cublas::R16BF}, static_cast<unsigned>(GetParam()));
  int refused = 0;
  for (int i = 0; i < 600 && !HasFailure(); ++i) refused += int{comparison.compare_one(handle_) != cublas::Success};
  EXPECT_GT(refused, 50);
  EXPECT_GT(offers_.size(), 350);
}

TEST_P(DropIn, RandomWideCallsGetCublassStatusesAndResults) {
  using namespace cublas;
  real_.computes = true;
  std::vector<stand_in::Number> arena(CublasComparison::arena_bytes / sizeof(stand_in::Number));
  CublasComparison comparison(
      cublas_.api, arena.data(), [] {}, {R64F, C32F, C64F}, static_cast<unsigned>(GetParam()));
  int refused = 0;
  for (int i = 0; i < 500 && !HasFailure(); ++i) refused += int{comparison.compare_one(handle_) != Success};
  EXPECT_GT(refused, 50);
  std::set<std::pair<int32_t, int64_t>> forms;
  std::set<int32_t> operations;
  for (const autotune_gemm_args& args : offers_) {
    forms.emplace(args.dtype, args.pointer_arrays);
    operations.insert({args.trans_a, args.trans_b});
  }
  EXPECT_GT(offers_.size(), 250);
  EXPECT_EQ(forms.size(), 6);
  EXPECT_EQ(operations.size(), 4);
}

TEST_P(DropIn, EveryFunctionServesItsTypes) {
  using namespace cublas;
  using enum CublasCall::Function;
  for (const int type : {R32F, R64F, C32F, C64F}) {
    for (const auto function : {Typed, TypedStrided, TypedPointers, GemmEx, GemmStridedEx, GemmPointersEx, LtMatmul}) {
      for (const bool is_64 : {false, true}) {
        CublasCall call = in_type(type, function);
        call.is_64 = is_64;
        const autotune_gemm_args args = served(call).value();
        EXPECT_EQ(data_types.at(static_cast<size_t>(args.dtype)), type);
        EXPECT_EQ(args.pointer_arrays, int64_t{call.has_pointer_arrays()});
      }
    }
  }
  EXPECT_TRUE(served(in_type(C32F, CgemmEx)));
  EXPECT_TRUE(served({.function = GemmPointersEx}));
}

TEST_P(DropIn, TheHandlesStreamAndWorkspaceAreUsed) {
  EXPECT_EQ(served({})->workspace, nullptr);
  void* workspace = as_pointer(1 << 20);
  cublas_.call("cublasSetWorkspace_v2", handle_, workspace, size_t{4096});
  EXPECT_NE(cublas_.call("cublasSetWorkspace_v2", handle_, as_pointer(1), size_t{8}), cublas::Success);
  EXPECT_EQ(served({})->workspace, workspace);
  EXPECT_EQ(served({})->workspace_bytes, 4096);

  cublas_.call("cublasSetWorkspace_v2", handle_, as_pointer(0), size_t{0});
  EXPECT_NE(served({})->workspace, nullptr);
  EXPECT_EQ(served({})->workspace_bytes, 0);

  cublas_.call("cublasSetStream_v2", handle_, CU_STREAM_PER_THREAD);
  EXPECT_EQ(served({})->workspace, nullptr);
  EXPECT_EQ(stream_, CU_STREAM_PER_THREAD);

  const CublasCall lt{
      .function = CublasCall::LtMatmul, .workspace = workspace, .workspace_bytes = 512, .stream = CU_STREAM_LEGACY};
  EXPECT_EQ(served(lt)->workspace_bytes, 512);
  EXPECT_EQ(stream_, CU_STREAM_LEGACY);
}

TEST_P(DropIn, F32IsNeverLessExactThanAskedFor) {
  using namespace cublas;
  const CublasCall sgemm = in_type(R32F, CublasCall::Typed);
  const CublasCall ex = in_type(R32F, CublasCall::GemmEx);
  const CublasCall tf32 = in_type(R32F, CublasCall::GemmEx, Compute32FFastTf32);
  const auto maths = [&](int mode) {
    cublas_.call("cublasSetMathMode", handle_, mode);
    return std::array{math_of(sgemm), math_of(ex), math_of(tf32), math_of({})};
  };
  EXPECT_EQ(maths(DefaultMath | DisallowReducedPrecisionReduction), (std::array{0, 0, 2, 0}));
  EXPECT_EQ(maths(Tf32Math), (std::array{2, -1, 2, 0}));
  EXPECT_EQ(maths(DefaultMath)[1], 0);
  CublasCall as_cupy = ex;
  as_cupy.algorithm = GemmDefaultTensorOp;
  EXPECT_EQ(math_of(as_cupy), AUTOTUNE_MATH_FMA);
  const int pedantic = 2;
  EXPECT_EQ(maths(pedantic), (std::array{-1, -1, -1, -1}));
  attach(AUTOTUNE_MATH_SPLIT);
  EXPECT_EQ(maths(DefaultMath), (std::array{1, 1, 2, 0}));
  EXPECT_EQ(maths(pedantic), (std::array{-1, -1, -1, -1}));
}

TEST_P(DropIn, WideTypesAndArraysOfPointersAreNeverGivenTf32) {
  using namespace cublas;
  using enum CublasCall::Function;
  const auto maths = [&](int32_t permitted, int mode) {
    attach(permitted);
    cublas_.call("cublasSetMathMode", handle_, mode);
    return std::array{math_of(in_type(R64F, Typed)), math_of(in_type(C64F, GemmEx)), math_of(in_type(C32F, Typed)),
                      math_of(in_type(R32F, TypedPointers))};
  };
  EXPECT_EQ(maths(AUTOTUNE_MATH_FMA, DefaultMath), (std::array{0, 0, 0, 0}));
  EXPECT_EQ(maths(AUTOTUNE_MATH_SPLIT, DefaultMath), (std::array{1, 1, 1, 1}));
  EXPECT_EQ(maths(AUTOTUNE_MATH_TF32, DefaultMath), (std::array{1, 1, 1, 1}));
  // Where the program asks for TF32, cuBLAS may be faster than when it was timed.
  EXPECT_EQ(math_of(in_type(C32F, GemmEx, Compute32FFastTf32)), -1);
  EXPECT_EQ(maths(AUTOTUNE_MATH_FMA, Tf32Math), (std::array{0, 0, -1, -1}));
  const int pedantic = 2;
  const int emulated_f64 = 8;
  for (const int mode : {pedantic, emulated_f64})
    EXPECT_EQ(maths(AUTOTUNE_MATH_SPLIT, mode), (std::array{-1, -1, -1, -1}));
}

TEST_P(DropIn, SplitMayUseThePoolAndGivesWayToFma) {
  attach(AUTOTUNE_MATH_SPLIT);
  cublas_.call("cublasSetWorkspace_v2", handle_, as_pointer(1 << 20), size_t{4096});
  verdict_.outcome = AUTOTUNE_OUTCOME_UNKNOWN;
  in_type(cublas::R32F, CublasCall::Typed).run(cublas_, handle_);
  ASSERT_EQ(offers_.size(), 2);
  EXPECT_EQ(std::pair(offers_[0].math, offers_[0].workspace), std::pair(1, as_pointer(0)));
  EXPECT_EQ(std::pair(offers_[1].math, offers_[1].workspace), std::pair(0, as_pointer(1 << 20)));
  EXPECT_EQ(real_.products, 1);
}

TEST_P(DropIn, WhatIsNotUnderstoodIsForwarded) {
  using namespace cublas;
  EXPECT_FALSE(served({.compute_type = Compute16F}));
  EXPECT_FALSE(served({.algorithm = 3}));
  EXPECT_TRUE(served({.algorithm = GemmDefaultTensorOp}));
  for (const char* setting : {"cublasSetPointerMode_v2", "cublasSetSmCountTarget"}) {
    cublas_.call(setting, handle_, 1);
    EXPECT_FALSE(served({})) << setting;
    cublas_.call(setting, handle_, 0);
  }
  const auto lt = CublasCall::LtMatmul;
  const void* pointer = as_pointer(4096);
  EXPECT_TRUE(served({.function = lt, .other_c = pointer}));
  EXPECT_FALSE(served({.function = lt, .beta = 1, .other_c = pointer}));
  for (const int attribute : {int{MatmulPointerMode}, 15, 90})
    EXPECT_FALSE(served({.function = lt, .attributes = {{attribute, 1}}})) << attribute;
  for (const int attribute : {int{ScaleAPointer}, 20})
    EXPECT_FALSE(served({.function = lt, .pointers = {{attribute, pointer}}})) << attribute;
  const int32_t auxiliary = 128;
  EXPECT_FALSE(served({.function = lt, .attributes = {{Epilogue, EpilogueGelu | auxiliary}}}));
  EXPECT_FALSE(served({.function = lt, .attributes = {{Epilogue, EpilogueBias}}}));
  EXPECT_FALSE(served({.function = lt,
                       .attributes = {{Epilogue, EpilogueBias}, {BiasType, R32F}},
                       .pointers = {{BiasPointer, pointer}}}));
}

TEST_P(DropIn, AnAlgorithmThatCublasWouldRefuseGetsItsError) {
  EXPECT_EQ(
      (CublasCall{.function = CublasCall::LtMatmul, .lt_algorithm = {{stand_in::bad_algorithm}}}.run(cublas_, handle_)),
      stand_in::not_supported);
  EXPECT_EQ((CublasCall{.function = CublasCall::LtMatmul, .lt_algorithm = {{1, 4096}}}.run(cublas_, handle_)),
            stand_in::invalid_value);
  EXPECT_EQ(CublasCall().run(cublas_, nullptr), cublas::NotInitialized);
  EXPECT_TRUE(offers_.empty());
}

TEST_P(DropIn, AFinalRefusalOfAMatmulLastsForItsKindAndSettings) {
  const auto offers_for = [&](const CublasCall& call) {
    offers_.clear();
    real_.products = 0;
    for (int i = 0; i < 3; ++i) EXPECT_EQ(call.run(cublas_, handle_), cublas::Success);
    EXPECT_EQ(real_.products, 3);
    return offers_.size();
  };
  const CublasCall call{.function = CublasCall::LtMatmul};
  verdict_.outcome = AUTOTUNE_OUTCOME_NOT_FASTER;
  EXPECT_EQ(offers_for(call), 3U);
  verdict_.is_final = 1;
  EXPECT_EQ(offers_for(call), 1U);
  EXPECT_EQ(offers_for({.function = CublasCall::LtMatmul, .beta = 1}), 1U);
  attach(cublas::no_math);
  verdict_.outcome = AUTOTUNE_OUTCOME_QUEUED;
  verdict_.is_final = 0;
  EXPECT_TRUE(served(call));
}

TEST_P(DropIn, ScalesAndGeluFollowTheirOperands) {
  CublasCall call{.function = CublasCall::LtMatmul,
                  .attributes = {{cublas::Epilogue, cublas::EpilogueGelu}},
                  .pointers = {{cublas::ScaleAPointer, as_pointer(4)}, {cublas::ScaleBPointer, as_pointer(8)}}};
  call.a.type = call.b.type = cublas::R8FE4M3;
  const autotune_gemm_args args = served(call).value();
  EXPECT_EQ(args.activation, AUTOTUNE_ACT_GELU);
  EXPECT_EQ(args.b, call.a.data);
  EXPECT_EQ(args.scale_b, as_pointer(4));
  EXPECT_EQ(args.scale_a, as_pointer(8));
}

TEST_P(DropIn, CallsWithScaleModesGetCublassResultsWhetherServedOrGivenAnAlgorithm) {
  if (GetParam() == 12) return;  // The stand-in for cuBLAS 12 predates them.
  real_.computes = true;
  std::vector<float> arena(CublasComparison::arena_bytes / sizeof(float));
  CublasComparison comparison(
      cublas_.api, arena.data(), [] {}, {}, 1);
  for (int i = 0; i < 24 && !HasFailure(); ++i) comparison.compare_one_with_scale_modes(handle_);
  std::set<std::pair<int32_t, int32_t>> scalings;
  for (const autotune_gemm_args& args : offers_) scalings.emplace(args.scaling_a, args.scaling_b);
  EXPECT_EQ(scalings, (std::set<std::pair<int32_t, int32_t>>{{1, 1}, {2, 2}, {2, 3}, {3, 2}}));

  const std::string stored = cublas::StoredAlgorithm{cublas_.api.lt_version(), 0, {7}}.text();
  verdict_ = {sizeof verdict_, AUTOTUNE_OUTCOME_NOT_FASTER, AUTOTUNE_SPEEDUP_MEASURED, 0.9, 1e-5, stored.c_str(), 1.3};
  int used = 0;
  for (int i = 0; i < 10 && !HasFailure(); ++i) {
    comparison.compare_one_with_scale_modes(handle_);
    used += int{real_.last_algorithm[0] == 7};
  }
  EXPECT_GT(used, 3);
}

TEST_P(DropIn, ScaleModesAreForwardedWhereTheirLayoutIsInDoubt) {
  using namespace cublas;
  CublasCall blocks{.function = CublasCall::LtMatmul,
                    .attributes = {{ScaleAMode, Block128Scale}, {ScaleBMode, Vector128Scale}},
                    .pointers = {{ScaleAPointer, as_pointer(16)}, {ScaleBPointer, as_pointer(32)}}};
  blocks.a.type = blocks.b.type = R8FE4M3;
  EXPECT_EQ(served(blocks).value().scaling_b, GetParam() == 12 ? 0 : AUTOTUNE_SCALING_128X128);
  if (GetParam() == 12) return;
  const int32_t mxfp8 = 2;
  for (const auto& change : std::vector<std::function<void(CublasCall&)>>{
           [](CublasCall& call) { call.n = 510; }, [](CublasCall& call) { call.batch = 2; },
           [](CublasCall& call) { call.trans_b = OpT; }, [](CublasCall& call) { call.c.order = RowOrder; },
           [](CublasCall& call) { call.pointers[ScaleBPointer] = as_pointer(36); },
           [](CublasCall& call) { call.pointers[ScaleAPointer] = nullptr; },
           [](CublasCall& call) { call.attributes[ScaleAMode] = ScalarScale; },
           [](CublasCall& call) { call.attributes[ScaleAMode] = OuterVectorScale; },
           [](CublasCall& call) { call.attributes[ScaleAMode] = call.attributes[ScaleBMode] = mxfp8; }}) {
    CublasCall call = blocks;
    change(call);
    EXPECT_FALSE(served(call)) << testing::PrintToString(call.attributes);
  }
}

TEST_P(DropIn, AStoredAlgorithmRunsOnlyInItsVersionAndWithItsWorkspace) {
  const cublas::Algorithm algorithm{7, 1024, 0, 0, 0, 0, 0, ~uint64_t{0}};
  const auto used_with = [&](const std::string& text) {
    verdict_ = {
        sizeof verdict_, AUTOTUNE_OUTCOME_NOT_FASTER, AUTOTUNE_SPEEDUP_MEASURED, 0.9, 1e-5, text.c_str(), 1.3, 1};
    EXPECT_EQ(CublasCall().run(cublas_, handle_), cublas::Success);
    return real_.last_algorithm != cublas::Algorithm();
  };
  const std::string stored = cublas::StoredAlgorithm{cublas_.api.lt_version(), 1024, algorithm}.text();
  EXPECT_FALSE(used_with(stored));
  cublas_.call("cublasSetWorkspace_v2", handle_, as_pointer(1 << 20), size_t{1024});
  EXPECT_TRUE(used_with(stored));
  EXPECT_EQ(real_.last_algorithm, algorithm);
  EXPECT_EQ(real_.products, 2);
  EXPECT_FALSE(used_with("1" + stored));
  EXPECT_FALSE(used_with(stored + " 1"));
  EXPECT_FALSE(used_with(cublas::StoredAlgorithm{cublas_.api.lt_version(), 0, {stand_in::bad_algorithm}}.text()));
}

TEST_P(DropIn, AMatmulGetsAStoredAlgorithmOnlyIfThatRepaysTheHostsTime) {
  const std::string stored = cublas::StoredAlgorithm{cublas_.api.lt_version(), 0, {7}}.text();
  const auto is_used = [&](const CublasCall& call, double seconds) {
    verdict_ = {
        sizeof verdict_, AUTOTUNE_OUTCOME_NOT_FASTER, AUTOTUNE_SPEEDUP_MEASURED, 1, seconds, stored.c_str(), 1.03};
    real_.last_algorithm = {};
    EXPECT_EQ(call.run(cublas_, handle_), cublas::Success);
    return real_.last_algorithm[0] == 7;
  };
  EXPECT_FALSE(is_used({.function = CublasCall::LtMatmul}, 30e-6));
  EXPECT_TRUE(is_used({.function = CublasCall::LtMatmul}, 300e-6));
  EXPECT_TRUE(is_used({}, 30e-6));
}

TEST_P(DropIn, AStoredAlgorithmIsNotGivenAMisalignedBias) {
  const std::string stored = cublas::StoredAlgorithm{cublas_.api.lt_version(), 0, {7}}.text();
  verdict_ = {sizeof verdict_, AUTOTUNE_OUTCOME_NOT_FASTER, AUTOTUNE_SPEEDUP_MEASURED, 1, 1e-3, stored.c_str(), 1.3};
  for (const uint64_t bias : {4096U, 4098U}) {
    const CublasCall call{.function = CublasCall::LtMatmul,
                          .attributes = {{cublas::Epilogue, cublas::EpilogueBias}},
                          .pointers = {{cublas::BiasPointer, as_pointer(bias)}}};
    EXPECT_EQ(call.run(cublas_, handle_), cublas::Success);
    EXPECT_EQ(real_.last_algorithm[0] == 7, bias == 4096);
  }
}

TEST_P(DropIn, AStoredAlgorithmComputesTheSameProduct) {
  real_.computes = true;
  const std::string stored = cublas::StoredAlgorithm{cublas_.api.lt_version(), 0, {7}}.text();
  verdict_ = {sizeof verdict_, AUTOTUNE_OUTCOME_NOT_FASTER, AUTOTUNE_SPEEDUP_MEASURED, 0.9, 1e-5, stored.c_str(), 1.3};
  std::vector<float> arena(CublasComparison::arena_bytes / sizeof(float));
  CublasComparison comparison(
      cublas_.api, arena.data(), [] {}, {cublas::R32F, cublas::R16BF, cublas::R64F}, 1);
  int used = 0;
  for (int i = 0; i < 200 && !HasFailure(); ++i) {
    comparison.compare_one(handle_);
    used += int{real_.last_algorithm[0] == 7};
  }
  EXPECT_GT(used, 80);

  real_.computes = false;
  for (const CublasCall& call :
       {in_type(cublas::C32F, CublasCall::Typed), in_type(cublas::R32F, CublasCall::TypedPointers)}) {
    EXPECT_EQ(call.run(cublas_, handle_), cublas::Success);
    EXPECT_EQ(real_.last_algorithm, cublas::Algorithm());
  }
}

TEST_P(DropIn, AFailedLaunchIsForwardedUnlessItMayHaveChangedAnInput) {
  status_ = AUTOTUNE_ERROR_CUDA;
  EXPECT_EQ(CublasCall().run(cublas_, handle_), cublas::Success);
  EXPECT_EQ((CublasCall{.beta = 1}.run(cublas_, handle_)), cublas::ExecutionFailed);
  CublasCall imaginary_beta = in_type(cublas::C64F, CublasCall::Typed);
  imaginary_beta.beta = {0, 1e-300};
  EXPECT_EQ(imaginary_beta.run(cublas_, handle_), cublas::ExecutionFailed);
  EXPECT_EQ(real_.products, 1);
}

}  // namespace
}  // namespace autotune::test
