#pragma once

#include <list>

#include "measure/test_bench.hpp"

namespace autotune {

/// The benches of a problem whose interface parameters change its work or its data: one for each combination of their
/// values. The operation, the usual bench and the loader must outlive this.
class InterfaceBenches {
 public:
  InterfaceBenches(const Operation& operation, Problem problem, CacheMode cache, const TestBench& usual,
                   CUdevice device, Loader& loader);

  /// Gives a config's runner a bench of its own, unless the usual one has the config's values.
  Runner staged(Runner runner, const Config& config);

 private:
  std::shared_ptr<TestBench> bench_for(const Problem& problem);

  const Operation& operation_;
  Problem problem_;
  CacheMode cache_;
  const TestBench& usual_;
  CUdevice device_;
  Loader& loader_;
  std::list<std::shared_ptr<TestBench>> recent_;  // The last one used comes first.
};

}  // namespace autotune
