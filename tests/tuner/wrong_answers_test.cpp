// A built-in config that passed once, and later gave a wrong answer.
#include <fmt/core.h>

#include "support/scripted.hpp"

namespace autotune::test {
namespace {

class WrongAnswers : public Scripted {
 protected:
  nlohmann::json config_for(const std::string& arguments) {
    return report("query --gpu Scripted " + arguments)["results"][0]["config"];
  }

  const std::string problem_ = "--shape 64x64x64 --dtype bf16";
  const std::string one_config_ = problem_ + " --template direct --set block_x=32 --set block_y=8";
};

TEST_F(WrongAnswers, AWinnerNoLongerRunsAndEveryCommandSaysSo) {
  const nlohmann::json winner = report(one_config_)["results"][0]["config"];
  ASSERT_EQ(config_for(problem_), winner);
  ASSERT_EQ(autotune(one_config_ + " --force", "is_wrong=32").status, 1);

  EXPECT_NE(config_for(problem_), winner);
  EXPECT_NE(config_for("--shape 60x64x64 --dtype bf16"), winner);
  EXPECT_THAT(autotune("explain --gpu Scripted " + problem_).out, HasSubstr("It never runs"));
  const Ending check = autotune("db check");
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.err, HasSubstr("half of C is wrong"));

  // The fault may come and go, so a later pass would prove nothing.
  EXPECT_EQ(autotune(one_config_ + " --force").status, 1);
  EXPECT_NE(report(problem_ + " --template direct")["results"][0]["config"], winner);
  EXPECT_EQ(autotune("db check").status, 0);
}

TEST_F(WrongAnswers, OneAtAnotherShapeOrInAnotherDatabaseCountsAndIsMergedAndPacked) {
  const nlohmann::json winner = report(one_config_)["results"][0]["config"];
  autotune("--shape 48x64x64 --dtype bf16 --template direct --set block_x=32 --db other.db", "is_wrong=32");
  EXPECT_NE(config_for(problem_ + " --db t.db:other.db"), winner);

  ASSERT_EQ(autotune("db pack --db t.db:other.db --gpu Scripted --dtype bf16 --layout nn --out pack.db").status, 0);
  EXPECT_NE(config_for(problem_ + " --db t.db:pack.db"), winner);

  ASSERT_EQ(autotune("db merge other.db --out t.db").status, 0);
  EXPECT_NE(config_for(problem_), winner);
  ASSERT_EQ(autotune("db prune").status, 0);
  EXPECT_EQ(count("winners"), 0);
}

TEST_F(WrongAnswers, AnEarlierCalibrationsEntryIsPassedOver) {
  const std::string calibrate = "calibrate --math tf32 --layout nt --template direct";
  const std::string problem = "--shape 1x64x64 --math tf32 --layout nt";
  ASSERT_EQ(autotune(calibrate).status, 0);
  const nlohmann::json entry = config_for(problem);
  const std::string fault = fmt::format("is_wrong={}", entry["block_x"].get<int>());
  ASSERT_EQ(autotune(calibrate + " --force --db other.db", fault).status, 0);
  EXPECT_EQ(config_for(problem), entry);
  EXPECT_NE(config_for(problem + " --db t.db:other.db"), entry);
}

}  // namespace
}  // namespace autotune::test
