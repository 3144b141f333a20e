#include "measure/loop.hpp"

#include <algorithm>
#include <cmath>

namespace autotune {
namespace {

/// A kernel that takes this long before using every set is 1000 times slower than loading its operands.
constexpr Seconds longest_graph{0.05};

constexpr int64_t calls_in_partial_rotation = 32;

}  // namespace

Loop::Loop(const TestBench& bench, const Runner& runner, Seconds rough_time, Seconds length, Rotation rotation)
    : bench_(&bench),
      call_time_(rough_time),
      calls_(round_up(static_cast<int64_t>(std::clamp(length / rough_time, 1.0, 256.0)), std::ssize(bench.sets()))),
      is_partial_(rotation == Rotation::Partial && !bench.is_for_users_kernel() &&
                  std::ssize(bench.sets()) > calls_in_partial_rotation) {
  if (is_partial_) calls_ = calls_in_partial_rotation;
  const auto queue_call = [&](size_t set) {
    bench.restore(set);
    runner.launch(bench.sets()[set], bench.scratch(), bench.stream());
  };
  if (bench.is_for_users_kernel() && graph_time() > longest_graph && calls_ > 1) {
    // The first call may have been slow only because it was the first.
    call_time_ = bench.stopwatch().time([&] { queue_call(bench.sets().size() - 1); });
    calls_ = std::clamp<int64_t>(std::llround(longest_graph / call_time_), 1, calls_);
  }
  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
  check(driver().cuStreamBeginCapture(bench.stream(), CU_STREAM_CAPTURE_MODE_RELAXED), "begin a graph");
  for (size_t call = 0; call < static_cast<size_t>(calls_); ++call) queue_call(call % bench.sets().size());
  check(driver().cuStreamEndCapture(bench.stream(), graph.out()), "end a graph");
  check(driver().cuGraphInstantiateWithFlags(graph_.out(), graph.get(), 0), "instantiate a graph");
}

Seconds Loop::sample(Seconds length) {
  if (is_partial_) return Seconds(burst(1)[0]);
  const auto replays = std::max<int64_t>(std::llround(length / graph_time()), 1);
  // An untimed replay keeps the GPU busy while the timed ones are queued, and leaves L2 as this runner leaves it.
  if (graph_time() < Seconds(0.02)) replay(1);
  call_time_ = bench_->stopwatch().time([&] { replay(replays); }) / (replays * calls_);
  return call_time_;
}

std::vector<double> Loop::burst(size_t count) const {
  if (graph_time() < Seconds(2e-3)) replay(1);
  std::vector<double> seconds;
  // In a partial rotation, the laps take turns at reading the other sets and at replaying.
  const size_t period = is_partial_ ? 2 : 1;
  size_t lap = 0;
  const std::vector<Seconds> laps = bench_->stopwatch().laps(
      count * period, [&] { ++lap % period == 0 ? replay(1) : bench_->touch_sets_from(calls_); });
  for (lap = period; lap <= laps.size(); lap += period) seconds.push_back((laps[lap - 1] / calls_).count());
  return seconds;
}

void Loop::replay(int64_t times) const {
  for (int64_t i = 0; i < times; ++i) check(driver().cuGraphLaunch(graph_.get(), bench_->stream()), "launch a graph");
}

}  // namespace autotune
