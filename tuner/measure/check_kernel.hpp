#pragma once

#include "measure/region.hpp"

namespace autotune {

/// A user's own launches that judge a result.
class CheckKernel {
 public:
  CheckKernel(const Plan& plan, CUdevice device, Loader& loader);

  /// Each of these gives the next of the slots that follow a call's.
  void pass(CUdeviceptr address) { own_slots_.push_back(address); }
  void pass_failures() { pass(failures_.get()); }
  void pass_copy(CUdeviceptr address, int64_t bytes, CUstream stream);

  /// Runs the check on a call's operands, and waits for it. Returns nothing if they pass.
  std::string fault(Slots call, CUstream stream) const;

 private:
  PreparedPlan plan_;
  DeviceMemory scratch_;
  DeviceMemory failures_;
  std::vector<DeviceMemory> copies_;
  std::vector<uint64_t> own_slots_;
};

}  // namespace autotune
