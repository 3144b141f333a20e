#include "launch/scratch_pool.hpp"

#include <limits>

#include "launch/device.hpp"

namespace autotune {

ScratchPool::ScratchPool(CUdevice device) {
  if (attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  check(driver().cuMemPoolCreate(pool_.out(), &properties), "create a memory pool");
  cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
  check(driver().cuMemPoolSetAttribute(pool_.get(), CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all),
        "set up a memory pool");
}

bool ScratchPool::launch(const PreparedPlan& plan, Slots slots, CUstream stream) {
  if (const std::optional<Capture> capture = capture_of(stream))
    return for_graphs_.launch(plan, slots, stream, *capture);
  if (pool_.get() == nullptr) return false;
  CUdeviceptr scratch = 0;
  const CUresult result =
      driver().cuMemAllocFromPoolAsync(&scratch, static_cast<size_t>(plan.scratch_bytes()), pool_.get(), stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return false;
  check(result, "allocate scratch");
  try {
    plan.launch(slots, scratch, stream);
  } catch (...) {
    driver().cuMemFreeAsync(scratch, stream);
    throw;
  }
  check(driver().cuMemFreeAsync(scratch, stream), "free scratch");
  return true;
}

}  // namespace autotune
