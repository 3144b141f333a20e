#pragma once

#include "launch/prepared_plan.hpp"
#include "measure/findings.hpp"
#include "measure/measurer.hpp"
#include "measure/stopwatch.hpp"

namespace autotune {

/// Anything that computes the bench's problem: a plan, the library or a baseline.
struct Runner {
  std::function<void(Slots slots, CUdeviceptr scratch, CUstream stream)> launch;
  int64_t scratch_bytes = 0;
};

Runner runner_of(PreparedPlan plan);

/// The kernels that a bench for this test case loads, apart from the reference.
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
  /// Throws, with the bytes needed and free, if the test case does not fit.
  TestBench(const TestCase& test_case, CacheMode cache, CUdevice device, Loader& loader);

  CUstream stream() const { return stream_.get(); }
  const Stopwatch& stopwatch() const { return stopwatch_; }
  const std::vector<std::vector<uint64_t>>& sets() const { return sets_; }
  CUdeviceptr scratch() const;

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

  /// Runs once on fresh outputs, then checks them, all inputs and all guard bands. Damage is repaired.
  Verdict verify(const Runner& runner, Scratch scratch);

 private:
  /// The layout matches `Region` in device/region.cuh.
  struct Region {
    CUdeviceptr memory = 0;
    int64_t type = 0;
    int64_t copies = 1;
    int64_t copy_stride = 0;
    int64_t first = 0;
    int64_t count = 0;
    uint64_t seed = 0;
    int64_t start = 0;
    double low = 0;
    double high = 0;
    CUdeviceptr file = 0;
    int64_t poison_kind = 0;

    /// The slots for a kernel that takes this region and then the scalars.
    std::vector<uint64_t> slots_before(std::initializer_list<uint64_t> scalars) const;
  };

  struct Allocation {
    Buffer buffer;
    Region region;
    DeviceMemory memory;
    DeviceMemory file;
    DeviceMemory expected;
    DeviceMemory allowed;
  };

  static Region lay_out(const Buffer& buffer, int64_t band_bytes);
  void add_buffer(const Buffer& buffer);
  void adopt_outputs(const Region& scratch_region, const std::string& title);
  void find_unwritten(const Region& scratch_region, const PreparedPlan& reference, const std::string& title);
  void settle_tolerances(const PreparedPlan& sampler);
  Region ready_scratch(int64_t bytes, Scratch state);
  void fill(const Region& region) const;
  std::vector<Findings> inspect(const Region& scratch_region, std::vector<Findings> findings = {}) const;
  std::string describe_dispute(const std::vector<Findings>& findings) const;

  Stream stream_;
  Stopwatch stopwatch_;
  PreparedPlan fill_;
  PreparedPlan check_;
  PreparedPlan touch_;
  std::optional<PreparedPlan> check_alike_;  // If an operand has an expectation.
  DeviceMemory findings_;
  std::vector<std::vector<uint64_t>> sets_;
  std::vector<Allocation> allocations_;
  DeviceMemory scratch_;
  int64_t scratch_capacity_ = -1;
  bool is_default_the_reference_;
  std::map<std::string, std::string> unwritten_;
};

}  // namespace autotune
