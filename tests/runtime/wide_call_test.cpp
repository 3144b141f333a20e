// f64, c64, c128 and pointer arrays on the host: from a caller's arguments or a user's words to a problem and a plan.
#include <complex>

#include "api/gemm_args.hpp"
#include "api/gemm_call.hpp"
#include "gemm/problem/test_case.hpp"
#include "launch/arguments.hpp"
#include "select/rank.hpp"
#include "support/problems.hpp"
#include "support/product.hpp"

namespace autotune::test::wide_calls {
namespace {

using Args = autotune_gemm_args;
using enum ElementType;

GemmCall call_of(int32_t dtype, const std::function<void(Args&)>& change) {
  Args args = sized_call(8, 16, 32, dtype);
  args.a = as_pointer(0x10000);
  args.b = as_pointer(0x20000);
  args.c = as_pointer(0x30000);
  change(args);
  return read_call(args, Pointers::Required);
}

double real_in(const GemmCall& call, gemm::Slot slot) { return std::bit_cast<double>(call.slots[slot]); }

std::vector<Problem> problems_of(const FieldValues& flags, const std::string& shape = "64") {
  return gemm::operation().read({flags, shape}).problems;
}

Choice untuned(const gemm::Gemm& problem, const DeviceFacts& device = typical_device("sm_90")) {
  return first_choice(gemm::operation(), gemm::to_problem(problem), device, {{}, ignore_warning}).value();
}

TEST(WideCalls, ScalarsKeepEveryBit) {
  const std::complex<double> alpha(0.1, -1e-300);
  const std::complex<float> beta(0, 0.3F);
  const GemmCall c128 = call_of(AUTOTUNE_C128, [&](Args& g) { g.alpha_pointer = &alpha, g.alpha = 0; });
  EXPECT_EQ(std::complex(real_in(c128, gemm::Alpha), real_in(c128, gemm::AlphaImaginary)), alpha);
  EXPECT_EQ(read_call(GemmArgs(c128.problem, c128.slots).args, Pointers::Required).slots, c128.slots);

  const GemmCall c64 = call_of(AUTOTUNE_C64, [&](Args& g) { g.beta_pointer = &beta; });
  EXPECT_TRUE(c64.problem.epilogue.reads_c) << "an imaginary beta is not 0";
  EXPECT_EQ(read_call(GemmArgs(c64.problem, c64.slots).args, Pointers::Required).slots, c64.slots);

  const GemmCall f64 = call_of(AUTOTUNE_F64, [&](Args& g) { g.alpha_pointer = &alpha, g.beta = 0.5F; });
  EXPECT_EQ(real_in(f64, gemm::Alpha), 0.1);
  EXPECT_EQ(real_in(f64, gemm::AlphaImaginary), 0);
  EXPECT_EQ(real_in(f64, gemm::Beta), 0.5);

  const GemmCall bf16 = call_of(AUTOTUNE_BF16, [&](Args& g) { g.alpha_pointer = g.beta_pointer = &beta, g.beta = 1; });
  EXPECT_EQ(bf16.problem.shape.k, 0);
  EXPECT_FALSE(bf16.problem.epilogue.reads_c);
}

TEST(WideCalls, AConjugateFollowsItsOperandAndIsNoPartOfTheProblem) {
  const auto with = [](int32_t dtype, int32_t order, int32_t trans_a, int32_t trans_b) {
    return call_of(dtype, [&](Args& g) { g.order = order, g.trans_a = trans_a, g.trans_b = trans_b; });
  };
  const GemmCall rows = with(AUTOTUNE_C64, AUTOTUNE_ROW_MAJOR, AUTOTUNE_OP_C, AUTOTUNE_OP_N);
  EXPECT_EQ(rows.problem, with(AUTOTUNE_C64, AUTOTUNE_ROW_MAJOR, AUTOTUNE_OP_T, AUTOTUNE_OP_CONJ).problem);
  EXPECT_EQ(rows.slots[gemm::Conjugates], gemm::conjugate_a);
  const GemmCall columns = with(AUTOTUNE_C64, AUTOTUNE_COL_MAJOR, AUTOTUNE_OP_CONJ, AUTOTUNE_OP_T);
  EXPECT_EQ(columns.slots[gemm::Conjugates], gemm::conjugate_b);
  EXPECT_EQ(read_call(GemmArgs(columns.problem, columns.slots).args, Pointers::Required).slots, columns.slots);
  EXPECT_EQ(with(AUTOTUNE_F32, 0, AUTOTUNE_OP_C, AUTOTUNE_OP_CONJ).slots, with(AUTOTUNE_F32, 0, 1, 0).slots);
}

TEST(WideCalls, Tf32NeverLowersTheirAccuracy) {
  for (const int32_t dtype : {AUTOTUNE_F64, AUTOTUNE_C64, AUTOTUNE_C128}) {
    EXPECT_EQ(call_of(dtype, [](Args& g) { g.math = AUTOTUNE_MATH_TF32; }).problem.math, gemm::Math::Fma);
    EXPECT_EQ(call_of(dtype, [](Args& g) { g.math = AUTOTUNE_MATH_SPLIT; }).problem.math, gemm::Math::Split);
  }
}

TEST(WideCalls, PointerArraysIgnoreStridesAndMatchWhatTheTunerReads) {
  const GemmCall call = call_of(
      AUTOTUNE_F16, [](Args& g) { g.pointer_arrays = 1, g.batch = 9, g.stride_a = g.stride_c = 0, g.stride_b = -7; });
  EXPECT_THAT(problems_of({{"dtype", "f16"}, {"batch", "9"}, {"pointer_arrays", "1"}}, "8x16x32"),
              testing::ElementsAre(gemm::to_problem(call.problem)));
  EXPECT_EQ(gemm::from_problem(gemm::to_problem(call.problem)), call.problem);
  EXPECT_EQ(call.problem.a.alignment, 2);
  EXPECT_EQ(find_value(problems_of({{"pointer_arrays", "no"}})[0].variant, "pointer_arrays"), nullptr);
}

TEST(WideCalls, ABadArgumentIsNamed) {
  const std::vector<std::tuple<int32_t, std::function<void(Args&)>, std::string>> cases{
      {AUTOTUNE_F64, [](Args& g) { g.out_dtype = AUTOTUNE_F32; }, "f64 inputs give f64"},
      {AUTOTUNE_F32, [](Args& g) { g.out_dtype = AUTOTUNE_F64; }, "out_dtype is 4"},
      {AUTOTUNE_C128, [](Args& g) { g.b = as_pointer(0x20008); }, "b is not aligned to 16"},
      {AUTOTUNE_C64, [](Args& g) { g.activation = AUTOTUNE_ACT_RELU; }, "activation must be"},
      {AUTOTUNE_F64, [](Args& g) { g.activation = AUTOTUNE_ACT_SWIGLU; }, "dtype is f64"},
      {AUTOTUNE_C64, [](Args& g) { g.trans_b = 4; }, "trans_b is 4"},
      {16, [](Args&) {}, "dtype is 16"},
      {AUTOTUNE_F32, [](Args& g) { g.pointer_arrays = 2; }, "pointer_arrays is 2"},
      {AUTOTUNE_E4M3, [](Args& g) { g.pointer_arrays = 1; }, "pointer_arrays must be 0"},
      {AUTOTUNE_F32, [](Args& g) { g.pointer_arrays = 1, g.a = as_pointer(0x10004); }, "a is not aligned to 8"},
      {AUTOTUNE_F32, [](Args& g) { g.pointer_arrays = 1, g.ldb = 3; }, "ldb is 3"},
      {AUTOTUNE_F64, [](Args& g) { g.pointer_arrays = 1, g.batch = INT64_MAX; }, "1 TiB"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { call_of(get<0>(each), get<1>(each)); }, fails_with(Cause::BadInput, get<2>(each)));
}

TEST(WideProblems, AreReadInOtherToolsWords) {
  for (const auto& [alias, name] : {std::pair{"float64", "f64"},
                                    {"double", "f64"},
                                    {"torch.complex64", "c64"},
                                    {"std::complex<double>", "c128"},
                                    {"CUDA_C_64F", "c128"}})
    EXPECT_EQ(word(problems_of({{"dtype", alias}})[0].variant, "dtype"), name);
  EXPECT_EQ(problems_of({{"dtype", "c64"}, {"layout", "CN"}}), problems_of({{"dtype", "c64"}, {"layout", "tn"}}));
  EXPECT_EQ(problems_of({{"dtype", "f64"}}).size(), 2U) << "fma and split";
  for (const auto& each : std::vector<std::pair<FieldValues, std::string>>{
           {{{"dtype", "f64"}, {"math", "tf32"}}, "--math tf32 applies only"},
           {{{"dtype", "f64"}, {"out_dtype", "f32"}}, "f64 inputs cannot give f32"},
           {{{"dtype", "c64"}, {"epilogue", "relu"}}, "no activation"},
           {{{"dtype", "c128"}, {"align", "8,16,16"}}, "c128 needs a power of two from 16"},
           {{{"layout", "cx"}}, "'cx'"}})
    EXPECT_THAT([&] { problems_of(each.first); }, fails_with(Cause::BadInput, each.second));
}

TEST(WideProblems, CountEightFlopsForAComplexTermAndLieFarFromOtherTypes) {
  const Work work = gemm::operation().work(gemm::to_problem(cube(10, C128)));
  EXPECT_EQ(work.flops, 8000);
  EXPECT_EQ(work.bytes, 3 * 100 * 16);
  gemm::Gemm listed = cube(10);
  listed.has_pointer_arrays = true;
  const std::vector all{cube(10), cube(10, F64), cube(10, C64), cube(10, C128), listed};
  const auto position = [](const gemm::Gemm& each) { return *gemm::operation().position(gemm::to_problem(each)); };
  for (const gemm::Gemm& one : all) {
    for (const gemm::Gemm& other : all) EXPECT_EQ(distance(position(one), position(other)) >= 8, one != other);
  }
}

TEST(WideProblems, HaveAPlanOnEveryGpuWithoutTermsAndPastTheSizeLimits) {
  constexpr int64_t huge = (int64_t{1} << 29) + 5;
  for (const DeviceFacts& device : {typical_device("sm_75"), typical_device("sm_90")}) {
    for (const ElementType type : {F64, C128}) {
      EXPECT_EQ(untuned(gemm::plain_product({9, 9, 0}, type, type), device).template_name, "direct");
      for (const gemm::Shape& shape : {gemm::Shape{huge, 16, 16}, {16, huge, 16}, {8, 8, huge}})
        EXPECT_NE(untuned(gemm::plain_product(shape, type, type), device).template_name, "direct") << shape.m;
    }
  }
}

TEST(WideProblems, AMillionTinyProductsRunTinyInEveryTypeWithoutACalibration) {
  for (const std::string_view type : gemm::type_names) {
    for (const char* shape : {"2", "4x1x4", "8", "16x5x11"}) {
      for (const char* listed : {"0", "1"}) {
        if (type == "e4m3" && *listed == '1') continue;
        const FieldValues flags{{"dtype", std::string(type)}, {"batch", "1000000"}, {"pointer_arrays", listed}};
        EXPECT_EQ(untuned(gemm::from_problem(problems_of(flags, shape)[0])).template_name, "tiny")
            << type << " " << shape << " " << listed;
      }
    }
  }
}

TEST(WideProblems, EveryKindServesItsOwnCalibrationShapes) {
  for (const Settings& kind : gemm::operation().kinds()) {
    for (const Problem& problem : gemm::operation().calibration_problems(kind, 1))
      ASSERT_EQ(gemm::operation().kinds_serving(problem).at(0), kind) << to_text(problem.sizes);
  }
}

TEST(WideProblems, TheReferenceFindsTheMatricesThatThePointerArraysList) {
  const gemm::Gemm problem =
      gemm::from_problem(problems_of({{"dtype", "c64"}, {"batch", "5"}, {"pointer_arrays", "1"}}, "3x4x6")[0]);
  TestCase test_case = gemm::test_case(problem, typical_device("sm_90"));
  for (const Buffer& buffer : test_case.buffers) test_case.slots[buffer.slot] = (buffer.slot + 1) << 20;
  Arguments::Bound bound;
  Arguments(test_case.reference.launches.at(0), 90).bind(test_case.slots, 0, bound);
  for (size_t argument = 1; const size_t slot : {gemm::AddressA, gemm::AddressB, gemm::AddressC}) {
    const auto [address, leading, stride] = *static_cast<const std::array<uint64_t, 3>*>(bound.pointers.at(argument++));
    const std::vector<StoredPointer> pointers = std::ranges::find(test_case.buffers, slot, &Buffer::slot)->pointers();
    ASSERT_EQ(pointers.size(), 5U);
    for (const auto [at, pool, offset] : pointers)
      EXPECT_EQ(test_case.slots[pool] + static_cast<uint64_t>(offset), address + static_cast<uint64_t>(at) * stride);
  }
}

}  // namespace
}  // namespace autotune::test::wide_calls
