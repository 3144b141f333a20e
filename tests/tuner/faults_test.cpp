// The whole program meets faults, with a scripted worker in the GPU's place.
#include <fmt/core.h>

#include <csignal>
#include <thread>

#include "process/channel.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

using Faults = Scripted;

const std::string five = "--shape 256 --math fma --set block_x=1,2,4,8,16 --set block_y=32 --strategy exhaustive";
const std::string many = "--shape 1024 --dtype bf16 --strategy random --trials ";

/// A process that has ended may be waiting for the system to collect it.
bool ends_soon(const std::string& process) {
  for (int wait = 0; wait < 500; ++wait) {
    const std::string status = read_file("/proc/" + process + "/stat");
    if (status.empty() || status.find(") Z ") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

TEST_F(Faults, TheSecondOfFiveCrashesAndTheOtherFourAreMeasured) {
  for (const auto& [script, message] : {std::pair("faults=2", "illegal access"), std::pair("dies=2", "signal 9")}) {
    std::filesystem::remove(folder_ / "t.db");
    const Ending ending = autotune(five, script);
    EXPECT_EQ(ending.status, 0);
    EXPECT_THAT(ending.err, AllOf(HasSubstr("crashed: direct block_x=2"), HasSubstr(message)));
    EXPECT_EQ(count("trials WHERE status = 'crashed' AND config LIKE 'block_x=2 %'"), 1);
    EXPECT_EQ(count("trials WHERE status = 'timed' AND samples = 5 AND spread = 0.01"), 4);
  }
}

TEST_F(Faults, TheFastestIsRejectedIfItIsWrong) {
  EXPECT_NE(report(five, "is_wrong=1")["results"][0]["config"]["block_x"], 1);
  EXPECT_EQ(count("trials WHERE status = 'wrong_answer'"), 1);
}

TEST_F(Faults, AWorkerThatHangsIsEndedBeforeItGivesUp) {
  EXPECT_EQ(autotune(five + " --trial-timeout 1s", "hangs=2").status, 0);
  EXPECT_EQ(count("trials WHERE status = 'timed_out'"), 1);
  EXPECT_EQ(count("trials WHERE status = 'timed'"), 4);
  ASSERT_EQ(logged("hang", Process).size(), 1U);
  EXPECT_TRUE(ends_soon(*logged("hang", Process).begin()));
  EXPECT_THAT(logged("gave_up", Process), IsEmpty());
}

TEST_F(Faults, ACompilerThatHangsIsEndedAndCostsOnlyItsKernel) {
  const auto tuned = report("--shape 256 --math fma --template direct,simt --trials 6 --compile-timeout 1s",
                            "compiler_hangs=gemm_direct");
  EXPECT_EQ(tuned["results"][0]["template"], "simt");
  EXPECT_GE(count("trials WHERE template = 'direct' AND message = 'the compiler took more than 1 s'"), 1);
  EXPECT_TRUE(ends_soon(*logged("hang", Process).begin()));
  EXPECT_THAT(logged("gave_up", Process), IsEmpty());
}

TEST_F(Faults, AVeryLongTimeLimitDoesNotWrapAround) {
  // The trials take longer than one poll of the worker, so a deadline in the past would end them.
  const Ending ending =
      autotune(five + " --trial-timeout 999999999h --compile-timeout 999999999 --budget 99999999999999", "trial_ms=60");
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_EQ(count("trials WHERE status = 'timed'"), 5);
  EXPECT_GT(deadline_after(Seconds(1e30)), Clock::now() + std::chrono::hours(24 * 364));
}

TEST_F(Faults, ABudgetEndsASlowSearchWithItsBestSoFar) {
  const Ending ending = autotune(many + "500 --budget 2s", "trial_ms=100");
  EXPECT_EQ(ending.status, 0);
  EXPECT_THAT(ending.out, HasSubstr("partial: the budget ended the search"));
  const int64_t done = count("trials");
  EXPECT_THAT(done, AllOf(testing::Ge(1), testing::Le(20)));
  EXPECT_EQ(count("winners WHERE partial AND seconds = (SELECT min(seconds) FROM trials)"), 1);

  EXPECT_EQ(report(many + "500")["results"][0]["partial"], false);
  EXPECT_EQ(count("trials"), 500);
}

TEST_F(Faults, AnInterruptedOrKilledRunKeepsItsTrialsLeavesNoProcessAndResumes) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    std::filesystem::remove(folder_ / "t.db");
    write_file(folder_ / "log", "");
    const std::string search = "--shape 1024 --dtype bf16 --trials 100";
    const Ending ending = run(folder_, fmt::format(R"sh({0} & tuner=$!
        for wait in $(seq 3000); do [ $(grep -c ^measure log) -ge 30 ] && break; sleep 0.02; done
        kill -{1} $tuner; kill -{1} $tuner; wait $tuner)sh",
                                                   command(search, "trial_ms=50"), signal));
    EXPECT_EQ(ending.status, signal == SIGKILL ? 137 : 130) << ending.err;
    for (const char* verb : {"measure", "compile"}) {
      for (const std::string& process : logged(verb, Process)) ASSERT_TRUE(ends_soon(process)) << verb;
    }
    // A kill loses what is not committed yet: a second's worth at most.
    const int64_t kept = count("trials");
    EXPECT_GE(kept, std::ssize(logged("measure")) - (signal == SIGKILL ? 22 : 1));
    EXPECT_GT(kept, 0);

    EXPECT_THAT(autotune(search).err, HasSubstr(fmt::format("{} are already done", kept)));
    EXPECT_EQ(std::ssize(logged("measure")), 100 - kept);
    EXPECT_EQ(count("(SELECT DISTINCT template, config FROM trials)"), 100);
  }
}

TEST_F(Faults, NoisyTimingsGetAWarningThatStaysWithTheWinner) {
  EXPECT_THAT(autotune(five, "noisy=1").err, HasSubstr("too noisy to trust"));
  EXPECT_THAT(autotune("db list").out, HasSubstr("noisy timings"));
  const auto again = report("--shape 256 --math fma --force")["results"][0];
  EXPECT_EQ(again["noisy"], false);
  EXPECT_EQ(again["ties"], 0);
  EXPECT_GT(again["margin"], 0);
}

TEST_F(Faults, AShapeThatDoesNotFitFailsWithoutATrial) {
  const Ending ending = autotune("--shape 100000");
  EXPECT_EQ(ending.status, 1);
  EXPECT_THAT(ending.err, testing::EndsWith("autotune: it does not fit\n"));
  EXPECT_THAT(logged("measure"), IsEmpty());
}

}  // namespace
}  // namespace autotune::test
