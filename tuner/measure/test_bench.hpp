#pragma once

#include "measure/check_kernel.hpp"
#include "measure/findings.hpp"
#include "measure/measurer.hpp"
#include "measure/stopwatch.hpp"
#include "measure/texture.hpp"

namespace autotune {

class TestBench;

/// Anything that computes the bench's problem: a plan, the library or a baseline.
struct Runner {
  std::function<void(Slots slots, CUdeviceptr scratch, CUstream stream)> launch;
  int64_t scratch_bytes = 0;
  std::shared_ptr<TestBench> own_bench;  // If its operands are not those of the problem's usual bench.
};

Runner runner_of(PreparedPlan plan);

/// The kernels that a bench for this test case loads, apart from the reference and the check.
std::vector<Kernel> bench_kernels(const TestCase& test_case, const DeviceFacts& device);

struct Verdict {
  std::string fault;  // Empty if all is well.
  double error = 0;
  Seconds time{};           // The time of the one launch.
  bool is_dispute = false;  // The run wrote elements that the default config, as the reference, did not.
};

/// A test case on the GPU: identical sets of operands between guard bands, and the reference's result. A context of the
/// device must be current.
class TestBench {
 public:
  /// The stream must outlive the bench. Throws, with the bytes needed and free, if the test case does not fit.
  TestBench(const TestCase& test_case, CacheMode cache, CUdevice device, CUstream stream, Loader& loader);

  CUstream stream() const { return stream_; }
  const Stopwatch& stopwatch() const { return stopwatch_; }
  const std::vector<std::vector<uint64_t>>& sets() const { return sets_; }
  CUdeviceptr scratch() const;

  const Settings& interface() const { return interface_; }
  double work_units() const { return work_units_; }

  /// The bench whose operands the runner takes.
  TestBench& for_runner(const Runner& runner) { return runner.own_bench ? *runner.own_bench : *this; }

  /// A built-in kernel is never both small and slow, and its time does not depend on what earlier calls left.
  bool is_for_users_kernel() const { return check_alike_.has_value(); }

  /// The name of a user's buffer whose contents carry over between timed calls. Empty if there is none.
  std::string carried_over() const;

  /// By output of a user's kernel: the elements that the reference never wrote.
  const std::map<std::string, std::string>& unwritten() const { return unwritten_; }

  /// Queues a refill of the set's `is_restored` buffers.
  void restore(size_t set) const;

  /// Queues reads of the sets from `first` on, which fill L2 as calls on those sets would.
  void touch_sets_from(int64_t first) const;

  /// Makes room for at least this much. If that moves the scratch, graphs captured earlier are void.
  void reserve_scratch(int64_t bytes);

  enum class Scratch : uint8_t { Poisoned, AsLeft };

  /// Runs once on the runner's bench with fresh outputs, then checks them, all inputs and all guard bands. Damage is
  /// repaired.
  Verdict verify(const Runner& runner, Scratch scratch);

 private:
  struct Allocation {
    Buffer buffer;
    Region region;
    DeviceMemory memory;
    DeviceMemory file;
    DeviceMemory expected;
    DeviceMemory allowed;
    DeviceMemory sorted;    // Room to sort an unordered output.
    Elements written;       // What the reference wrote of an unordered output.
    DeviceMemory pointers;  // Its StoredPointers.
    int64_t pointer_count = 0;
    uint64_t checksum = 0;          // Of an input, as it was filled.
    std::vector<Texture> textures;  // One for each set.

    bool is_compared() const { return buffer.expectation && buffer.expectation->is_compared(); }
  };

  void add_buffer(const Buffer& buffer);
  uint64_t checksum_of(const Region& region) const;
  void add_stored_pointers();
  void add_check(const TestCase& test_case, CUdevice device, Loader& loader);
  void adopt_outputs(const Region& scratch_region, const std::string& title);
  void find_unwritten(const Region& scratch_region, const PreparedPlan& reference, const std::string& title);
  void settle_tolerances(const PreparedPlan& sampler);
  Region ready_scratch(int64_t bytes, Scratch state);
  void fill(const Region& region) const;
  void refill(const Allocation& allocation, const Region& region, size_t first_set = 0) const;
  void swap_pointers(const Allocation& allocation, const Region& region, size_t first_set = 0) const;
  void swap_all_pointers() const;
  void sort(const Allocation& allocation, CUdeviceptr elements) const;
  void queue_inspection(const Allocation& allocation, CUdeviceptr findings) const;
  std::vector<Findings> inspect(const Region& scratch_region, std::vector<Findings> findings = {}) const;
  std::string describe_dispute(const std::vector<Findings>& findings) const;

  CUstream stream_;
  Stopwatch stopwatch_;
  PreparedPlan fill_;
  PreparedPlan check_;
  PreparedPlan checksum_;
  PreparedPlan touch_;
  std::optional<PreparedPlan> check_alike_;  // If an operand has an expectation.
  std::optional<PreparedPlan> sort_step_;    // These two if one is unordered.
  std::optional<PreparedPlan> find_written_;
  std::optional<PreparedPlan> swap_pointers_;  // These two if one holds pointers.
  DeviceMemory sets_on_gpu_;
  std::optional<CheckKernel> check_kernel_;
  DeviceMemory findings_;
  std::vector<std::vector<uint64_t>> sets_;
  std::vector<Allocation> allocations_;
  DeviceMemory scratch_;
  int64_t scratch_capacity_ = -1;
  bool is_default_the_reference_;
  Settings interface_;
  double work_units_;
  std::map<std::string, std::string> unwritten_;
};

}  // namespace autotune
