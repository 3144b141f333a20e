#include "measure/separator.hpp"

#include "compile/compiler.hpp"
#include "support/matchers.hpp"

namespace autotune::test {
namespace {

TEST(Separator, IsOneOrdinaryLaunchThatCompiles) {
  const Compiler compiler({});
  for (const char* architecture : {"sm_75", "sm_90"}) {
    const Plan plan = Separator::plan(typical_device(architecture));
    ASSERT_EQ(plan.launches.size(), 1U);
    EXPECT_FALSE(plan.launches[0].dependent);
    const Build build = compiler.build(plan.launches[0].kernel);
    EXPECT_TRUE(build.succeeded()) << build.log;
    EXPECT_GT(build.resources.registers, 0);
  }
}

}  // namespace
}  // namespace autotune::test
