// Calls with row or block scales, quantized weights, a gate or groups, and checkpoints.
#include <autotune/autotune.hpp>

#include "api/gemm_args.hpp"
#include "api/gemm_call.hpp"
#include "api/weight_args.hpp"
#include "support/product.hpp"

namespace autotune::test {
namespace {

/// A bf16 200x384x640 product, which is grouped if `groups.count` is changed.
struct ModelCall {
  ModelCall() {
    args.dtype = AUTOTUNE_BF16;
    args.a = as_pointer(0x1000000), args.b = as_pointer(0x2000000), args.c = as_pointer(0x3000000);
    groups.ends = static_cast<const int32_t*>(as_pointer(0x400));
  }

  void scale(int32_t a, int32_t b) {
    args.dtype = AUTOTUNE_E4M3, args.scaling_a = a, args.scaling_b = b;
    args.scale_a = static_cast<const float*>(as_pointer(0x500));
    args.scale_b = static_cast<const float*>(as_pointer(0x600));
  }

  void scale_blocks() { scale(AUTOTUNE_SCALING_1X128, AUTOTUNE_SCALING_128X128); }
  void quantize() { args.weights = {AUTOTUNE_WEIGHTS_INT4, 64, AUTOTUNE_F16, 1}; }

  autotune_gemm_args args = sized_call(200, 384, 640);
  autotune_groups groups = AUTOTUNE_GROUPS_INIT;
};

using CallChange = std::function<void(ModelCall&)>;

GemmCall read_model_call(const CallChange& change) {
  ModelCall call;
  change(call);
  return read_call(call.args, Pointers::Required, call.groups.count != 0 ? &call.groups : nullptr);
}

TEST(ModelCalls, ABadArgumentIsNamed) {
  using C = ModelCall;
  for (const auto& each : std::vector<std::pair<CallChange, std::string>>{
           {[](C& c) { c.args.scaling_b = AUTOTUNE_SCALING_ROW; }, "scaling_b is for e4m3"},
           {[](C& c) { c.scale(4, 0); }, "scaling_a is 4"},
           {[](C& c) { c.scale_blocks(), c.args.scale_b = nullptr; }, "scale_b is NULL"},
           {[](C& c) { c.scale_blocks(), c.args.scale_a_stride_k = -2; }, "scale_a_stride_k is -2"},
           {[](C& c) { c.scale_blocks(), c.args.scale_b_stride_n = INT64_MAX; }, "check scale_b_stride_n"},
           {[](C& c) { c.scale_blocks(), c.args.batch = 2; }, "batch is 2"},
           {[](C& c) { c.quantize(), c.args.weights.code = 4; }, "weights.code is 4"},
           {[](C& c) { c.quantize(), c.args.weights.group_size = 288; }, "weights.group_size is 288"},
           {[](C& c) { c.quantize(), c.args.weights.code = AUTOTUNE_WEIGHTS_E4M3; }, "weights.scale_dtype is 1"},
           {[](C& c) { c.quantize(), c.args.dtype = AUTOTUNE_E4M3; }, "dtype is e4m3"},
           {[](C& c) { c.quantize(), c.args.b = as_pointer(8); }, "b is not aligned to 16"},
           {[](C& c) { c.quantize(), c.args.order = AUTOTUNE_COL_MAJOR; }, "order must be"},
           {[](C& c) { c.args.activation = AUTOTUNE_ACT_GEGLU, c.args.n = 7; }, "n is 7"},
           {[](C& c) { c.args.activation = AUTOTUNE_ACT_GEGLU, c.args.beta = 1; }, "beta is 1"},
           {[](C& c) { c.args.activation = AUTOTUNE_ACT_GEGLU, c.args.ldc = 191; },
            "ldc is 191; it must be at least 192"},
           {[](C& c) { c.groups.count = -1; }, "count is -1"},
           {[](C& c) { c.groups.count = 2, c.args.dtype = AUTOTUNE_F32; }, "dtype is f32"},
           {[](C& c) { c.groups.count = 2, c.groups.along = 2; }, "along is 2"},
           {[](C& c) { c.groups.count = 2, c.groups.ends = nullptr; }, "ends is NULL"},
           {[](C& c) { c.groups.count = 2, c.args.m = int64_t{1} << 31; }, "m is 2147483648"},
           {[](C& c) { c.groups.count = 2, c.scale_blocks(), c.groups.scale_b_stride = -3; }, "scale_b_stride is -3"},
           {[](C& c) { c.groups.count = 2, c.groups.along = AUTOTUNE_ALONG_K, c.args.bias = c.args.a; },
            "bias must be"},
           {[](C& c) { c.groups.count = 2, c.groups.along = AUTOTUNE_ALONG_K, c.args.stride_c = 8; }, "stride_c is 8"}})
    EXPECT_THAT([&] { read_model_call(each.first); }, fails_with(Cause::BadInput, each.second));
}

TEST(ModelCalls, GiveTheirProblemsAndStridesAndCanBeMadeAgain) {
  using C = ModelCall;
  struct Expected {
    CallChange change;
    std::string name;
    std::array<uint64_t, 5> scale_strides;
  };
  for (const auto& [change, name, scale_strides] : std::vector<Expected>{
           {[](C& c) { c.scale(AUTOTUNE_SCALING_ROW, AUTOTUNE_SCALING_TENSOR), c.args.scale_a_stride_k = 9; },
            "e4m3 row+tensor 200x384x640 nn",
            {1}},
           {[](C& c) { c.scale_blocks(); }, "e4m3 block 200x384x640 nn", {5, 1, 5, 1}},
           {[](C& c) {
              c.scale_blocks(), c.args.scale_a_stride_m = 1, c.args.scale_a_stride_k = 200;
              c.args.order = AUTOTUNE_COL_MAJOR, c.args.bias = c.args.a, c.args.trans_a = 1;
            },
            "e4m3 128x128+1x128 384x200x640 nt row_bias",
            {5, 1, 1, 200}},
           {[](C& c) { c.scale_blocks(), c.groups.count = 4; }, "e4m3 block 200x384x640 nn groups 4", {5, 1, 5, 1, 15}},
           {[](C& c) { c.scale(0, 0), c.groups.count = 4; }, "e4m3 200x384x640 nn groups 4", {0, 0, 0, 0, 1}},
           {[](C& c) { c.quantize(), c.args.ldb = 1, c.args.activation = AUTOTUNE_ACT_SWIGLU; },
            "bf16 int4+g64+f16+zeros 200x384x640 nt swiglu",
            {}},
           {[](C& c) { c.groups.count = 4, c.args.stride_b = 0; }, "bf16 200x384x640 nn groups 4", {}},
           {[](C& c) { c.groups.count = 4, c.groups.along = AUTOTUNE_ALONG_K, c.args.trans_a = 1; },
            "bf16 200x384x640 tn groups 4 along k",
            {}}}) {
    SCOPED_TRACE(name);
    const GemmCall call = read_model_call(change);
    EXPECT_EQ(gemm::operation().printed_name(gemm::to_problem(call.problem)).text(), name);
    EXPECT_THAT(std::span(call.slots).subspan(gemm::ScaleAStrideM, 5), testing::ElementsAreArray(scale_strides));
    EXPECT_FALSE(call.problem.b.is_shared);

    const autotune_groups groups = to_groups(call.problem, call.slots);
    const GemmCall again = read_call(GemmArgs(call.problem, call.slots).args, Pointers::Required,
                                     call.problem.grouping != gemm::Grouping::None ? &groups : nullptr);
    EXPECT_EQ(again.problem, call.problem);
    EXPECT_EQ(again.slots, call.slots);
  }
}

TEST(ModelCalls, WithoutTermsStillPassTheirEndsAndBias) {
  const GemmCall call = read_model_call([](ModelCall& c) {
    c.scale_blocks(), c.groups.count = 4, c.args.alpha = 0, c.args.bias = c.args.a;
    c.args.a = c.args.b = c.args.scale_a = c.args.scale_b = nullptr;
  });
  EXPECT_EQ(call.problem.shape, (gemm::Shape{200, 384, 0, 4}));
  EXPECT_EQ(call.problem.scaling(), "tensor");
  EXPECT_EQ(call.slots[gemm::AddressEnds], 0x400U);
  EXPECT_EQ(call.slots[gemm::AddressBias], 0x1000000U);
}

TEST(ModelCalls, ACheckpointsFormatIsOneThatACallTakes) {
  autotune_checkpoint checkpoint;
  ASSERT_EQ(autotune_checkpoint_init(&checkpoint, sizeof checkpoint), AUTOTUNE_OK);
  checkpoint.n = 100, checkpoint.k = 192, checkpoint.count = 3, checkpoint.scale_k = 96;
  for (const auto& [layout, name, unit_bytes] : {std::tuple{AUTOTUNE_CHECKPOINT_AWQ, "int4+g32+f16", 1024U + 128U},
                                                 {AUTOTUNE_CHECKPOINT_MXFP4, "mxfp4", 1024U + 64U},
                                                 {AUTOTUNE_CHECKPOINT_FP8, "e4m3+g32", 2048U + 256U}}) {
    checkpoint.layout = layout;
    const ReorderedWeights weights = reordered(checkpoint);
    EXPECT_EQ(read_weight_format(weights.format).name(), name);
    EXPECT_EQ(weights.bytes, 3 * 8 * 2 * unit_bytes);
  }
  checkpoint.scale_k = 48;
  EXPECT_THAT([&] { read_checkpoint(checkpoint); }, fails_with(Cause::BadInput, "scale_k is 48"));
  checkpoint.layout = 6;
  EXPECT_THAT([&] { read_checkpoint(checkpoint); }, fails_with(Cause::BadInput, "layout is 6"));
}

}  // namespace
}  // namespace autotune::test
