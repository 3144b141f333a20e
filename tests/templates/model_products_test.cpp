// How the operations describe products that are not plain.
#include <gmock/gmock.h>

#include "gemm/problem/gemm.hpp"
#include "operations.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

/// `flags` is as in "groups=8 weights=int4".
Problem described(const std::string& shape, const std::string& flags) {
  Description description{.shape = shape};
  for (const std::string& flag : split(flags, " "))
    description.flags.emplace_back(split(flag, "=").at(0), split(flag, "=").at(1));
  return find_operation(flags.starts_with("groups") ? "grouped" : "gemm")->read(description).problems.at(0);
}

double apart(const Problem& one, const Problem& other) {
  const Operation& operation = *find_operation(one.operation);
  return distance(operation.position(one).value(), operation.position(other).value());
}

TEST(ModelProducts, WorkCountsScalesStoredWeightsAndOnlyTheGroupsExpectedToHaveRows) {
  for (const auto& [flags, bytes] : std::vector<std::pair<std::string, double>>{
           {"scaling=block", 4 * 512 + 256 * 512 + 4 * 256 * 2 + (4 * 4 + 2 * 4) * 4},
           {"weights=int4", 4 * 512 * 2 + 256 * 512 / 2 + 256 * 4 * 2 + 4 * 256 * 2},
           {"epilogue=bias+swiglu", (4 * 512 + 256 * 512 + 4 * 128 + 256) * 2},
           {"groups=4", (4 * 512 + 3 * 256 * 512 + 4 * 256) * 2},
           {"groups=64 along=k", (4 * 512 + 256 * 512 + 64 * 4 * 256) * 2}}) {
    const Problem problem = described("4x256x512", flags);
    const Work work = find_operation(problem.operation)->work(problem);
    EXPECT_EQ(work.bytes, bytes) << flags;
    EXPECT_EQ(work.flops, 2 * 4 * 256 * 512) << flags;
  }
}

TEST(ModelProducts, KindsLieFarApartAndGroupsByTheirMeanSize) {
  const std::vector<std::string> kinds{"dtype=bf16 layout=nt", "scaling=tensor", "scaling=row",  "scaling=block",
                                       "weights=int4",         "weights=mxfp4",  "weights=e4m3", "epilogue=swiglu"};
  for (size_t i = 0; i < kinds.size(); ++i) {
    for (size_t j = 0; j < i; ++j)
      EXPECT_GE(apart(described("512", kinds[i]), described("512", kinds[j])), 8) << kinds[i] << ", " << kinds[j];
  }
  const Problem experts = described("512x512x512", "groups=8");
  EXPECT_LT(apart(experts, described("2048x512x512", "groups=32")),
            apart(experts, described("1024x512x512", "groups=8")));
}

TEST(ModelProducts, AreServedOnlyByCalibrationsOfTheirOwnKinds) {
  for (const Operation* operation : {find_operation("gemm"), find_operation("grouped")}) {
    for (const Settings& kind : operation->kinds()) {
      const std::vector<Problem> problems = operation->calibration_problems(kind, 1);
      if (gemm::from_problem(problems.at(0)).is_plain()) continue;
      EXPECT_EQ(problems.size(), 48U);
      for (const Problem& problem : problems) EXPECT_EQ(operation->kinds_serving(problem).at(0), kind);
    }
  }
  for (const auto& [flags, kind] : std::vector<std::pair<std::string, std::string>>{
           {"weights=int4+g32+zeros epilogue=swiglu", "dtype=bf16 layout=nt weights=int4"},
           {"epilogue=bias+geglu", "dtype=bf16 layout=nt epilogue=swiglu"},
           {"scaling=1x128", "dtype=e4m3 layout=nt scaling=1x128"},
           {"groups=8 epilogue=swiglu", "dtype=bf16 layout=nt along=m"},
           {"scaling=row align=4,16,16", ""}}) {
    const Problem problem = described("512", flags);
    const std::vector<Settings> serving = find_operation(problem.operation)->kinds_serving(problem);
    EXPECT_EQ(serving.empty() ? "" : to_text(serving[0]), kind);
  }
}

}  // namespace
}  // namespace autotune::test
