#pragma once

#include <limits>

#include "autotune/autotune.hpp"
#include "baseline/comparison.hpp"
#include "measure/interface_benches.hpp"
#include "measure/method.hpp"

namespace autotune {

/// The implementation that an operation's winners are timed against.
class Baseline {
 public:
  virtual ~Baseline() = default;

  /// If the baseline has several algorithms, keeps only the fastest.
  virtual void keep_fastest(size_t /*count*/, Rounds /*rounds*/) {}

  /// Times the library's entry point against the baseline. `kernel_name` loads a user's kernel. Throws if the library's
  /// result is wrong.
  virtual Comparison compare(const Library& library, const std::string& kernel_name, Rounds rounds) const = 0;
};

/// The bench must outlive the baseline.
struct BaselineSetting {
  Problem problem;
  TestBench& bench;
  std::function<Runner(Runner)> as_timed;     // Adds the separator, if the timing method has one.
  std::function<Runner()> make_default;       // Throws if the operation has no default config that runs.
  InterfaceBenches* other_benches = nullptr;  // Required for a user's kernel.
  DeviceFacts device;
  /// Makes another bench with the same cache mode, for a baseline that needs operands of its own.
  std::function<std::shared_ptr<TestBench>(const TestCase&)> make_bench;
  /// Taken in the order of the baseline's own preference.
  size_t most_algorithms = std::numeric_limits<size_t>::max();
};

std::unique_ptr<Baseline> make_baseline(const Operation& operation, BaselineSetting setting);

/// Loads the baselines' libraries ahead of their use, which takes a good part of a second. Safe for threads.
void preload_baselines();

/// The fastest of cublasGemmEx and of cuBLASLt's heuristics, on the problem or else on its `Substitute`.
std::unique_ptr<Baseline> make_cublas_baseline(BaselineSetting setting);

/// For a user's kernel: its default config, unless that fails.
std::unique_ptr<Baseline> make_default_baseline(BaselineSetting setting);

}  // namespace autotune
