// Split math for the wide types: the int8 kernels' arithmetic, compiled for the host, and the plans.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "gemm/wide/split/int8/moduli.hpp"
#include "support/hard_inputs.hpp"
#include "support/kernel_side.hpp"
#include "support/problems.hpp"
#include "templates/compiling.hpp"

namespace autotune::test {
namespace {

using gemm::wide::ResidueSystem;

/// One element of C, as the four kernels compute it.
template <ElementType type, int moduli>
class ResidueModel {
 public:
  using Real = std::conditional_t<type == ElementType::C64, float, double>;
  static constexpr int parts = parts_of(type);

  /// A row of A or column of B. Complex parts alternate.
  struct Line {
    bool is_safe = false;
    int exponent = 0;
    std::vector<double> values;
    std::array<std::vector<int8_t>, size_t{moduli} * parts> planes;
  };

  ResidueModel() {
    table_ = std::bit_cast<Table>(fixed<gemm::wide::Modulus, moduli>(system_.moduli()));
    basis_ = std::bit_cast<Basis>(fixed<double, sizeof(Basis) / 8>(system_.basis()));
  }

  const auto& table() const { return table_; }

  Line line(const HardInput::Values& value, int64_t index, int64_t depth) const {
    Line made;
    kernel_side::LineTotals totals{};
    for (int64_t i = 0; i < depth * parts; ++i)
      totals.include(made.values.emplace_back(static_cast<Real>(value(index, i / parts))));
    const auto limits = std::bit_cast<kernel_side::LineLimits>(system_.limits(depth));
    made.is_safe = totals.is_safe(static_cast<double>(depth * parts), limits);
    if (!made.is_safe) return made;
    made.exponent = totals.exponent(limits);
    for (size_t i = 0; i < made.values.size(); i += parts) {
      kernel_side::BiasedInteger number[parts];
      for (size_t part = 0; part < parts; ++part)
        number[part] = kernel_side::BiasedInteger::of(made.values[i + part] * kernel_side::power_of_two(made.exponent));
      for (size_t plane = 0; plane < made.planes.size(); ++plane)
        made.planes[plane].push_back(static_cast<int8_t>(table_[plane / parts].of_input(number).at[plane % parts]));
    }
    return made;
  }

  /// The largest error of the product's parts, in roundings of the sum of their terms' magnitudes.
  double roundings(const Line& a, const Line& b) const {
    const auto residue_in = [&](int index) {
      const auto plane = static_cast<size_t>(index);
      const int sum = std::inner_product(a.planes[plane].begin(), a.planes[plane].end(), b.planes[plane].begin(), 0);
      return table_[plane / parts].of_sum(sum, 0) & 255U;
    };
    const auto result = basis_.rebuild(residue_in, a.exponent + b.exponent);
    double worst = 0;
    for (size_t part = 0; part < parts; ++part) {
      ExactSum exact;
      for (size_t i = 0; i < a.values.size(); ++i)
        exact.add(part == 0 && i % parts == 1 ? -a.values[i] : a.values[i], b.values[i ^ part]);
      const double error = exact.error_of(static_cast<Real>(result.at[part]));
      if (error != 0)
        worst = std::isnan(error)
                    ? INFINITY
                    : std::max(worst, error / exact.magnitude() / (std::numeric_limits<Real>::epsilon() / 2));
    }
    return worst;
  }

 private:
  using Table = std::array<kernel_side::Modulus, moduli>;
  using Basis = kernel_side::Basis<moduli, parts>;

  template <class T, size_t count>
  static std::array<T, count> fixed(const std::vector<T>& values) {
    EXPECT_EQ(values.size(), count);
    std::array<T, count> copy{};
    std::copy_n(values.begin(), std::min(values.size(), count), copy.begin());
    return copy;
  }

  const ResidueSystem& system_ = ResidueSystem::of(type);
  Table table_{};
  Basis basis_{};
};

template <class Model>
class Residues : public testing::Test {
 protected:
  Model model_;
  std::mt19937 random_{1};
};

using ResidueModels = testing::Types<ResidueModel<ElementType::F64, 14>, ResidueModel<ElementType::C64, 7>,
                                     ResidueModel<ElementType::C128, 15>>;
TYPED_TEST_SUITE(Residues, ResidueModels);

TYPED_TEST(Residues, AreRightAtEveryRoundingBoundary) {
  for (const kernel_side::Modulus& modulus : this->model_.table()) {
    const auto value = static_cast<int>(modulus.value);
    for (int multiple = 0; multiple < 4096 * value; multiple += value) {
      for (const int dividend : {multiple + value / 2, multiple + value / 2 + 1})
        ASSERT_EQ((dividend - static_cast<int8_t>(modulus.centred(static_cast<uint32_t>(dividend)))) % value, 0);
    }
    const int largest = value / 2 * (value / 2) << 16;
    for (int64_t start = -largest; start <= largest; start += largest / 512) {
      const auto multiple = static_cast<int>(start / value * value);
      ASSERT_EQ(modulus.of_sum(multiple, 0), 0U) << value;
      ASSERT_EQ(modulus.of_sum(multiple, modulus.value - 1), modulus.value - 1) << value;
    }
  }
}

TYPED_TEST(Residues, AreRefusedOrFarWithinTheBoundOnEveryKindOfInput) {
  constexpr int64_t depth = 512;
  for (const HardInput& input : hard_inputs<typename TypeParam::Real>(this->random_)) {
    std::vector<typename TypeParam::Line> rows;
    std::vector<typename TypeParam::Line> columns;
    bool is_safe = true;
    for (int64_t index = 0; index < 16; ++index) {
      is_safe &= rows.emplace_back(this->model_.line(input.a, index, depth)).is_safe;
      is_safe &= columns.emplace_back(this->model_.line(input.b, index, depth)).is_safe;
    }
    EXPECT_EQ(is_safe, input.passes_guard) << input.name;
    for (size_t i = 0; is_safe && i < 2 * rows.size(); ++i) {
      const double roundings = this->model_.roundings(rows[i / 2], columns[(i / 2 + i % 2) % rows.size()]);
      EXPECT_LE(roundings, input.is_exact ? 0 : std::sqrt(depth)) << input.name;
    }
  }
}

// Each line's large elements meet the other's small ones. Those are all equal, so their rounding errors add up.
TYPED_TEST(Residues, KeepTheBoundUpToWhereTheGuardRefuses) {
  for (const int64_t depth : {256, 2048}) {
    int accepted = 0;
    double worst = 0;
    for (double small = 0.9; small > 1e-4; small *= 0.83) {
      const auto line = [&](int64_t parity) {
        return this->model_.line([&](int64_t, int64_t k) { return k % 2 == parity ? 1 : small; }, 0, depth);
      };
      const auto row = line(0);
      if (!row.is_safe) continue;
      ++accepted;
      worst = std::max(worst, this->model_.roundings(row, line(1)));
    }
    EXPECT_GT(accepted, 10);
    EXPECT_LT(accepted, 30);
    EXPECT_LE(worst, static_cast<double>(depth));
  }
}

gemm::Gemm split_problem(gemm::Shape shape, ElementType type) {
  gemm::Gemm problem = gemm::plain_product(shape, type, type);
  problem.math = gemm::Math::Split;
  problem.align_as_contiguous();
  return problem;
}

/// The template whose default has the least estimate.
std::string fastest_template(const gemm::Gemm& problem, const char* architecture = "sm_90") {
  std::pair<Seconds, std::string> best{INFINITY, ""};
  for (const auto& source : templates_of(problem, typical_device(architecture))) {
    if (source->why_unfit()) continue;
    for (const Config& config : source->defaults()) {
      if (!source->why_invalid(config)) best = std::min(best, {*source->estimate(config), std::string(source->name())});
    }
  }
  return best.second;
}

TEST(WideSplit, IsExpectedToWinOnlyOnLargeProductsThatPermitIt) {
  for (const ElementType type : {ElementType::F64, ElementType::C64, ElementType::C128}) {
    gemm::Gemm large = split_problem({8192, 8192, 8192}, type);
    EXPECT_EQ(fastest_template(large), "int8");
    large.math = gemm::Math::Fma;
    EXPECT_NE(fastest_template(large), "int8");
    EXPECT_NE(fastest_template(split_problem({128, 128, 256}, type)), "int8");
  }
  EXPECT_EQ(fastest_template(split_problem({8192, 8192, 8192}, ElementType::C64), "sm_80"), "real_mma");
}

TEST(WideSplit, ScratchIsBoundedOnAnyShape) {
  for (const auto& [type, name, gibibytes] : {std::tuple{ElementType::F64, "int8", 4.01},
                                              {ElementType::C128, "int8", 4.01},
                                              {ElementType::C64, "real_hopper", 8.1}}) {
    for (const gemm::Shape shape : {gemm::Shape{32768, 32768, 32768},
                                    {300001, 4099, 4097},
                                    {4099, 300001, 4097},
                                    {9001, 9001, 140001},
                                    {4096, 4096, 4096, 100}}) {
      gemm::Gemm problem = split_problem(shape, type);
      problem.epilogue.reads_c = true;
      const Templates templates = templates_of(problem, typical_device("sm_90"));
      const Template& source = *find_template(templates, name);
      ASSERT_EQ(source.why_unfit(), std::nullopt) << name << " " << shape.m;
      std::vector<Config> configs = source.defaults();
      std::erase_if(configs, [&](const Config& config) { return source.why_invalid(config).has_value(); });
      ASSERT_FALSE(configs.empty()) << name << " " << shape.m;
      EXPECT_LE(static_cast<double>(source.plan(configs.back()).scratch_bytes), gibibytes * 0x1p30) << name << shape.m;
    }
  }
}

class WideSplitKernels : public testing::TestWithParam<int> {};

TEST_P(WideSplitKernels, CompileWithoutSerialisingWgmma) {
  const auto nvrtc = find_nvrtc(GetParam());
  if (!nvrtc) GTEST_SKIP() << "needs NVRTC " << GetParam();
  std::mt19937 random(static_cast<unsigned>(GetParam()));
  for (const auto& [type, name, architecture] : {std::tuple{ElementType::F64, "int8", "sm_90"},
                                                 {ElementType::C128, "int8", "sm_90"},
                                                 {ElementType::C64, "int8", "sm_90"},
                                                 {ElementType::C64, "real_mma", "sm_80"}}) {
    gemm::Gemm problem = split_problem({1024, 1024, 1024}, type);
    problem.epilogue = {.bias = gemm::Bias::Row, .reads_c = true};
    const Templates templates = templates_of(problem, typical_device(architecture));
    const Template& source = *find_template(templates, name);
    const Plan plan = source.plan(random_config(source, {}, random).value());
    for (const Launch& launch : plan.launches) {
      if (launch.kernel.entry.starts_with("int8_") || launch.kernel.entry.ends_with("_c64"))
        expect_to_compile(*nvrtc, launch.kernel);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, WideSplitKernels, testing::Values(12, 13), testing::PrintToStringParamName());

}  // namespace
}  // namespace autotune::test
