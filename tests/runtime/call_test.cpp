// From a caller's arguments to a problem.
#include "api/gemm_args.hpp"
#include "api/gemm_call.hpp"
#include "support/product.hpp"

namespace autotune::test {
namespace {

using Args = autotune_gemm_args;

Args good_call() {
  Args args = sized_call(8, 16, 32);
  args.a = as_pointer(0x10000);
  args.b = as_pointer(0x20000);
  args.c = as_pointer(0x30000);
  return args;
}

GemmCall read_changed(const std::function<void(Args&)>& change) {
  Args args = good_call();
  change(args);
  return read_call(args, Pointers::Required);
}

TEST(Calls, ABadArgumentIsNamed) {
  const std::vector<std::pair<std::function<void(Args&)>, std::string>> cases{
      {[](Args& g) { g.m = -1; }, "m is -1"},
      {[](Args& g) { g.batch = -2; }, "batch is -2"},
      {[](Args& g) { g.lda = 31; }, "lda is 31; it must be at least 32"},
      {[](Args& g) { g.ldb = -16; }, "ldb is -16"},
      {[](Args& g) { g.order = AUTOTUNE_COL_MAJOR, g.lda = 7; }, "lda is 7; it must be at least 8"},
      {[](Args& g) { g.order = AUTOTUNE_COL_MAJOR, g.ldc = 7; }, "ldc is 7; it must be at least 8"},
      {[](Args& g) { g.a = nullptr; }, "a is NULL"},
      {[](Args& g) { g.b = nullptr; }, "b is NULL"},
      {[](Args& g) { g.c = nullptr; }, "c is NULL"},
      {[](Args& g) { g.b = g.c; }, "c is also b"},
      {[](Args& g) { g.a = as_pointer(0x10002); }, "a is not aligned to 4 bytes"},
      {[](Args& g) { g.workspace = as_pointer(0x40080); }, "workspace is not aligned to 256"},
      {[](Args& g) { g.workspace_bytes = 1; }, "workspace is NULL"},
      {[](Args& g) { g.dtype = 9; }, "dtype is 9"},
      {[](Args& g) { g.out_dtype = AUTOTUNE_F16; }, "out_dtype is 1"},
      {[](Args& g) { g.trans_a = 'T'; }, "trans_a is 84"},
      {[](Args& g) { g.scale_a = static_cast<const float*>(g.a); }, "for e4m3 inputs only"},
      {[](Args& g) { g.batch = 2, g.stride_c = 0; }, "stride_c is 0"},
      {[](Args& g) { g.batch = 2, g.stride_b = -5; }, "stride_b is -5"},
      {[](Args& g) { g.m = g.n = INT64_MAX; }, "1 TiB"},
      {[](Args& g) { g.ldc = INT64_MAX; }, "c would span"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { read_changed(each.first); }, fails_with(Cause::BadInput, each.second));
}

TEST(Calls, ASharedOperandIsKnownToThePlanButIsNoPartOfTheKey) {
  const gemm::Gemm packed = read_changed([](Args& g) { g.batch = 2; }).problem;
  const gemm::Gemm shared = read_changed([](Args& g) { g.batch = 2, g.stride_b = 0; }).problem;
  EXPECT_TRUE(shared.b.is_shared && !shared.a.is_shared);
  EXPECT_EQ(gemm::from_problem(gemm::to_problem(shared)), shared);
  EXPECT_EQ(gemm::to_problem(shared).variant, gemm::to_problem(packed).variant);
  EXPECT_FALSE(read_changed([](Args& g) { g.stride_b = 0; }).problem.b.is_shared);
  EXPECT_TRUE(
      read_changed([](Args& g) { g.order = AUTOTUNE_COL_MAJOR, g.batch = 2, g.stride_b = 0; }).problem.a.is_shared);
}

TEST(Calls, ColumnMajorIsTheRowMajorProductTheOtherWayRound) {
  const GemmCall call = read_changed([](Args& g) { g.order = AUTOTUNE_COL_MAJOR, g.trans_a = 1, g.bias = g.a; });
  EXPECT_EQ(call.problem.shape, (gemm::Shape{16, 8, 32}));
  EXPECT_EQ(call.problem.layout(), "nt");
  EXPECT_EQ(call.problem.epilogue.bias, gemm::Bias::Row);
  EXPECT_EQ(call.slots[gemm::AddressA], 0x20000U);
  EXPECT_EQ(call.slots[gemm::LeadingC], 8U);

  const GemmCall again = read_call(GemmArgs(call.problem, call.slots).args, Pointers::Required);
  EXPECT_EQ(again.problem, call.problem);
  EXPECT_EQ(again.slots, call.slots);
}

TEST(Calls, AlignmentIsTheWorstOfAddressLeadingDimensionAndStride) {
  EXPECT_EQ(read_changed([](Args&) {}).problem.a.alignment, 16);
  EXPECT_EQ(read_changed([](Args& g) { g.lda = 33; }).problem.a.alignment, 4);
  EXPECT_EQ(read_changed([](Args& g) { g.a = as_pointer(0x10008); }).problem.a.alignment, 8);
  EXPECT_EQ(read_changed([](Args& g) { g.stride_a = 257; }).problem.a.alignment, 16);
  EXPECT_EQ(read_changed([](Args& g) { g.stride_a = 257, g.batch = 2; }).problem.a.alignment, 4);
}

TEST(Calls, AnAlphaOfZeroLeavesNoTermsAndNeedsNoInputs) {
  EXPECT_EQ(read_changed([](Args& g) { g.alpha = 0, g.a = g.b = nullptr; }).problem.shape.k, 0);
}

}  // namespace
}  // namespace autotune::test
