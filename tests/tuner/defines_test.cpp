// `autotune query --format defines`.
#include "support/manifests.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

using Defines = Scripted;

const std::string query_defines = "query --kernel scale.toml --shape 4096 --gpu H100 --format defines";

TEST_F(Defines, TheWinnerIsOneLineOfFlags) {
  write_scale(folder_,
              {{"shape = ", "options = [\"-DN={items}\", \"--use_fast_math\"]\nshape = "},
               {"[1, 2, 8]", "[2]\nway = [\"up\", \"down\"]\n[derived]\nspan = \"block_x * items\""}},
              {{"__global__", "// span way_is_up\n__global__"}});
  report("--kernel scale.toml --shape 4096 --set way=down", "is_fast=32");
  const Ending ending = autotune(query_defines);
  EXPECT_EQ(ending.out, "-Dblock_x=32 -Ditems=2 -Dway=down -Dway_is_up=0 -Dway_is_down=1 -Dspan=64 -DN=2\n");
  EXPECT_THAT(ending.err, AllOf(HasSubstr("also compiled with --use_fast_math"), Not(HasSubstr("warning"))));
}

TEST_F(Defines, AWinnerThatIsWrongAtAnotherSizeGetsNone) {
  write_scale(folder_);
  report("--kernel scale.toml --shape 4096", "is_fast=32 is_wrong_if_odd=32");
  const Ending ending = autotune(query_defines);
  EXPECT_EQ(ending.status, 2);
  EXPECT_EQ(ending.out, "");
  EXPECT_THAT(ending.err, AllOf(HasSubstr("block_x=32"), HasSubstr("failed at n=2499, the edge is wrong")));
}

TEST_F(Defines, TheDefaultConfigComesWithAWarning) {
  write_scale(folder_);
  const Ending ending = autotune("query --kernel scale.toml --shape 4096 --arch sm_90 --format defines");
  EXPECT_EQ(ending.out, "-Dblock_x=128 -Ditems=1\n");
  EXPECT_THAT(ending.err, HasSubstr("this is the default config"));
}

TEST_F(Defines, AValueThatNoFlagCanSetIsANote) {
  write_scale(folder_, {}, {{"__global__", "constexpr int items = 4;\n__global__"}});
  const Ending ending = autotune("query --kernel scale.toml --shape 4096 --arch sm_90 --format defines");
  EXPECT_EQ(ending.out, "-Dblock_x=128\n");
  EXPECT_THAT(ending.err, HasSubstr("scale.cu:1 sets items itself, so no flag can; change it there to 1"));
}

TEST_F(Defines, AFlagThatTheSourceNeverReadsGetsANote) {
  const std::string query = "query --kernel scale.toml --shape 4096 --arch sm_90 --format defines";
  write_scale(folder_, {{"block_x = [", "threads = [64, 32]\nblock_x = ["}});
  EXPECT_THAT(autotune(query).err, AllOf(HasSubstr("the source never names threads"), HasSubstr("the block 128x1x1")));
  write_scale(folder_, {}, {{"__global__", "int threads() { return block_x; }\n__global__"}});
  EXPECT_THAT(autotune(query).err, Not(HasSubstr("never names")));
}

TEST_F(Defines, OnlyOneShapeOfAUsersKernelHasThem) {
  write_scale(folder_);
  write_file(folder_ / "w.csv", "n\n100\n");
  for (const std::string& command : {query_defines + " --json", std::string("query --shape 64 --format defines"),
                                     std::string("query --kernel scale.toml --workload w.csv --format defines")}) {
    const Ending ending = autotune(command);
    EXPECT_EQ(ending.status, 2) << command;
    EXPECT_THAT(ending.err, HasSubstr("--format defines"));
  }
}

}  // namespace
}  // namespace autotune::test
