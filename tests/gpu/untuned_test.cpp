// Calls that nobody tuned: with the shipped winners, from a pack alone, and on fewer SMs.
#include <fmt/core.h>

#include <set>

#include "support/problems.hpp"
#include "support/product.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class Untuned : public OnGpu {
 protected:
  Product random_product(const std::vector<int32_t>& types, bool is_nt = false) {
    const auto size = [&] { return pick<int64_t>(random_, {1, 3, 16, 64, 100, 129, 256, 333}); };
    const auto one_in = [&](unsigned count) { return random_() % count == 0; };
    autotune_gemm_args args = sized_call(size(), size(), size() * (one_in(4) ? 8 : 1), pick(random_, types));
    args.trans_a = one_in(2), args.trans_b = one_in(2), args.order = one_in(3);
    if (is_nt) args.trans_a = 0, args.trans_b = 1, args.order = AUTOTUNE_ROW_MAJOR;
    args.out_dtype = one_in(4) ? int32_t{AUTOTUNE_F32} : int32_t{AUTOTUNE_DTYPE_AUTO};
    args.activation = one_in(2) ? 0 : pick<int32_t>(random_, {1, 2, 3});
    args.alpha = pick<float>(random_, {1, 1, 1, -0.5, -0.5, 0}), args.beta = one_in(3) ? 0.5F : 0;
    args.batch = one_in(4) ? 3 : 1;
    args.stride_b = one_in(2) ? 0 : AUTOTUNE_STRIDE_PACKED;
    args.ldc = one_in(4) ? std::max(args.m, args.n) + 3 : 0;
    return Product(args, {.bias = one_in(3), .offset_a = one_in(5), .offset_c = one_in(5)},
                   static_cast<unsigned>(random_()));
  }

  std::mt19937 random_{static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
  TemporaryFolder folder_;
};

TEST_F(Untuned, CallsAreRightFromANewCalibrationWhileItsPortfolioCompiles) {
  const Ending ending = run(folder_, "autotune calibrate --dtype bf16 --layout nt --budget 20s --db calibrated.db");
  ASSERT_EQ(ending.status, 0) << ending.err;
  const std::string path = folder_ / "calibrated.db";
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.databases = path.c_str();
  options.background_jobs = 2;
  const Library library(options);
  std::set<int32_t> matches;
  for (int i = 0; i < 20; ++i) {
    Product product = random_product({AUTOTUNE_F16, AUTOTUNE_BF16}, true);
    EXPECT_TRUE(product.is_right_after(library)) << i << ": " << library.select(product.args).config;
    matches.insert(library.select(product.args).match);
  }
  EXPECT_THAT(matches, testing::Contains(AUTOTUNE_MATCH_CALIBRATED));
}

TEST_F(Untuned, EveryMUpTo4096IsRight) {
  const Variable shipped("AUTOTUNE_SHIPPED", built_file("../lib/autotune"));
  const Library library = open_library();
  Product product(sized_call(4096, 64, 128, AUTOTUNE_BF16));
  const auto is_picked = [](int64_t k, int64_t column) { return k == 2 * column ? 1.0 : 0.0; };
  product.b.fill(is_picked);
  autotune_gemm_args args = product.to_device();
  HostMatrix expected = product.c;
  for (args.m = 1; args.m <= 4096; ++args.m) {
    for (int64_t column = 0; column < 64; ++column)
      expected.set(0, args.m - 1, column, product.a.at(0, args.m - 1, 2 * column));
    check(driver().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(args.c), 0xff, expected.bytes().size(), nullptr),
          "clear");
    library.gemm(args);
    ASSERT_TRUE(product.c.from_device().bytes() == expected.bytes()) << args.m << ": " << library.select(args).config;
  }
}

TEST_F(Untuned, CallsAreRightFromAPackWithoutNvrtc) {
  const Ending ending =
      run(folder_, fmt::format("autotune db pack --arch {} --dtype bf16 --out pack.db", facts().architecture));
  ASSERT_EQ(ending.status, 0) << ending.err;
  const Variable compiler("AUTOTUNE_NVRTC", "/no/such/libnvrtc.so");
  const Variable cache("XDG_CACHE_HOME", folder_ / "empty");
  const std::string path = folder_ / "pack.db";
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.databases = path.c_str();
  options.log = [](void* /*context*/, const char* message) { EXPECT_THAT(message, HasSubstr("general kernel")); };
  const Library library(options);

  std::set<std::string> templates;
  for (int i = 0; i < 300; ++i) {
    Product product = random_product(i % 3 == 0 ? std::vector<int32_t>{AUTOTUNE_F32, AUTOTUNE_F16, AUTOTUNE_E4M3}
                                                : std::vector<int32_t>{AUTOTUNE_BF16});
    EXPECT_TRUE(product.is_right_after(library)) << i << ": " << library.select(product.args).config;
    templates.insert(library.select(product.args).template_name);
  }
  EXPECT_THAT(templates, AllOf(testing::Contains("general"), testing::SizeIs(testing::Gt(1U))));
}

TEST_F(Untuned, AWinnerFromMoreSmsIsRightOnSixteen) {
  if (facts().architecture != 90) GTEST_SKIP() << "needs sm_90";
  const std::string path = folder_ / "db";
  store_winner(path, cube(768, ElementType::BF16), facts(), "hopper",
               to_text(changed(plain_hopper, "cluster_m=2 split_k=stream")));
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.databases = path.c_str();
  options.max_sms = 16;
  const Library library(options);
  Product product(sized_call(768, 768, 768, AUTOTUNE_BF16));
  EXPECT_TRUE(product.is_right_after(library));
  EXPECT_NE(library.select(product.args).match, AUTOTUNE_MATCH_EXACT);
}

}  // namespace
}  // namespace autotune::test
