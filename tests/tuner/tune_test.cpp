// The scheduler, with stand-ins for the compilers and the GPU.
#include "schedule/tune.hpp"

#include <cmath>
#include <set>

#include "measure/separator.hpp"
#include "schedule/hints.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class InstantBuilder final : public Builder {
 public:
  std::string compiler_name() const override { return name; }
  size_t jobs() const override { return 2; }
  bool has(const std::string& kernel_id) const override { return built.contains(kernel_id); }
  std::shared_future<Build> submit(const Kernel& kernel) override {
    built.insert(kernel.id());
    std::promise<Build> promise;
    promise.set_value(build);
    return promise.get_future();
  }

  std::set<std::string> built;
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
  void prepare(const Problem& /*problem*/, TimingMethod /*method*/) override {}
  Outcome measure(const Contestant& contestant, Seconds /*to_beat*/, Seconds /*time_limit*/,
                  const IdleCallback& on_idle) override {
    on_idle();
    ++measured;
    return quick(contestant.config);
  }
  Outcome verify(const Contestant& contestant, Seconds /*time_limit*/) override { return careful(contestant.config); }
  std::vector<Outcome> race(const std::vector<Contestant>& contestants, RaceLength /*length*/, Seconds /*time_limit*/,
                            const IdleCallback& /*on_idle*/) override {
    std::vector<Outcome> outcomes;
    outcomes.reserve(contestants.size());
    for (const Contestant& contestant : contestants) outcomes.push_back(careful(contestant.config));
    if (race_crashes(contestants)) outcomes.assign(outcomes.size(), {Status::Crashed});
    return outcomes;
  }

  std::function<Outcome(const Config&)> quick = by_distance;
  std::function<Outcome(const Config&)> careful = by_distance;
  std::function<bool(const std::vector<Contestant>&)> race_crashes = [](const auto& /*contestants*/) { return false; };
  int measured = 0;
};

constexpr int direct_configs = 51;
constexpr const char* best_block = "block_x=32 block_y=8";

class Scheduler : public testing::Test {
 protected:
  TuneResult result() {
    measurer_.measured = 0;
    Progress silence;
    return Tuning(job_, {builder_, measurer_, database_, others_}).run(budget_, silence);
  }
  std::string winner() { return result().winner.finalist.candidate.config; }
  std::vector<db::Trial> trials() { return database_.trials(to_key(job_.problem, job_.device)); }

  TemporaryFolder folder_;
  db::Database database_ = db::Database::open_to_write(folder_ / "tuning.db");
  Winners others_{{}, {}};
  std::optional<Seconds> budget_;
  InstantBuilder builder_;
  ScriptedMeasurer measurer_;
  TuneJob job_{gemm::operation(), gemm::to_problem(cube(256)), typical_device("sm_90"), {{.templates = {"direct"}}}};
};

TEST_F(Scheduler, AProblemThatIsLargerThanTheGpusMemoryIsRefusedBeforeAnythingIsCompiled) {
  job_.problem = gemm::to_problem(cube(400'000));
  job_.device.memory_bytes = int64_t{80} << 30;
  EXPECT_THAT([&] { result(); }, fails_with(Cause::OutOfMemory, "needs 1920000000000 bytes"));
  EXPECT_THAT(builder_.built, IsEmpty());
}

TEST_F(Scheduler, StoresEveryTrialAndThenAnswersFromTheDatabase) {
  EXPECT_EQ(winner(), best_block);
  EXPECT_EQ(trials().size(), size_t{direct_configs});
  EXPECT_EQ(trials()[0].registers, 32);
  EXPECT_TRUE(result().was_stored);
  EXPECT_EQ(measurer_.measured, 0);
}

TEST_F(Scheduler, RowsNameNvccIfItBuiltTheKernelAndAreStillRecalled) {
  builder_.build.cubin += '\0' + std::string("nvcc-12.8");
  append_symbols(builder_.build.cubin, {"kernel"});
  EXPECT_EQ(result().winner.finalist.candidate.compiler, "nvcc-12.8 after nvrtc-13.0");
  for (const db::Trial& trial : trials()) EXPECT_EQ(trial.candidate.compiler, "nvcc-12.8 after nvrtc-13.0");
  EXPECT_TRUE(result().was_stored);
  job_.options.seed += 1;
  EXPECT_FALSE(result().was_stored);
  EXPECT_EQ(trials().size(), size_t{direct_configs});
  builder_.name = "nvrtc-13.1";
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
}

TEST_F(Scheduler, ForceAnotherCompilerOrAnotherMethodMeasuresAgain) {
  result();
  builder_.name = "nvrtc-13.1";
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
  job_.options.method.cache = CacheMode::Warm;
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
  job_.options.method.separate_calls = false;
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
  job_.options.force = true;
  result();
  EXPECT_GE(measurer_.measured, direct_configs);
}

TEST_F(Scheduler, TheSeparatorIsCompiledAheadIfItIsUsed) {
  const std::string separator = Separator::kernel(job_.device).id();
  job_.options.method.separate_calls = false;
  result();
  EXPECT_FALSE(builder_.built.contains(separator));
  job_.options.method.separate_calls = true;
  result();
  EXPECT_TRUE(builder_.built.contains(separator));
}

TEST_F(Scheduler, TheRaceDecidesRatherThanTheTrials) {
  measurer_.quick = [](const Config& config) {
    return to_text(config) == "block_x=1 block_y=32" ? Outcome{Status::Timed, {.seconds = 0.9}} : by_distance(config);
  };
  EXPECT_EQ(winner(), best_block);
}

TEST_F(Scheduler, ARaceStoresItsMarginOrItsTieAndTheStoredWinnerWinsATie) {
  EXPECT_THAT(result().winner.lead, testing::FieldsAre(testing::Optional(testing::DoubleNear(0.01, 1e-9)), 0, false));
  job_.options = {.narrowing = {{"direct"}, {{"block_x", {1}}, {"block_y", {64}}}}, .force = true};
  measurer_.careful = [](const Config& config) {
    return Outcome{.timing = {.seconds = to_text(config) == best_block ? 1.001 : 1}, .is_level = true};
  };
  const db::Winner tied = result().winner;
  EXPECT_EQ(tied.finalist.candidate.config, best_block);
  EXPECT_EQ(tied.lead.ties, 1);
}

TEST_F(Scheduler, ANoisyRaceUnseatsACompleteWinnerOnlyIfThatIsOutdated) {
  result();
  job_.options.force = true;
  measurer_.careful = [](const Config& config) {
    return Outcome{.timing = {.seconds = to_text(config) == best_block ? 500 : 400.0, .spread = 0.5}};
  };
  EXPECT_TRUE(result().was_overruled);
  EXPECT_EQ(winner(), best_block);
  builder_.name = "nvrtc-13.1";
  EXPECT_NE(winner(), best_block);
}

TEST_F(Scheduler, TrialsAreKeptWhateverIsThrown) {
  measurer_.quick = [&](const Config& config) {
    return measurer_.measured < 5 ? by_distance(config) : throw std::bad_alloc();
  };
  EXPECT_THROW(result(), std::bad_alloc);
  EXPECT_EQ(trials().size(), 4U);
}

TEST_F(Scheduler, TheTrialsDecideBetweenThoseThatTheRaceCannotSeparate) {
  measurer_.careful = [](const Config& config) {
    return Outcome{.timing = {.seconds = to_text(config) == best_block ? 1.201 : 1.2}, .is_level = true};
  };
  EXPECT_EQ(winner(), best_block);
}

TEST_F(Scheduler, AClockThatDriftsOverTheTrialsDoesNotChangeTheWinner) {
  job_.options = {.narrowing = {{"direct"}, {{"block_x", {4, 8, 16, 32}}, {"block_y", {8}}}}, .strategy = "random"};
  measurer_.careful = [](const Config& config) {
    return Outcome{.timing = {.seconds = std::pow(1.1, 5 - std::log2(integer(config, "block_x")))}};
  };
  for (const double drift : {0.1, -0.1}) {
    measurer_.quick = [&](const Config& config) {
      return Outcome{
          .timing = {.seconds = measurer_.careful(config).timing.seconds * (1 + drift * (measurer_.measured - 1))}};
    };
    for (job_.options.seed = 0; job_.options.seed < 24; ++job_.options.seed) {
      database_ = db::Database::create_temporary();
      EXPECT_EQ(winner(), best_block);
    }
  }
}

TEST_F(Scheduler, AFinalistThatCrashesTheRaceIsFoundAndTheRestRaceAgain) {
  measurer_.race_crashes = [](const std::vector<Contestant>& contestants) {
    return std::ranges::any_of(contestants, [](const Contestant& each) { return to_text(each.config) == best_block; });
  };
  EXPECT_DOUBLE_EQ(result().winner.finalist.timing.seconds, 1.01);
  EXPECT_EQ(trials().back().status, "crashed");
  EXPECT_EQ(trials().back().candidate.config, best_block);
}

TEST_F(Scheduler, ASimilarProblemsWinnerIsTriedFirstEvenFromAnotherGpu) {
  store_winner(folder_ / "tuning.db", cube(384), typical_device("sm_80"), "direct", "block_x=2 block_y=512");
  result();
  EXPECT_EQ(trials().at(0).candidate.config, "block_x=2 block_y=512");
}

TEST_F(Scheduler, ALaterShapeReusesTheKernelsOfAnEarlierOneIfTheySuitIt) {
  measurer_.quick = measurer_.careful = [this](const Config& config) {
    const Templates templates = job_.operation.templates(job_.problem, job_.device);
    return Outcome{.timing = {.seconds = find_template(templates, "hopper")->estimate(config).value().count()}};
  };
  job_.options = {{.templates = {"hopper"}}};
  const auto compiled_for = [&](int64_t size) {
    const size_t before = builder_.built.size();
    job_.problem = gemm::to_problem(cube(size, ElementType::BF16));
    result();
    return builder_.built.size() - before;
  };
  const size_t first = compiled_for(2048);
  EXPECT_LT(first, size_t{default_trials / 2});
  EXPECT_LE(compiled_for(4096), 1U);
  EXPECT_GT(compiled_for(2304), first / 2);  // Their tiles would leave much of its last wave empty.
  job_.options.trials = 2 * default_trials;
  EXPECT_GT(compiled_for(8192), first / 2);
}

TEST_F(Scheduler, AStalledSearchEndsRatherThanCompileMoreUnlessItsTrialsWereAskedFor) {
  measurer_.quick = measurer_.careful = [](const Config& /*config*/) { return Outcome{.timing = {.seconds = 1}}; };
  const auto trials_for = [&](int64_t size, std::optional<int64_t> trials) {
    builder_.built.clear();
    job_.problem = gemm::to_problem(cube(size));
    job_.options = {.narrowing = {.templates = {"simt"}}, .trials = trials};
    result();
    return measurer_.measured;
  };
  EXPECT_THAT(trials_for(2048, std::nullopt), testing::AllOf(testing::Gt(32), testing::Lt(default_trials)));
  EXPECT_EQ(trials_for(4096, default_trials), default_trials);
  job_.options.force = true;
  job_.options.trials.reset();
  builder_.built.clear();
  result();  // This one has a stored winner, as a shipped problem has.
  EXPECT_LT(measurer_.measured, default_trials);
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
  EXPECT_THAT([&] { result(); }, fails_with(Cause::Compiler, "k.cu(3): error"));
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

TEST_F(Scheduler, AnotherDatabasesWinnerIsRacedEvenIfThisOneHasItsOwn) {
  store_winner(folder_ / "all.db", cube(256), job_.device, "direct", best_block);
  job_.options.narrowing.parameters = {{"block_x", {1}}, {"block_y", {64}}};
  ASSERT_EQ(winner(), "block_x=1 block_y=64");
  others_ = Winners({{folder_ / "all.db"}}, {});
  job_.options.seed = 1;
  EXPECT_EQ(winner(), best_block);
}

TEST_F(Scheduler, ASpentBudgetStillTriesEveryDatabasesWinner) {
  store_winner(folder_ / "slow.db", cube(256), job_.device, "direct", "block_x=1 block_y=64");
  store_winner(folder_ / "fast.db", cube(256), job_.device, "direct", best_block);
  others_ = Winners({{folder_ / "slow.db", folder_ / "fast.db"}}, {});
  budget_ = Seconds(0);
  EXPECT_EQ(winner(), best_block);
  EXPECT_EQ(measurer_.measured, 2);
}

TEST_F(Scheduler, TheNextRungOfALadderGetsHalfTheTrialsUnlessTheyWereAskedFor) {
  measurer_.quick = measurer_.careful = [](const Config& /*config*/) { return Outcome{.timing = {.seconds = 1}}; };
  job_.options = {{.templates = {"hopper"}}};
  const auto trials_for = [&](int64_t m, int64_t n) {
    gemm::Gemm product = cube(2048, ElementType::BF16);
    product.shape.m = m;
    product.shape.n = n;
    job_.problem = gemm::to_problem(product);
    result();
    return measurer_.measured;
  };
  EXPECT_EQ(trials_for(512, 2048), default_trials);
  EXPECT_EQ(trials_for(256, 2048), default_trials / 2);
  EXPECT_EQ(trials_for(64, 2048), default_trials);
  EXPECT_EQ(trials_for(576, 2304), default_trials);
  job_.options.trials = default_trials;
  EXPECT_EQ(trials_for(128, 2048), default_trials);
  job_.options.trials = 2;
  trials_for(8192, 2048);
  job_.options.trials.reset();
  EXPECT_EQ(trials_for(4096, 2048), default_trials);
}

TEST_F(Scheduler, AProblemThatTakesOnlyItsLaunchGetsFewTrials) {
  job_.problem = gemm::to_problem(cube(32));
  job_.options = {};
  measurer_.quick = measurer_.careful = [](const Config& /*config*/) { return Outcome{.timing = {.seconds = 1}}; };
  result();
  EXPECT_EQ(measurer_.measured, default_trials / 4);
}

TEST_F(Scheduler, TheFirstTrialsAfterARaceAtThePowerLimitAreTimedAgain) {
  store_winner(folder_ / "tuning.db", cube(384), job_.device, "direct", best_block);
  job_.predecessor = {gemm::to_problem(cube(384)), true};
  measurer_.quick = [&](const Config& config) {
    Outcome outcome = by_distance(config);
    outcome.timing.seconds *= measurer_.measured <= 10 ? 1.15 : 1;
    return outcome;
  };
  EXPECT_EQ(winner(), best_block);
  EXPECT_EQ(std::ssize(trials()), direct_configs);
}

TEST_F(Scheduler, TheProblemThatIsStillRacingIsASibling) {
  database_.add_trials(to_key(job_.problem, job_.device), std::vector<db::Trial>(1));
  job_.predecessor = {std::exchange(job_.problem, gemm::to_problem(cube(320)))};
  EXPECT_TRUE(Hints(job_, {builder_, measurer_, database_, others_}).has_close_sibling());
}

TEST_F(Scheduler, ASiblingIsAnotherProblemThatHasAWinner) {
  database_.add_trials(to_key(job_.problem, job_.device), std::vector<db::Trial>(1));
  const TunerServices services{builder_, measurer_, database_, others_};
  EXPECT_FALSE(Hints(job_, services).has_close_sibling());
  const Problem first = std::exchange(job_.problem, gemm::to_problem(cube(320)));
  EXPECT_FALSE(Hints(job_, services).has_close_sibling());
  database_.add_race(to_key(first, job_.device), {.finalists = {{{"direct", "block_x=32 block_y=8"}}}});
  EXPECT_TRUE(Hints(job_, services).has_close_sibling());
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
  builder_.name = "nvrtc-13.1";
  budget_ = Seconds(0);
  ASSERT_TRUE(result().winner.partial);
  budget_.reset();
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
  budget_ = Seconds(0);
  EXPECT_TRUE(result().winner.partial);
  EXPECT_EQ(measurer_.measured, 1);
  budget_.reset();
  EXPECT_FALSE(result().winner.partial);
  EXPECT_EQ(measurer_.measured, direct_configs - 1);
}

}  // namespace
}  // namespace autotune::test
