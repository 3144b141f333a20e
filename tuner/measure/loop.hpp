#pragma once

#include "measure/test_bench.hpp"

namespace autotune {

/// A graph with a call for each of hundreds of operand sets takes longer to build than to time.
enum class Rotation : uint8_t {
  Whole,
  Partial  // Only the first few sets get calls. The others are read between replays, untimed, so L2 is as cold.
};

/// Calls of one runner, captured as a CUDA graph to exclude host overhead. The bench must outlive the loop.
class Loop {
 public:
  /// The graph uses each operand set equally often, and lasts about `length`. A user's kernel that is too slow for the
  /// cache to matter uses fewer sets.
  Loop(const TestBench& bench, const Runner& runner, Seconds rough_time, Seconds length, Rotation rotation);

  /// The time of one call, over about `length`, or over one replay of a partial rotation.
  Seconds sample(Seconds length);

  /// The time of one call in each of `count` replays that follow each other without a pause.
  std::vector<double> burst(size_t count) const;

 private:
  Seconds graph_time() const { return call_time_ * calls_; }
  void replay(int64_t times) const;

  const TestBench* bench_;
  Seconds call_time_;
  int64_t calls_ = 0;
  bool is_partial_;
  Owned<CUgraphExec, &Driver::cuGraphExecDestroy> graph_;
};

}  // namespace autotune
