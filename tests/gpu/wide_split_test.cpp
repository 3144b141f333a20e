// Split math for the wide types: every form of call, and the error bound, Inf and NaN on hard inputs.
#include "support/hard_inputs.hpp"
#include "support/wide.hpp"

namespace autotune::test {
namespace {

constexpr const char* plain_int8 = "tile_m=128 tile_n=256 cluster_m=2 cluster_n=1 raster=n band=8";

gemm::Gemm split_product(gemm::Shape shape, ElementType type, std::string_view layout = "nn") {
  gemm::Gemm problem = wide_problem(shape, type, layout);
  problem.math = gemm::Math::Split;
  return problem;
}

class WideSplit : public AgainstReference {
 protected:
  void SetUp() override {
    AgainstReference::SetUp();
    if (!IsSkipped() && facts().architecture != 90) GTEST_SKIP() << "needs sm_90";
  }

  /// Without the native kernel that stands by, so that the run is right only if the guard passes.
  Run int8_run(const gemm::Gemm& problem, const std::string& changes = "", const CallValues& values = {}) const {
    Run run = run_of(problem, "int8", changed(plain_int8, changes), values);
    run.plan.launches.pop_back();
    return run;
  }

  /// A problem for each layout, which between them have each conjugation and part of the epilogue.
  static std::vector<std::pair<gemm::Gemm, CallValues>> forms_of(ElementType type, int64_t least_k) {
    std::vector<std::pair<gemm::Gemm, CallValues>> forms;
    for (int64_t i = 0; i < 8; ++i) {
      const gemm::Shape shape{130 + 67 * i, 600 - 59 * i, least_k + 37 * i, i % 3 + 1};
      gemm::Gemm problem = split_product(shape, type, gemm::layout_names.at(static_cast<size_t>(i % 4)));
      problem.epilogue.reads_c = i % 4 >= 2;
      problem.epilogue.bias = std::array{gemm::Bias::None, gemm::Bias::Column, gemm::Bias::Row}.at(
          static_cast<size_t>(i == 5 ? 2 : i % 4 / 3));
      if (i == 5 && !is_complex(type)) problem.epilogue.activation = gemm::Activation::Relu;
      problem.a.is_shared = i == 1;
      problem.b.is_shared = i == 2;
      CallValues values{.conjugates = static_cast<uint64_t>(i + i / 4) % 4, .padding = i / 4 * 16};
      if (i == 0) values.alpha = 1;
      forms.emplace_back(problem, values);
    }
    return forms;
  }

  struct Outcome {
    std::vector<double> c;
    bool was_refused = false;  // Only for the int8 template.
  };

  /// A contiguous `nt` product of these parts, with a real alpha of 2.
  template <class Real>
  Outcome multiply(const gemm::Gemm& problem, const Plan& plan, const std::vector<Real>& a,
                   const std::vector<Real>& b) {
    const auto& [m, n, k, batch] = problem.shape;
    std::vector<Real> c(static_cast<size_t>(m * n * parts_of(problem.c.type)), NAN);
    const std::array memory{upload(a), upload(b), upload(c)};
    std::array<uint64_t, gemm::SlotCount> slots{};
    for (size_t i = 0; i < memory.size(); ++i) {
      const size_t address = std::array{gemm::AddressA, gemm::AddressB, gemm::AddressC}.at(i);
      slots.at(address) = memory.at(i).get();
      slots.at(address + 1) = static_cast<uint64_t>(i < 2 ? k : n);
    }
    slots[gemm::StrideC] = static_cast<uint64_t>(m * n);
    slots[gemm::Alpha] = gemm::scalar_bits(problem.input_type(), 2);
    // Calls share their scratch, so each must forget what the guard found in the one before.
    if (scratch_.get() == 0) scratch_ = upload(std::vector<uint8_t>(static_cast<size_t>(plan.scratch_bytes), 0xff));
    PreparedPlan(plan, loader(), device()).launch(slots, scratch_.get(), nullptr);
    uint32_t flag = 0;
    copy_bytes(reinterpret_cast<uint64_t>(&flag), scratch_.get(), sizeof flag);
    copy_bytes(reinterpret_cast<uint64_t>(c.data()), memory[2].get(), c.size() * sizeof(Real));
    return {{c.begin(), c.end()}, flag != 0};
  }

  /// Checks some of each row of C, and returns whether the int8 template's guard refused the inputs.
  template <class Real>
  bool expect_bound(const gemm::Gemm& problem, const Plan& plan, const HardInput& input) {
    const int64_t parts = parts_of(problem.input_type());
    const int64_t length = problem.shape.k * parts;
    const auto lines_of = [&](const HardInput::Values& value, int64_t count) {
      std::vector<Real> all;
      for (int64_t i = 0; i < count * length; ++i)
        all.push_back(static_cast<Real>(value(i / length, i % length / parts)));
      return all;
    };
    const std::vector<Real> a = lines_of(input.a, problem.shape.m);
    const std::vector<Real> b = lines_of(input.b, problem.shape.n);
    const Outcome outcome = multiply(problem, plan, a, b);
    const double bound = input.is_exact ? 0 : static_cast<double>(length) * std::numeric_limits<Real>::epsilon() / 2;
    int wrong = 0;
    for (int64_t index = 0; index < std::ssize(outcome.c); index += 29) {
      const int64_t part = index % parts;
      const Real* row = a.data() + index / parts / problem.shape.n * length;
      const Real* column = b.data() + index / parts % problem.shape.n * length;
      ExactSum exact;
      for (int64_t i = 0; i < length; ++i) exact.add(part == 0 && i % parts == 1 ? -row[i] : row[i], column[i ^ part]);
      const double result = outcome.c[static_cast<size_t>(index)] / 2;
      const double plain = static_cast<Real>(exact.plain());
      const bool is_right = std::isfinite(plain) ? exact.error_of(result) <= bound * exact.magnitude()
                            : std::isnan(plain)  ? std::isnan(result)
                                                 : result == plain;
      // Where terms of both signs overflow, the order of summation decides between Inf and NaN.
      const bool overflows_both_ways =
          parts == 2 && part == 0 && std::string_view(input.name) == "past overflow" && !std::isfinite(result);
      wrong += int{!is_right && !overflows_both_ways};
    }
    EXPECT_EQ(wrong, 0) << name_of(problem.input_type()) << ", " << input.name;
    return outcome.was_refused;
  }

  std::mt19937 random_{1};

 private:
  DeviceMemory scratch_;
};

class Int8Split : public WideSplit, public testing::WithParamInterface<ElementType> {};

TEST_P(Int8Split, ServesEveryFormOfCall) {
  std::vector<Run> runs;
  for (const auto& [problem, values] : forms_of(GetParam(), 256)) runs.push_back(int8_run(problem, "", values));
  gemm::Gemm listed = wide_problem({130, 140, 300, 3}, GetParam(), "tn", true);
  listed.math = gemm::Math::Split;
  runs.push_back(int8_run(listed, "", {.padding = 1}));
  expect_right(runs);
}

TEST_P(Int8Split, RunsInPiecesAlongEachAxis) {
  std::vector<Run> runs;
  for (const gemm::Shape shape : {gemm::Shape{33001, 130, 256}, {130, 33001, 256}, {130, 130, 140001}}) {
    gemm::Gemm problem = split_product(shape, GetParam(), "tn");
    problem.epilogue = {.bias = gemm::Bias::Column, .reads_c = true};
    EXPECT_GT(runs.emplace_back(int8_run(problem)).plan.launches.size(), 5U);
  }
  expect_right(runs);
}

TEST_P(Int8Split, KeepsTheBoundInfAndNanOnHardInputs) {
  const gemm::Gemm problem = split_product({130, 131, 600}, GetParam(), "nt");
  const Plan plan = run_of(problem, "int8", parse_settings(plain_int8)).plan;
  const auto check_with = [&]<class Real>(Real) {
    std::vector<HardInput> inputs = hard_inputs<Real>(random_);
    inputs.push_back(inputs.front());
    for (const HardInput& input : inputs)
      EXPECT_EQ(expect_bound<Real>(problem, plan, input), !input.passes_guard) << input.name;
  };
  if (GetParam() == ElementType::C64) {
    check_with(0.0F);
  } else {
    check_with(0.0);
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Int8Split, testing::Values(ElementType::F64, ElementType::C64, ElementType::C128),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_F(WideSplit, Int8IsRightWithEveryTileAndCluster) {
  std::vector<Run> runs;
  for (const char* changes :
       {"cluster_m=1", "cluster_m=1 cluster_n=2 raster=m band=4", "tile_m=256 tile_n=192", "tile_n=192 band=16"})
    runs.push_back(int8_run(split_product({1100, 900, 700}, ElementType::F64), changes));
  expect_right(runs);
}

TEST_F(WideSplit, RealC64ServesEveryFormOfCall) {
  std::vector<Run> runs;
  for (const auto& [problem, values] : forms_of(ElementType::C64, 64)) {
    const Templates templates = templates_of(problem, facts());
    const char* name = runs.size() % 3 == 2 ? "real_mma" : "real_hopper";
    const Template& source = *find_template(templates, name);
    std::vector<Config> configs = source.defaults();
    std::erase_if(configs, [&](const Config& config) { return source.why_invalid(config).has_value(); });
    runs.push_back(run_of(problem, name, pick(random_, configs), values));
  }
  expect_right(runs);
}

TEST_F(WideSplit, RealC64RunsInPieces) {
  gemm::Gemm problem = split_product({64, 3500, 64000, 2}, ElementType::C64);
  problem.b.is_shared = true;
  problem.epilogue.bias = gemm::Bias::Column;
  const Run run = run_of(problem, "real_hopper", parse_settings(plain_hopper), {.conjugates = gemm::conjugate_a});
  EXPECT_GT(run.plan.launches.size(), 5U);
  expect_right({run});
}

TEST_F(WideSplit, RealC64KeepsTheBoundInfAndNanOnHardInputs) {
  const gemm::Gemm problem = split_product({70, 68, 300}, ElementType::C64, "nt");
  const Plan plan = run_of(problem, "real_hopper", changed(plain_hopper, "products=3 stages=3")).plan;
  for (const HardInput& input : hard_inputs<float>(random_)) expect_bound<float>(problem, plan, input);
}

}  // namespace
}  // namespace autotune::test
