#include "measure/method.hpp"

#include <algorithm>
#include <cmath>

#include "measure/rounds.hpp"

namespace autotune {
namespace {

/// Calls of one runner, captured as a graph so that the host's speed does not count.
class Loop {
 public:
  Loop(const Rig& rig, const Runner& runner, Seconds rough_time) : rig_(&rig), call_time_(rough_time) {
    // Enough calls to hide the gap between two graphs.
    const auto wanted = static_cast<int64_t>(std::clamp(Seconds(1e-3) / rough_time, 1.0, 256.0));
    calls_ = round_up(wanted, std::ssize(rig.sets()));

    Owned<CUgraph, &Driver::cuGraphDestroy> graph;
    check(driver().cuStreamBeginCapture(rig.stream(), CU_STREAM_CAPTURE_MODE_RELAXED), "begin a graph");
    for (size_t call = 0; call < static_cast<size_t>(calls_); ++call) {
      runner.launch(rig.sets()[call % rig.sets().size()], rig.scratch(), rig.stream());
    }
    check(driver().cuStreamEndCapture(rig.stream(), graph.out()), "end a graph");
    check(driver().cuGraphInstantiateWithFlags(graph_.out(), graph.get(), 0), "instantiate a graph");
  }

  /// The time of one call, over about `length`.
  Seconds sample(Seconds length) {
    const Seconds graph_time = call_time_ * calls_;
    const auto replays = static_cast<int64_t>(std::ceil(length / graph_time));
    // An untimed replay keeps the GPU busy while the timed ones are queued, and leaves L2 as this runner leaves it.
    if (graph_time < Seconds(0.05)) replay(1);
    call_time_ = rig_->stopwatch().time([&] { replay(replays); }) / (replays * calls_);
    return call_time_;
  }

 private:
  void replay(int64_t times) const {
    for (int64_t i = 0; i < times; ++i) check(driver().cuGraphLaunch(graph_.get(), rig_->stream()), "launch a graph");
  }

  const Rig* rig_;
  Seconds call_time_;
  int64_t calls_ = 0;
  Owned<CUgraphExec, &Driver::cuGraphExecDestroy> graph_;
};

Outcome judge(const Verdict& before, const Verdict& after, db::Timing timing) {
  timing.error = after.error;
  if (!before.fault.empty()) return {Status::WrongAnswer, timing, before.fault};
  if (!after.fault.empty()) return {Status::WrongAnswer, timing, "after it was timed, " + after.fault};
  return {Status::Timed, timing, {}};
}

}  // namespace

Outcome measure_quickly(Rig& rig, const Runner& runner, Seconds to_beat) {
  const Verdict before = rig.verify(runner, Rig::Scratch::Poisoned);
  if (!before.fault.empty()) return judge(before, before, {});

  std::vector<double> samples;
  // One launch includes the host's delay, so only a long one says much.
  if (before.time < Seconds(1e-3) || before.time / 4 < to_beat) {
    Loop loop(rig, runner, before.time);
    for (int i = 0; i < 3; ++i) samples.push_back(loop.sample(Seconds(1e-3)).count());
  }
  const Verdict after = rig.verify(runner, Rig::Scratch::AsLeft);
  if (samples.empty()) samples = {before.time.count(), after.time.count()};
  return judge(before, after, summarise(samples));
}

std::vector<Outcome> race(Rig& rig, const std::vector<Runner>& runners, RaceLength length) {
  for (const Runner& runner : runners) rig.reserve_scratch(runner.scratch_bytes);
  std::vector<Verdict> before;
  std::vector<Sampler> samplers;
  for (const Runner& runner : runners) {
    before.push_back(rig.verify(runner, Rig::Scratch::Poisoned));
    const auto loop = std::make_shared<Loop>(rig, runner, before.back().time);
    samplers.emplace_back([loop, length] { return loop->sample(length.sample); });
  }
  const auto warm_at = std::chrono::steady_clock::now() + length.warm_up;
  interleave(samplers, 2);  // Teaches each loop its time.
  while (std::chrono::steady_clock::now() < warm_at) interleave(samplers, 1);
  const std::vector<db::Timing> timings = interleave(samplers, length.rounds);

  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < runners.size(); ++i) {
    outcomes.push_back(judge(before[i], rig.verify(runners[i], Rig::Scratch::Poisoned), timings[i]));
  }
  return outcomes;
}

}  // namespace autotune
