#include "measure/interface_benches.hpp"

#include <algorithm>

#include "cuda/device.hpp"

namespace autotune {
namespace {

/// Beside those that runners still hold.
constexpr size_t most_idle_benches = 3;

}  // namespace

InterfaceBenches::InterfaceBenches(const Operation& operation, Problem problem, CacheMode cache, const TestBench& usual,
                                   CUdevice device, Loader& loader)
    : operation_(operation),
      problem_(std::move(problem)),
      cache_(cache),
      usual_(usual),
      device_(device),
      loader_(loader) {}

Runner InterfaceBenches::staged(Runner runner, const Config& config) {
  if (usual_.interface().empty()) return runner;
  const Problem problem = operation_.for_config(problem_, config);
  if (problem.details == usual_.interface()) return runner;
  runner.own_bench = bench_for(problem);
  runner.own_bench->reserve_scratch(runner.scratch_bytes);
  return runner;
}

std::shared_ptr<TestBench> InterfaceBenches::bench_for(const Problem& problem) {
  if (const auto known = std::ranges::find(recent_, problem.details, &TestBench::interface); known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    return recent_.front();
  }
  const auto keep_idle = [&](size_t most) {
    size_t idle = 0;
    recent_.remove_if([&](const std::shared_ptr<TestBench>& each) { return each.use_count() == 1 && ++idle > most; });
  };
  const TestCase test_case = operation_.test_case(problem, read_facts(device_));
  const auto make = [&] {
    return recent_.emplace_front(std::make_shared<TestBench>(test_case, cache_, device_, usual_.stream(), loader_));
  };
  keep_idle(most_idle_benches);
  try {
    return make();
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::OutOfMemory) throw;
    keep_idle(0);
    return make();
  }
}

}  // namespace autotune
