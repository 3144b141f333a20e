// The tiny family on random problems and configs. The cases of one test share a binary.
#include "api/gemm_call.hpp"
#include "launch/prepared_plan.hpp"
#include "support/product.hpp"
#include "support/wide.hpp"

namespace autotune::test {
namespace {

struct TinyKind {
  ElementType type;
  std::string unit;
};

class TinyBatch : public AgainstReference {
 protected:
  // --gtest_random_seed=N draws other problems.
  void seed(int test) { random_.seed(static_cast<unsigned>(GTEST_FLAG_GET(random_seed) * 100 + test)); }

  int64_t upto(int64_t most) { return std::uniform_int_distribution<int64_t>(1, most)(random_); }
  bool one_in(int64_t count) { return upto(count) == 1; }

  /// Powers of two are padded in shared memory, and other sizes are not.
  gemm::Shape random_shape() {
    const auto most = pick<int64_t>(random_, {4, 9, 17, 48});
    const auto side = [&] { return one_in(2) ? upto(most) : std::min<int64_t>(int64_t{1} << upto(5), most); };
    return {side(), side(), side(), 63 + upto(most < 10 ? 3000 : 100)};
  }

  std::optional<Config> config_for(const gemm::Gemm& problem, const Settings& fixed) {
    return random_config(*find_template(templates_of(problem, facts()), "tiny"), fixed, random_);
  }

  std::mt19937 random_;
};

class TinyBatchOfKind : public TinyBatch, public testing::WithParamInterface<TinyKind> {};

TEST_P(TinyBatchOfKind, AgreesWithTheReferenceOnRandomProblems) {
  const auto& [type, unit] = GetParam();
  if (unit == "mma" && facts().architecture < 80) GTEST_SKIP() << "needs sm_80";
  seed(2 * static_cast<int>(type) + int{unit == "mma"});
  Settings fixed = config_for(wide_problem({8, 8, 8, 100}, type), {{"unit", unit}, {"sizes", "launch"}}).value();
  std::erase_if(fixed, [](const Setting& each) { return each.name == "warps" || each.name == "shared_kib"; });
  const bool gives_f32 = !is_wide(type) && one_in(3);
  const auto activation = static_cast<gemm::Activation>(is_complex(type) || one_in(2) ? 0 : upto(3));

  std::vector<Run> runs;
  // The reference has a binary for each layout and epilogue, so two of those take many shapes each.
  const auto first_form = static_cast<size_t>(upto(2) - 1);
  for (const size_t form : {first_form, 3 - first_form}) {
    gemm::Gemm problem = wide_problem({}, type, gemm::layout_names[form], type != ElementType::E4M3 && one_in(3));
    if (gives_f32) problem.c.type = ElementType::F32;
    problem.epilogue = {static_cast<gemm::Bias>(one_in(2) ? 0 : upto(2)), activation, one_in(2)};
    for (int i = 0; i < 10; ++i) {
      problem.shape = random_shape();
      problem.align_as_contiguous();
      if (one_in(4)) problem.a.alignment = problem.b.alignment = gemm::alignment_of(type);
      if (one_in(4)) problem.c.alignment = gemm::alignment_of(problem.c.type);
      problem.a.is_shared = !problem.has_pointer_arrays && one_in(5);
      problem.b.is_shared = !problem.has_pointer_arrays && one_in(5);
      const CallValues values{.conjugates = static_cast<uint64_t>(upto(4) - 1),
                              .padding = pick<int64_t>(random_, {0, 0, 0, 1, 16})};
      // A small GPU has no room for the largest products.
      if (const auto config = config_for(problem, fixed)) runs.push_back(run_of(problem, "tiny", *config, values));
    }
  }
  ASSERT_GE(runs.size(), 12U);
  set_value(fixed, "sizes", "compiled");
  const Run last = runs.back();
  runs.push_back(run_of(last.problem, "tiny", config_for(last.problem, fixed).value(), last.values));
  expect_right(runs);
}

INSTANTIATE_TEST_SUITE_P(Every, TinyBatchOfKind,
                         testing::ValuesIn(std::vector<TinyKind>{{ElementType::F32, "fma"},
                                                                 {ElementType::F16, "fma"},
                                                                 {ElementType::F16, "mma"},
                                                                 {ElementType::BF16, "fma"},
                                                                 {ElementType::BF16, "mma"},
                                                                 {ElementType::E4M3, "fma"},
                                                                 {ElementType::E4M3, "mma"},
                                                                 {ElementType::F64, "fma"},
                                                                 {ElementType::F64, "mma"},
                                                                 {ElementType::C64, "fma"},
                                                                 {ElementType::C128, "fma"},
                                                                 {ElementType::C128, "mma"}}),
                         [](const auto& each) {
                           return fmt::format("{}_{}", name_of(each.param.type), each.param.unit);
                         });

// An Inf or NaN in one product must not reach another, though their matrices are neighbours in shared memory.
TEST_F(TinyBatch, TakesAnyStridesAndKeepsProductsApart) {
  seed(99);
  const std::string unit = facts().architecture >= 80 ? "mma" : "fma";
  for (int i = 0; i < 40; ++i) {
    const auto [m, n, k, batch] = random_shape();
    const bool is_f32 = i % 2 == 0;
    autotune_gemm_args args = sized_call(m, n, k, is_f32 ? AUTOTUNE_F32 : AUTOTUNE_BF16);
    args.batch = std::min<int64_t>(batch, 200);
    args.beta = one_in(2) ? 0.0F : 1.5F;
    args.lda = k + pick<int64_t>(random_, {0, 0, 1, 8});
    args.stride_a = pick<int64_t>(random_, {m * args.lda, m * args.lda + 1, m * args.lda + 8, args.lda});
    args.stride_b = k * n + pick<int64_t>(random_, {0, 0, 2, 8});
    const bool is_side_by_side = one_in(2);
    args.stride_c = (is_side_by_side ? n : m * n) + pick<int64_t>(random_, {0, 0, 3, 8});
    args.ldc = is_side_by_side ? args.batch * args.stride_c : n;
    const auto offset = [&] { return one_in(3) ? upto(7) : 0; };
    Product product(args, {one_in(3), offset(), offset(), offset()}, static_cast<unsigned>(i));
    product.a.set(upto(args.batch) - 1, 0, 0, std::numeric_limits<double>::infinity());
    product.b.set(upto(args.batch) - 1, 0, 0, std::numeric_limits<double>::quiet_NaN());

    const GemmCall call = read_call(product.to_device(), Pointers::Required);
    const Settings fixed{{"unit", is_f32 ? "fma" : unit}, {"thread_m", 2}, {"thread_n", 4}, {"sizes", "launch"}};
    const Run run = run_of(call.problem, "tiny", config_for(call.problem, fixed).value());
    PreparedPlan(run.plan, loader(), device()).launch(call.slots, 0, nullptr);
    EXPECT_TRUE(product.is_right()) << "case " << i << ": " << run.description;
  }
}

}  // namespace
}  // namespace autotune::test
