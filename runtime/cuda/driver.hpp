#pragma once

#include <cuda.h>

#include <compare>
#include <optional>
#include <string>
#include <utility>

#include "cuda/shared_library.hpp"
#include "support/failure.hpp"

namespace autotune {

/// The parts of the CUDA driver API in use. All are in CUDA 12.0, whichever headers the build had.
struct Driver {
  SharedLibrary library;

  AUTOTUNE_IMPORT(cuInit);
  AUTOTUNE_IMPORT(cuGetErrorName);
  AUTOTUNE_IMPORT(cuGetErrorString);
  AUTOTUNE_IMPORT(cuDeviceGet);
  AUTOTUNE_IMPORT(cuDeviceGetCount);
  AUTOTUNE_IMPORT(cuDeviceGetName);
  AUTOTUNE_IMPORT(cuDeviceGetAttribute);
  AUTOTUNE_IMPORT(cuDeviceTotalMem);
  AUTOTUNE_IMPORT(cuDevicePrimaryCtxRetain);
  AUTOTUNE_IMPORT(cuCtxGetCurrent);
  AUTOTUNE_IMPORT(cuCtxSetCurrent);
  AUTOTUNE_IMPORT(cuCtxGetDevice);
  AUTOTUNE_IMPORT(cuCtxGetId);
  AUTOTUNE_IMPORT(cuCtxPushCurrent);
  AUTOTUNE_IMPORT(cuCtxPopCurrent);
  AUTOTUNE_IMPORT(cuLibraryLoadData);
  AUTOTUNE_IMPORT(cuLibraryUnload);
  AUTOTUNE_IMPORT(cuLibraryGetKernel);
  AUTOTUNE_IMPORT(cuLibraryGetGlobal);
  AUTOTUNE_IMPORT(cuKernelGetFunction);
  AUTOTUNE_IMPORT(cuKernelGetAttribute);
  AUTOTUNE_IMPORT(cuKernelSetAttribute);
  AUTOTUNE_IMPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  AUTOTUNE_IMPORT(cuOccupancyMaxActiveClusters);
  AUTOTUNE_IMPORT(cuTensorMapEncodeTiled);
  AUTOTUNE_IMPORT(cuLaunchKernelEx);
  AUTOTUNE_IMPORT(cuMemGetInfo);
  AUTOTUNE_IMPORT(cuMemAlloc);
  AUTOTUNE_IMPORT(cuMemFree);
  AUTOTUNE_IMPORT(cuMemGetAllocationGranularity);
  AUTOTUNE_IMPORT(cuMemAddressReserve);
  AUTOTUNE_IMPORT(cuMemAddressFree);
  AUTOTUNE_IMPORT(cuMemCreate);
  AUTOTUNE_IMPORT(cuMemRelease);
  AUTOTUNE_IMPORT(cuMemMap);
  AUTOTUNE_IMPORT(cuMemUnmap);
  AUTOTUNE_IMPORT(cuMemSetAccess);
  AUTOTUNE_IMPORT(cuMemsetD8Async);
  AUTOTUNE_IMPORT(cuMemcpyAsync);
  AUTOTUNE_IMPORT(cuMemcpy3DAsync);
  AUTOTUNE_IMPORT(cuArray3DCreate);
  AUTOTUNE_IMPORT(cuArrayDestroy);
  AUTOTUNE_IMPORT(cuTexObjectCreate);
  AUTOTUNE_IMPORT(cuTexObjectDestroy);
  AUTOTUNE_IMPORT(cuMemPoolCreate);
  AUTOTUNE_IMPORT(cuMemPoolDestroy);
  AUTOTUNE_IMPORT(cuMemPoolSetAttribute);
  AUTOTUNE_IMPORT(cuMemPoolGetAttribute);
  AUTOTUNE_IMPORT(cuMemPoolTrimTo);
  AUTOTUNE_IMPORT(cuMemAllocFromPoolAsync);
  AUTOTUNE_IMPORT(cuMemFreeAsync);
  AUTOTUNE_IMPORT(cuStreamCreate);
  AUTOTUNE_IMPORT(cuStreamDestroy);
  AUTOTUNE_IMPORT(cuStreamGetCtx);
  AUTOTUNE_IMPORT(cuStreamSynchronize);
  AUTOTUNE_IMPORT(cuStreamBeginCapture);
  AUTOTUNE_IMPORT(cuStreamEndCapture);
  AUTOTUNE_IMPORT(cuThreadExchangeStreamCaptureMode);
  AUTOTUNE_IMPORT(cuGraphInstantiateWithFlags);
  AUTOTUNE_IMPORT(cuGraphLaunch);
  AUTOTUNE_IMPORT(cuGraphDestroy);
  AUTOTUNE_IMPORT(cuGraphExecDestroy);
  AUTOTUNE_IMPORT(cuGraphRetainUserObject);
  AUTOTUNE_IMPORT(cuUserObjectCreate);
  AUTOTUNE_IMPORT(cuUserObjectRelease);
  AUTOTUNE_IMPORT(cuEventCreate);
  AUTOTUNE_IMPORT(cuEventDestroy);
  AUTOTUNE_IMPORT(cuEventRecord);
  AUTOTUNE_IMPORT(cuEventSynchronize);

  /// Newer headers map this name to a version that older drivers lack.
  decltype(&::cuEventElapsedTime) event_elapsed_time =
      library.function<decltype(::cuEventElapsedTime)>("cuEventElapsedTime");
};

/// Loads and initialises the driver on first use. Throws a NoGpu failure that names the cause.
const Driver& driver();

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy misreads it

  std::string text() const { return std::to_string(major) + "." + std::to_string(minor); }
};

/// The newest CUDA that the driver can run, if there is a driver. Does not initialise it.
std::optional<Version> driver_version();

/// A kernel has failed on the GPU, and the driver now refuses all work in its context.
class ContextLost : public Failure {
 public:
  using Failure::Failure;
};

/// `doing` completes "CUDA failed to ...".
[[noreturn]] void throw_cuda_failure(CUresult result, const char* doing);

inline void check(CUresult result, const char* doing) {
  if (result != CUDA_SUCCESS) throw_cuda_failure(result, doing);
}

/// Owns a driver handle, which `release`, a member of Driver, gives back.
template <class Handle, auto release>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})), driver_(other.driver_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(driver_, other.driver_);
    return *this;
  }
  ~Owned() {
    if (handle_) (driver_->*release)(handle_);
  }

  Handle get() const { return handle_; }

  Handle* out() {
    driver_ = &driver();
    return &handle_;
  }

 private:
  Handle handle_{};
  const Driver* driver_ = nullptr;
};

using DeviceMemory = Owned<CUdeviceptr, &Driver::cuMemFree>;
using Stream = Owned<CUstream, &Driver::cuStreamDestroy>;

DeviceMemory allocate(int64_t bytes);
Stream make_stream();

inline void* as_pointer(uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the host never follows it
}

}  // namespace autotune
