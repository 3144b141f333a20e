#include "measure/method.hpp"

#include <algorithm>

#include "measure/rounds.hpp"
#include "process/channel.hpp"

namespace autotune {
namespace {

// Long enough to hide the gap between two graphs: to within 1% for a trial, and 0.3% side by side.
constexpr Seconds trial_graph{0.3e-3};
constexpr Seconds race_graph{1e-3};
constexpr Seconds race_sample{2e-3};
constexpr size_t most_rounds_for_all = 25;

/// The most that the host's delays add to the time of a single launch.
constexpr Seconds launch_allowance{30e-6};

/// A warm cache cannot explain a larger speedup.
constexpr double most_gain_in_a_loop = 4;

Outcome judge(const Verdict& before, const Verdict& after, db::Timing timing) {
  timing.error = after.error;
  if (!before.fault.empty()) return {before.is_dispute ? Status::Disputed : Status::WrongAnswer, timing, before.fault};
  if (!after.fault.empty()) return {Status::WrongAnswer, timing, "after it was timed, " + after.fault};
  return {Status::Timed, timing, {}};
}

/// Runners that have each been verified once, and are ready to be sampled.
struct Contenders {
  Contenders(TestBench& bench, const std::vector<Runner>& runners, Seconds sample, Rotation rotation) {
    for (const Runner& runner : runners) bench.reserve_scratch(runner.scratch_bytes);
    for (const Runner& runner : runners) {
      before.push_back(bench.verify(runner, TestBench::Scratch::Poisoned));
      const TestBench& own = bench.for_runner(runner);
      const auto loop = std::make_shared<Loop>(own, runner, before.back().time, std::min(sample, race_graph), rotation);
      samplers.emplace_back([loop, sample, units = own.work_units()] { return loop->sample(sample) / units; });
    }
  }

  /// Runs at least one round, which calibrates each loop. Returns the time of a round.
  Seconds warm_up(Seconds length) const {  // NOLINT(modernize-use-nodiscard): it is called for its effect
    const Clock::time_point start = Clock::now();
    int rounds = 0;
    for (; rounds == 0 || Clock::now() - start < length; ++rounds) interleave(samplers, 1);
    return Seconds(Clock::now() - start) / rounds;
  }

  std::vector<Verdict> before;
  std::vector<Sampler> samplers;
};

Outcome measure_calls_quickly(TestBench& bench, const Runner& runner, Seconds to_beat) {
  const Verdict before = bench.verify(runner, TestBench::Scratch::Poisoned);
  if (!before.fault.empty()) return judge(before, before, {});

  const auto is_far_behind = [&](const Verdict& verdict) { return (verdict.time - launch_allowance) / 1.5 > to_beat; };
  if (is_far_behind(before) || before.time > Seconds(0.02)) {
    const Verdict again = bench.verify(runner, TestBench::Scratch::AsLeft);
    if (is_far_behind(again) || again.time > Seconds(0.02) || !again.fault.empty()) {
      return judge(before, again, summarise({before.time.count(), again.time.count()}));
    }
  }

  const Loop loop(bench, runner, before.time, trial_graph, Rotation::Partial);
  std::vector<double> samples = loop.burst(2);
  if (std::ranges::min(samples) / 1.03 < to_beat.count() && before.time < Seconds(1e-3)) {
    for (const double sample : loop.burst(3)) samples.push_back(sample);
  }
  const Verdict after = bench.verify(runner, TestBench::Scratch::AsLeft);
  Outcome outcome = judge(before, after, summarise(samples));
  const Seconds when_fresh = std::min(before.time, after.time) - launch_allowance;
  if (outcome.status != Status::Timed || bench.carried_over().empty() ||
      when_fresh < most_gain_in_a_loop * Seconds(outcome.timing.seconds))
    return outcome;
  return {Status::Unrepeatable,
          {},
          "it does far less work when it is called again, so " + bench.carried_over() +
              " or another readwrite buffer needs restore = true"};
}

}  // namespace

Outcome measure_quickly(TestBench& bench, const Runner& runner, Seconds to_beat) {
  TestBench& own = bench.for_runner(runner);
  Outcome outcome = measure_calls_quickly(own, runner, to_beat * own.work_units());
  outcome.timing.seconds /= own.work_units();
  return outcome;
}

Outcome verify_twice(TestBench& bench, const Runner& runner) {
  Verdict verdict = bench.verify(runner, TestBench::Scratch::Poisoned);
  if (verdict.fault.empty()) verdict = bench.verify(runner, TestBench::Scratch::AsLeft);
  Outcome outcome = judge(verdict, verdict, {});
  outcome.unwritten = bench.for_runner(runner).unwritten();
  return outcome;
}

std::vector<Outcome> time_together(TestBench& bench, const std::vector<Runner>& runners, Rounds rounds) {
  const Contenders contenders(bench, runners, rounds.sample, rounds.rotation);
  const double affordable = std::max(rounds.time / contenders.warm_up(rounds.warm_up), 3.0);
  const std::vector<db::Timing> timings =
      interleave(contenders.samplers, static_cast<size_t>(std::min(affordable, static_cast<double>(rounds.count))));

  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < runners.size(); ++i) {
    outcomes.push_back(judge(contenders.before[i], bench.verify(runners[i], TestBench::Scratch::Poisoned), timings[i]));
  }
  return outcomes;
}

std::vector<Outcome> race(TestBench& bench, const std::vector<Runner>& runners, RaceLength length) {
  if (length.keeps_losers)
    return time_together(bench, runners, {most_rounds_for_all, race_sample, length.warm_up, length.time});
  const Contenders contenders(bench, runners, race_sample, Rotation::Whole);
  contenders.warm_up(length.warm_up);
  const Clock::time_point start = Clock::now();
  const std::vector<Placing> placings =
      separate(contenders.samplers, [&] { return Clock::now() - start > length.time; });

  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < runners.size(); ++i) {
    outcomes.push_back(
        judge(contenders.before[i], bench.verify(runners[i], TestBench::Scratch::Poisoned), placings[i].timing));
    outcomes.back().is_level = placings[i].is_level;
  }
  return outcomes;
}

}  // namespace autotune
