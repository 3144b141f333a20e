// A short run of the proof in tests/proof, and the evidence that it notices faults.
#include <fmt/core.h>

#include "support/gpu.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class Proof : public OnGpu {
 protected:
  Ending prove(const std::string& options) const {
    return run(folder_, fmt::format("AUTOTUNE_SHIPPED='{}' prove --seed {} --threads 4 --terms 200000000 {}",
                                    built_file("../lib/autotune"), GTEST_FLAG_GET(random_seed), options));
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Proof, RandomCallsThroughEveryWayInAreRight) {
  const Ending ending = prove("--calls 2400 --series-calls 40");
  EXPECT_EQ(ending.status, 0) << ending.out << ending.err;
  EXPECT_THAT(ending.out, HasSubstr("\n0 of "));
}

TEST_F(Proof, RunsTheFamiliesThatAreNamed) {
  const Ending ending = prove("--families 'simt, shared' --series-calls 4 --for-sanitizer");
  EXPECT_EQ(ending.status, 0) << ending.out << ending.err;
  EXPECT_THAT(ending.out, AllOf(HasSubstr("\n  simt, shared "), HasSubstr("\n0 of 2 series failed")));
}

TEST_F(Proof, NoticesEachKindOfFault) {
  for (const auto& [fault, message] : {std::pair{"result", "and not"},
                                       {"term", "and not"},
                                       {"launch", "and not"},
                                       {"guard-band", "of C, which the call must not write"},
                                       {"input", "element 0 of A, which the call must not write"}}) {
    const Ending ending =
        prove(fmt::format("--spoil {} --kinds f32,bf16,c128 --ways c --calls 120 --series-calls 40", fault));
    EXPECT_EQ(ending.status, 1) << ending.err;
    EXPECT_THAT(ending.out,
                AllOf(HasSubstr(message), HasSubstr("to repeat: prove"), HasSubstr("3 of 3 series failed")));
  }
}

}  // namespace
}  // namespace autotune::test
