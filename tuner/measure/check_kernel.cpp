#include "measure/check_kernel.hpp"

#include <fmt/core.h>

namespace autotune {

CheckKernel::CheckKernel(const Plan& plan, CUdevice device, Loader& loader)
    : plan_(plan, loader, device), scratch_(allocate(plan.scratch_bytes)), failures_(allocate(sizeof(uint32_t))) {}

void CheckKernel::pass_copy(CUdeviceptr address, int64_t bytes, CUstream stream) {
  pass(copies_.emplace_back(allocate(bytes)).get());
  copy_on_gpu(own_slots_.back(), address, bytes, stream);
}

std::string CheckKernel::fault(Slots call, CUstream stream) const {
  std::vector<uint64_t> slots(call.begin(), call.end());
  slots.insert(slots.end(), own_slots_.begin(), own_slots_.end());
  uint32_t failures = 0;
  const char* doing = "run the check kernel";
  check(driver().cuMemsetD8Async(failures_.get(), 0, sizeof failures, stream), doing);
  plan_.launch(slots, scratch_.get(), stream);
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(&failures), failures_.get(), sizeof failures, stream),
        doing);
  check(driver().cuStreamSynchronize(stream), doing);
  return failures == 0 ? "" : fmt::format("the check kernel gives failures = {}", failures);
}

}  // namespace autotune
