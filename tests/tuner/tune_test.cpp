// The scheduler, with stand-ins for the compilers and the GPU.
#include "schedule/tune.hpp"

#include <cmath>

#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class InstantBuilder final : public Builder {
 public:
  [[nodiscard]] std::string compiler_name() const override { return name; }
  [[nodiscard]] size_t jobs() const override { return 2; }
  std::shared_future<Build> submit(const Kernel& /*kernel*/) override {
    std::promise<Build> promise;
    promise.set_value(build);
    return promise.get_future();
  }

  std::string name = "nvrtc-13.0";
  Build build{"cubin", {.registers = 32}};
};

/// The best block is 32x8.
Outcome by_distance(const Config& config) {
  const double distance =
      std::abs(std::log2(integer(config, "block_x")) - 5) + std::abs(std::log2(integer(config, "block_y")) - 3);
  return {Status::Timed, {.seconds = 1 + distance / 100}};
}

class ScriptedMeasurer final : public Measurer {
 public:
  void prepare(const Problem& /*problem*/, CacheMode /*cache*/) override {}
  Outcome measure(const Contestant& contestant, Seconds /*to_beat*/, Seconds /*time_limit*/) override {
    ++measured;
    return quick(contestant.config);
  }
  std::vector<Outcome> race(const std::vector<Contestant>& contestants) override {
    std::vector<Outcome> outcomes;
    outcomes.reserve(contestants.size());
    for (const Contestant& contestant : contestants) outcomes.push_back(careful(contestant.config));
    return outcomes;
  }

  std::function<Outcome(const Config&)> quick = by_distance;
  std::function<Outcome(const Config&)> careful = by_distance;
  int measured = 0;
};

class Silence final : public Progress {
  void search_started(Count /*valid_configs*/, int64_t /*planned_trials*/) override {}
  void trial_finished(const db::Trial& /*trial*/, bool /*is_new_best*/) override {}
  void race_started(size_t /*finalists*/) override {}
};

constexpr int direct_configs = 51;
constexpr const char* best_block = "block_x=32 block_y=8";

class Scheduler : public testing::Test {
 protected:
  TuneResult result() {
    measurer_.measured = 0;
    Silence progress;
    return tune(job_, {builder_, measurer_, database_, progress});
  }
  std::string winner() { return result().winner.finalist.candidate.config; }
  std::vector<db::Trial> trials() { return database_.trials(to_key(job_.problem, job_.device)); }

  TemporaryFolder folder_;
  db::Database database_ = db::Database::open_to_write(folder_ / "tuning.db");
  InstantBuilder builder_;
  ScriptedMeasurer measurer_;
  TuneJob job_{gemm::operation(), gemm::to_problem(cube(256)), typical_device("sm_90"), {{.templates = {"direct"}}}};
};

TEST_F(Scheduler, StoresEveryTrialAndThenAnswersFromTheDatabase) {
  EXPECT_EQ(winner(), best_block);
  EXPECT_EQ(trials().size(), size_t{direct_configs});
  EXPECT_EQ(trials()[0].registers, 32);
  EXPECT_TRUE(result().was_stored);
  EXPECT_EQ(measurer_.measured, 0);
}

TEST_F(Scheduler, ForceAnotherCompilerOrAnotherCacheModeMeasuresAgain) {
  result();
  builder_.name = "nvrtc-13.1";
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
  job_.options.cache = CacheMode::Warm;
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
  job_.options.force = true;
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
}

TEST_F(Scheduler, TheRaceDecidesRatherThanTheTrials) {
  measurer_.quick = [](const Config& config) {
    return to_text(config) == "block_x=1 block_y=32" ? Outcome{Status::Timed, {.seconds = 0.9}} : by_distance(config);
  };
  EXPECT_EQ(winner(), best_block);
}

TEST_F(Scheduler, AFailedCandidateIsStoredAndCannotWin) {
  measurer_.quick = [](const Config& config) {
    return integer(config, "block_x") == 32 ? Outcome{Status::Crashed, {}, "illegal access"} : by_distance(config);
  };
  measurer_.careful = [](const Config& config) {
    return integer(config, "block_x") == 16 ? Outcome{Status::WrongAnswer, {.seconds = 0.1}, "wrong"}
                                            : by_distance(config);
  };
  EXPECT_EQ(winner(), "block_x=64 block_y=8");
  EXPECT_EQ(std::ranges::count(trials(), "crashed", &db::Trial::status), 6);
  EXPECT_GE(std::ranges::count(trials(), "wrong_answer", &db::Trial::status), 1);
}

TEST_F(Scheduler, IfNothingCompilesTheErrorHasTheLog) {
  builder_.build = {.log = "k.cu(3): error"};
  EXPECT_THAT([&] { result(); }, fails_with(Cause::Internal, "k.cu(3): error"));
  EXPECT_EQ(measurer_.measured, 0);
  EXPECT_EQ(trials().at(0).status, "compile_failed");
  EXPECT_THAT(database_.winners(), IsEmpty());
}

TEST_F(Scheduler, ANarrowedRunReplacesTheWinnerOnlyByBeatingIt) {
  result();
  job_.options.narrowing.parameters = {{"block_x", {1}}, {"block_y", {64}}};
  EXPECT_EQ(winner(), best_block);
  job_.options.force = true;
  measurer_.careful = [](const Config& config) {
    return Outcome{Status::Timed, {.seconds = static_cast<double>(integer(config, "block_x"))}};
  };
  EXPECT_EQ(winner(), "block_x=1 block_y=64");
}

TEST_F(Scheduler, TheStoredWinnerOutlivesAFailureOfTheMachine) {
  result();
  job_.options = {.narrowing = {{"direct"}, {{"block_x", {1}}, {"block_y", {64}}}}, .force = true};
  int failures = 0;
  Status status = Status::TimedOut;
  measurer_.quick = [&](const Config& config) {
    return to_text(config) == best_block && failures-- > 0 ? Outcome{status, {}, "busy"} : by_distance(config);
  };
  failures = 1;
  EXPECT_EQ(winner(), best_block);

  failures = 2;
  status = Status::OutOfMemory;
  EXPECT_THAT([&] { result(); }, fails_with(Cause::OutOfMemory, "the stored winner stays"));
  EXPECT_EQ(database_.winners().at(0).finalist.candidate.config, best_block);

  // One that keeps crashing has to go, but then the search that found it no longer counts as done.
  failures = 2;
  status = Status::Crashed;
  EXPECT_EQ(winner(), "block_x=1 block_y=64");
  job_.options = {{.templates = {"direct"}}};
  EXPECT_EQ(winner(), best_block);
}

TEST_F(Scheduler, APartialRunAfterAWholeOneIsNotTakenAsDone) {
  result();
  job_.options.force = true;
  job_.options.budget = Seconds(0);
  ASSERT_TRUE(result().winner.partial);
  job_.options = {{.templates = {"direct"}}};
  EXPECT_FALSE(result().winner.partial);
}

TEST_F(Scheduler, AnInterruptedRunKeepsItsTrialsAndResumes) {
  measurer_.quick = [this](const Config& config) {
    if (measurer_.measured > 20) throw Failure(Cause::Interrupted, "interrupted");
    return by_distance(config);
  };
  EXPECT_THAT([&] { result(); }, fails_with(Cause::Interrupted, ""));
  EXPECT_EQ(trials().size(), 20U);
  measurer_.quick = by_distance;
  EXPECT_EQ(winner(), best_block);
  EXPECT_EQ(measurer_.measured, direct_configs - 20);
}

TEST_F(Scheduler, ASpentBudgetGivesAPartialWinnerThatALaterRunCompletes) {
  job_.options.budget = Seconds(0);
  EXPECT_TRUE(result().winner.partial);
  EXPECT_EQ(measurer_.measured, 1);
  job_.options.budget.reset();
  EXPECT_FALSE(result().winner.partial);
  EXPECT_EQ(measurer_.measured, direct_configs - 1);
}

}  // namespace
}  // namespace autotune::test
