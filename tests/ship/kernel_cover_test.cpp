#include "ship/kernel_cover.hpp"

#include <gmock/gmock.h>

namespace autotune::test {
namespace {

/// Each call lists its acceptable plans, and each letter of a plan is a kernel.
std::string chosen_for(const std::vector<std::vector<std::string>>& calls) {
  const auto program = std::make_shared<const Program>(std::vector<SourceFile>{{"kernels.cu", ""}});
  KernelCover cover;
  for (const std::vector<std::string>& call : calls) {
    std::vector<Plan> plans;
    for (const std::string& letters : call) {
      Plan& plan = plans.emplace_back();
      for (const char letter : letters) plan.launches.emplace_back().kernel = {program, std::string(1, letter)};
    }
    cover.need_one_of(plans);
  }
  std::string chosen;
  for (const Kernel& kernel : cover.choose()) chosen += kernel.entry;
  std::ranges::sort(chosen);
  return chosen;
}

TEST(KernelCover, CallsShareAKernelThatNoneOfThemPrefers) {
  EXPECT_EQ(chosen_for({{"a", "z"}, {"b", "z"}, {"c", "z"}}), "z");
}

TEST(KernelCover, ACallGetsItsPreferredPlanIfThatCostsNoMore) { EXPECT_EQ(chosen_for({{"b", "a"}, {"c", "d"}}), "bc"); }

TEST(KernelCover, APlanCountsOnlyWithAllItsKernels) {
  EXPECT_EQ(chosen_for({{"c", "ab"}, {"a"}, {"ad"}, {}}), "acd");
  EXPECT_EQ(chosen_for({{"c", "ab"}, {"a"}, {"b"}}), "ab");
}

}  // namespace
}  // namespace autotune::test
