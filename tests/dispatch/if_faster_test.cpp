#include "stand_in/fixture.hpp"
#include "support/calibrated.hpp"

namespace autotune::test {
namespace {

class IfFaster : public OnStandIn {
 protected:
  static autotune_gemm_args layer(int64_t m = 512) {
    autotune_gemm_args args = call(m, 2048, 1024);
    args.trans_b = 1;
    return args;
  }

  static autotune_verdict offer(const Library& library, const autotune_gemm_args& args, CUstream stream = nullptr) {
    autotune_verdict verdict = AUTOTUNE_VERDICT_INIT;
    EXPECT_EQ(autotune_gemm_if_faster(library.handle(), &args, stream, &verdict), AUTOTUNE_OK) << autotune_last_error();
    return verdict;
  }

  void measure(double ratio, const db::FasterAlgorithm& algorithm = {}, const std::string& config = plain_hopper) {
    store_measured_winner(path_, read_call(layer(), Pointers::Required).problem, read_facts(stand_in::Hopper), ratio,
                          algorithm, config);
  }

  /// The baseline's times are these multiples of the best entry's, for each shape in turn.
  void calibrate(const std::vector<double>& ratios) {
    Calibration calibration = made_up_calibration(kind_named("bf16"), read_facts(stand_in::Hopper));
    for (size_t i = 0; i < calibration.shapes.size(); ++i)
      calibration.shapes[i].baseline_seconds = ratios[i % ratios.size()] * calibration.shapes[i].times[0].seconds;
    store_calibration(path_, kind_named("bf16"), read_facts(stand_in::Hopper), calibration);
  }

  std::string path_ = folder_ / "tuning.db";
};

TEST_F(IfFaster, AnUnknownGpuCompilesAndRunsNothing) {
  const Library library = open();
  EXPECT_EQ(offer(library, layer()).outcome, AUTOTUNE_OUTCOME_UNKNOWN);
  EXPECT_EQ(counts_.compiles + counts_.launches, 0);
  library.gemm(layer());
  EXPECT_EQ(offer(library, layer()).outcome, AUTOTUNE_OUTCOME_UNKNOWN);
  EXPECT_EQ(counts_.launches, 1);
}

TEST_F(IfFaster, AMeasurementDecidesWhateverTheCalibrationSays) {
  calibrate({1.5});
  measure(1.005, {"13 0 1", 1.3});
  const Library library = open(path_);
  const autotune_verdict verdict = offer(library, layer());
  EXPECT_EQ(verdict.outcome, AUTOTUNE_OUTCOME_NOT_FASTER);
  EXPECT_STREQ(verdict.algorithm, "13 0 1");
  EXPECT_EQ(verdict.algorithm_speedup, 1.3);
  EXPECT_EQ(counts_.compiles, 0);

  calibrate({0.5});
  measure(1.02);
  EXPECT_EQ(offer(open(path_), layer()).outcome, AUTOTUNE_OUTCOME_QUEUED);
  EXPECT_EQ(counts_.launches, 1);
}

TEST_F(IfFaster, AForecastNeedsAMarginForItsUncertainty) {
  calibrate({1.5});
  const autotune_verdict verdict = offer(open(path_), layer());
  EXPECT_EQ(verdict.outcome, AUTOTUNE_OUTCOME_QUEUED);
  EXPECT_EQ(verdict.speedup_basis, AUTOTUNE_SPEEDUP_FORECAST);
  calibrate({1.03});
  const autotune_verdict close = offer(open(path_), layer());
  EXPECT_EQ(close.outcome, AUTOTUNE_OUTCOME_NOT_FASTER);
  EXPECT_EQ(close.is_final, 1);
  EXPECT_EQ(verdict.is_final, 0);

  int hopeful = 0;
  for (const std::vector<double>& ratios : {std::vector{0.9, 3.0}, {3.0, 0.9}}) {
    calibrate(ratios);
    const autotune_verdict mixed = offer(open(path_), layer());
    hopeful += int{mixed.speedup > 1.1 && mixed.outcome == AUTOTUNE_OUTCOME_NOT_FASTER};
  }
  EXPECT_GT(hopeful, 0);
}

TEST_F(IfFaster, AnotherGpusResultsDoNotCount) {
  calibrate({1.5});
  measure(2);
  const Stream stream = stream_on(stand_in::HopperSlice);
  for (const int64_t m : {512, 640})
    EXPECT_EQ(offer(open(path_), layer(m), stream.get()).outcome, AUTOTUNE_OUTCOME_UNKNOWN);
}

TEST_F(IfFaster, AnUnmeasuredWinnerDoesNotInheritThePortfoliosSpeed) {
  calibrate({1.2});
  store("tuning.db", layer(), stand_in::Hopper, "hopper", to_text(changed(plain_hopper, "tile_m=64 tile_n=8")));
  EXPECT_EQ(offer(open(path_), layer()).outcome, AUTOTUNE_OUTCOME_NOT_FASTER);
}

TEST_F(IfFaster, NoSlowerPlanTakesTheWinnersPlace) {
  measure(2, {}, to_text(changed(plain_hopper, "split_k=4")));
  const Library library = open(path_);
  autotune_gemm_args without_scratch = layer();
  without_scratch.workspace = as_pointer(256);
  EXPECT_EQ(offer(library, without_scratch).outcome, AUTOTUNE_OUTCOME_WORKSPACE);

  counts_.failing_compiles = 1;
  EXPECT_EQ(offer(library, layer()).outcome, AUTOTUNE_OUTCOME_FAILED);
  EXPECT_THAT(messages_, testing::ElementsAre(HasSubstr("using cuBLAS")));
  EXPECT_EQ(counts_.launches, 0);
  EXPECT_EQ(offer(library, layer()).outcome, AUTOTUNE_OUTCOME_QUEUED);
}

TEST_F(IfFaster, AMeasuredLossHoldsWhenTheWinnerExceedsTheWorkspace) {
  calibrate({3});
  autotune_gemm_args without_scratch = layer();
  without_scratch.workspace = as_pointer(256);
  ASSERT_EQ(offer(open(path_), without_scratch).outcome, AUTOTUNE_OUTCOME_QUEUED);

  measure(0.9, {"13 0 1", 1.3}, to_text(changed(plain_hopper, "split_k=4")));
  const Library library = open(path_);
  const autotune_verdict verdict = offer(library, without_scratch);
  EXPECT_EQ(verdict.outcome, AUTOTUNE_OUTCOME_NOT_FASTER);
  EXPECT_EQ(verdict.speedup_basis, AUTOTUNE_SPEEDUP_MEASURED);
  EXPECT_STREQ(verdict.algorithm, "13 0 1");
}

TEST_F(IfFaster, AForecastThatNeedsALargerWorkspaceSaysSo) {
  calibrate({1.5});
  const Library library = open(path_);
  autotune_gemm_args ragged = call(2047, 2049, 2045);
  ragged.trans_b = 1;
  const autotune_verdict served = offer(library, ragged);
  ASSERT_EQ(served.outcome, AUTOTUNE_OUTCOME_QUEUED);

  ragged.workspace = as_pointer(256);
  const autotune_verdict declined = offer(library, ragged);
  EXPECT_EQ(declined.outcome, AUTOTUNE_OUTCOME_WORKSPACE);
  EXPECT_EQ(declined.speedup, served.speedup);
}

TEST_F(IfFaster, ASmallLeadIsNotTrustedFarBeyondTheCalibratedTimes) {
  autotune_gemm_args huge = call(16384, 16384, 16384);
  huge.trans_b = 1;
  calibrate({1.05});
  EXPECT_EQ(offer(open(path_), layer()).outcome, AUTOTUNE_OUTCOME_QUEUED);
  EXPECT_EQ(offer(open(path_), huge).outcome, AUTOTUNE_OUTCOME_NOT_FASTER);
  calibrate({1.5});
  EXPECT_EQ(offer(open(path_), huge).outcome, AUTOTUNE_OUTCOME_QUEUED);
}

TEST_F(IfFaster, CallsWithoutAMeasurementAreRecorded) {
  measure(0.5);
  const std::string recording = folder_ / "calls.csv";
  {
    autotune_options options = AUTOTUNE_OPTIONS_INIT;
    options.record = recording.c_str();
    const Library library = open(path_, options);
    for (const int64_t m : {512, 640, 640, 640}) offer(library, layer(m));
  }
  EXPECT_THAT(read_file(recording), testing::MatchesRegex("m,n,k,[^\n]*\n640,2048,1024,[^\n]* 3\n"));
}

}  // namespace
}  // namespace autotune::test
