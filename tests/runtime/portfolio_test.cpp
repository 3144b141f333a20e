// Selection from a calibration's portfolio.
#include <set>

#include "select/rank.hpp"
#include "support/calibrated.hpp"
#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class Portfolios : public testing::Test {
 protected:
  static gemm::Gemm layer(int64_t m, ElementType type = ElementType::BF16) {
    gemm::Gemm problem = cube(4096, type);
    problem.shape.m = m;
    problem.b.k_major = true;
    return problem;
  }

  Choice choice_for(const gemm::Gemm& problem, const DeviceFacts& device, int64_t scratch_bytes = any_scratch) {
    const Log warn = [this](const std::string& message) { warnings_.push_back(message); };
    winners_.emplace(DatabaseList{{first_, second_}}, warn);
    return Ranking(gemm::operation(), gemm::to_problem(problem), device, *winners_, warn, {scratch_bytes})
        .next()
        .value();
  }

  size_t entry_of(const Choice& choice) const {
    const Templates templates = templates_of(layer(1), hopper_);
    const Config form = find_template(templates, choice.template_name)->portfolio_form(choice.config);
    return static_cast<size_t>(std::ranges::find(made_.entries, form, &Calibration::Entry::config) -
                               made_.entries.begin());
  }

  TemporaryFolder folder_;
  std::string first_ = folder_ / "first";
  std::string second_ = folder_ / "second";
  DeviceFacts hopper_ = typical_device("sm_90");
  Settings kind_ = kind_named("bf16");
  Calibration made_ = made_up_calibration(kind_, hopper_);
  std::optional<Winners> winners_;
  std::vector<std::string> warnings_;
};

TEST_F(Portfolios, ServeTheirKindOnTheirArchitecture) {
  store_calibration(first_, kind_, hopper_, made_);
  const Choice choice = choice_for(layer(300), hopper_);
  EXPECT_EQ(choice.origin.match, Match::Calibrated);
  EXPECT_LT(entry_of(choice), made_.entries.size());
  EXPECT_EQ(choice.speedup.basis, Speedup::Basis::Forecast);
  EXPECT_NEAR(choice.speedup.ratio, 1.5, 0.05);
  EXPECT_EQ(choice_for(layer(300, ElementType::F16), hopper_).origin.match, Match::Calibrated);

  DeviceFacts other = hopper_;
  other.name = "Another";
  EXPECT_THAT(choice_for(layer(300), other).origin.describe(), HasSubstr("borrowed: the portfolio of dtype=bf16"));
  for (const Choice& unserved :
       {choice_for(layer(300), typical_device("sm_80")), choice_for(cube(300, ElementType::BF16), hopper_),
        choice_for(layer(300, ElementType::F32), hopper_)}) {
    EXPECT_EQ(unserved.origin.match, Match::Default);
    EXPECT_EQ(unserved.speedup.basis, Speedup::Basis::Unknown);
  }
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Portfolios, WeightsAndResidualsBothChangeTheChoice) {
  store_calibration(first_, kind_, hopper_, made_);
  const size_t usual = entry_of(choice_for(layer(300), hopper_));

  Calibration changed = made_;
  changed.entries.at(usual).weights[0] = 1;
  store_calibration(first_, kind_, hopper_, changed);
  EXPECT_NE(entry_of(choice_for(layer(300), hopper_)), usual);

  changed = made_;
  for (Calibration::Shape& shape : changed.shapes) {
    for (Calibration::Time& time : shape.times) time.residual = time.entry == usual ? 3 : 0;
  }
  store_calibration(first_, kind_, hopper_, changed);
  EXPECT_NE(entry_of(choice_for(layer(300), hopper_)), usual);
}

TEST_F(Portfolios, ACompleteOneOfAnotherGpuComesBeforeAPartialOne) {
  DeviceFacts other = hopper_;
  other.name = "Another";
  store_calibration(first_, kind_, hopper_, made_, true);
  EXPECT_EQ(choice_for(layer(300), hopper_).origin.match, Match::Calibrated);
  store_calibration(second_, kind_, other, made_);
  EXPECT_EQ(choice_for(layer(300), hopper_).origin.match, Match::Borrowed);
  store_calibration(second_, kind_, hopper_, made_);
  EXPECT_EQ(*choice_for(layer(300), hopper_).origin.database(), second_);
}

TEST_F(Portfolios, ANearbyWinnerStillCountsAndAFarOneDoesNot) {
  store_calibration(second_, kind_, hopper_, made_);
  Choice tuned = choice_for(layer(512), hopper_);
  set_value(tuned.config, "band", 4);
  store_winner(first_, layer(512), hopper_, tuned.template_name, to_text(tuned.config));
  const Choice near = choice_for(layer(500), hopper_);
  EXPECT_EQ(near.origin.match, Match::Nearest);
  EXPECT_EQ(near.config, tuned.config);
  EXPECT_EQ(choice_for(layer(16), hopper_).origin.match, Match::Calibrated);
}

TEST_F(Portfolios, AWinnersSpeedIsMeasuredOnlyWhileItsKernelAndMethodAreTodays) {
  const Choice choice = choice_for(layer(512), hopper_);
  const auto speedup_with = [&](const std::string& plan_hash, const db::Method& method) {
    db::Database database = db::Database::open_to_write(first_);
    const db::Finalist finalist{{choice.template_name, to_text(choice.config), plan_hash}, {.seconds = 1e-5}};
    const int64_t race =
        database.add_race(to_key(gemm::to_problem(layer(512)), hopper_), {.method = method, .finalists = {finalist}});
    database.add_benchmark(race, {{.seconds = 1e-5}, "cuBLAS", db::Timing{.seconds = 1.25e-5}});
    return choice_for(layer(512), hopper_).speedup;
  };
  EXPECT_EQ(speedup_with(choice.plan.hash(), default_method()).basis, Speedup::Basis::Measured);
  EXPECT_DOUBLE_EQ(speedup_with(choice.plan.hash(), default_method()).ratio, 1.25);
  EXPECT_EQ(speedup_with(choice.plan.hash(), {"cold", false}).basis, Speedup::Basis::Unknown);
  store_calibration(second_, kind_, hopper_, made_);
  EXPECT_EQ(speedup_with("an older plan", default_method()).basis, Speedup::Basis::Forecast);
}

TEST_F(Portfolios, NoisyTimesAreNotAMeasuredSpeed) {
  const Choice choice = choice_for(layer(512), hopper_);
  const auto basis_with = [&](bool is_race_noisy, double baseline_spread) {
    std::filesystem::remove(first_);
    db::Database database = db::Database::open_to_write(first_);
    const db::Finalist finalist{{choice.template_name, to_text(choice.config), choice.plan.hash()}, {.seconds = 1e-5}};
    db::Race race{.method = default_method(), .finalists = {finalist}};
    race.lead.noisy = is_race_noisy;
    database.add_benchmark(database.add_race(to_key(gemm::to_problem(layer(512)), hopper_), race),
                           {{.seconds = 1e-5}, "cuBLAS", db::Timing{.seconds = 6e-5, .spread = baseline_spread}});
    return choice_for(layer(512), hopper_).speedup.basis;
  };
  EXPECT_EQ(basis_with(false, 0.1), Speedup::Basis::Measured);
  EXPECT_EQ(basis_with(true, 0.1), Speedup::Basis::Unknown);
  EXPECT_EQ(basis_with(false, 1.1), Speedup::Basis::Unknown);
}

TEST_F(Portfolios, EveryProblemGetsAValidConfigWithScratchOrWithout) {
  for (const char* layout : {"nn", "nt", "tn", "tt"}) store_calibration(first_, kind_named("bf16", layout), hopper_);
  const Winners winners({{first_}}, [](const std::string& message) { ADD_FAILURE() << message; });
  std::mt19937 random(1);
  const auto size = [&] { return static_cast<int64_t>(std::exp2(std::uniform_real_distribution(0.0, 17.0)(random))); };
  for (size_t i = 0; i < 200; ++i) {
    gemm::Gemm problem = cube(0, ElementType::BF16);
    problem.shape = {size(), size(), size(), i % 7 == 0 ? 5 : 1};
    problem.set_layout(gemm::layout_names.at(i % 4));
    problem.align_as_contiguous();
    const int64_t scratch_bytes = i % 3 == 0 ? 0 : any_scratch;
    const Choice choice =
        first_choice(gemm::operation(), gemm::to_problem(problem), hopper_, winners, scratch_bytes).value();
    EXPECT_EQ(find_template(templates_of(problem, hopper_), choice.template_name)->why_refused(choice.config),
              std::nullopt);
    EXPECT_LE(choice.plan.scratch_bytes, scratch_bytes);
  }
}

TEST_F(Portfolios, MeasuredTimesStillCountOnceTheEstimatesHaveChanged) {
  store_calibration(first_, kind_, hopper_, made_);
  const Choice before = choice_for(layer(300), hopper_);
  EXPECT_FALSE(before.origin.calibration->portfolio(gemm::operation(), {})->is_stale());
  for (Calibration::Shape& shape : made_.shapes) {
    for (Calibration::Time& time : shape.times) time.estimate /= 3;
  }
  for (Calibration::Entry& entry : made_.entries) entry.weights[0] = std::log(3.0F);
  made_.entries.back().template_name = "a_later_template";
  store_calibration(first_, kind_, hopper_, made_);
  const Choice after = choice_for(layer(300), hopper_);
  EXPECT_TRUE(after.origin.calibration->portfolio(gemm::operation(), {})->is_stale());
  EXPECT_NEAR(after.forecast / before.forecast, 1, 0.15);
}

TEST_F(Portfolios, AnEntryThatWasNeverTimedDoesNotMakeOneStale) {
  made_.entries.push_back(made_.entries[0]);
  store_calibration(first_, kind_, hopper_, made_);
  EXPECT_FALSE(choice_for(layer(300), hopper_).origin.calibration->portfolio(gemm::operation(), {})->is_stale());
}

TEST_F(Portfolios, ASpecialistCompetesWithOneThatLacksIt) {
  for (Calibration::Shape& shape : made_.shapes)
    std::erase_if(shape.times, [&](const auto& time) { return made_.entries[time.entry].template_name == "tiny"; });
  store_calibration(first_, kind_, hopper_, made_);
  const Winners winners({{first_}}, ignore_warning);
  gemm::Gemm problem = layer(24);
  problem.shape = {24, 24, 24, 100};
  Shortlist shortlist(gemm::operation(), gemm::to_problem(problem), hopper_, winners, ignore_warning);
  std::set<std::string_view> with_defaults;
  for (const Guess& guess : shortlist.guesses(Shortlist::Breadth::Promising)) {
    if (!guess.is_of_portfolio) with_defaults.insert(guess.source->name());
  }
  EXPECT_THAT(with_defaults, ElementsAre("tiny"));
}

TEST_F(Portfolios, OnlyAPlanWithPassesGetsADependentLaunch) {
  store_calibration(first_, kind_, hopper_, made_);
  gemm::Gemm ragged = layer(4096);
  ragged.shape.k = 4097;
  ragged.align_as_contiguous();
  EXPECT_EQ(integer(choice_for(layer(4096), hopper_).config, "dependent"), 0);
  EXPECT_EQ(integer(choice_for(ragged, hopper_).config, "dependent"), 1);
}

TEST_F(Portfolios, TheSpeedIsUnknownFarFromEveryCalibratedShape) {
  store_calibration(first_, kind_, hopper_, made_);
  gemm::Gemm problem = layer(16);
  problem.shape.n = 151'936;
  EXPECT_EQ(choice_for(problem, hopper_).speedup.basis, Speedup::Basis::Forecast);
  problem.shape = {6224, 1, 2, 956};
  problem.align_as_contiguous();
  EXPECT_EQ(choice_for(problem, hopper_).speedup.basis, Speedup::Basis::Unknown);
}

TEST_F(Portfolios, ADamagedOneIsPassedOverWithAWarning) {
  store_calibration(second_, kind_, hopper_, made_);
  for (const char* damage :
       {"shapes = '[]'", "shapes = substr(shapes, 1, 99)", "portfolio = '{}'",
        "shapes = replace(shapes, '\"times\":[[', '\"times\":[[999')", "shapes = replace(shapes, 'm=', 'q=')"}) {
    store_calibration(first_, kind_, hopper_, made_);
    db::Connection(first_, db::Connection::Mode::Write).execute(std::string("UPDATE calibrations SET ") + damage);
    warnings_.clear();
    EXPECT_EQ(*choice_for(layer(300), hopper_).origin.database(), second_) << damage;
    EXPECT_THAT(warnings_, ElementsAre(HasSubstr(first_))) << damage;
  }
}

}  // namespace
}  // namespace autotune::test
