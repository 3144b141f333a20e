#include "cuda/device.hpp"

#include <fmt/core.h>

#include <array>

#include "core/architecture.hpp"
#include "cuda/capture.hpp"
#include "cuda/process_exit.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

CUcontext retain_primary_context(CUdevice device) {
  const ExitDelay delay;
  const RelaxedCapture relaxed;
  CUcontext context = nullptr;
  const CUresult result = driver().cuDevicePrimaryCtxRetain(&context, device);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY &&
      attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {
    throw Failure(
        Cause::NoGpu,
        fmt::format("GPU {} is in exclusive mode, and another process is using it, perhaps the one that started "
                    "this one. Tune after that has ended, as `autotune run --tune -- PROGRAM` does",
                    device));
  }
  check(result, "create a context");
  return context;
}

}  // namespace

int device_count() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  return count;
}

CUdevice device_at(int ordinal) {
  if (const int count = device_count(); ordinal >= count) {
    throw Failure(Cause::NoGpu, fmt::format("there is no GPU {}: the driver shows {}, counted from 0", ordinal, count));
  }
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "find the GPU");
  return device;
}

int64_t attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "read a fact of the GPU");
  return value;
}

int64_t architecture_of(CUdevice device) {
  return attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

DeviceFacts read_facts(CUdevice device) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device), "read the GPU's name");
  size_t memory_bytes = 0;
  check(driver().cuDeviceTotalMem(&memory_bytes, device), "read the size of the GPU's memory");
  const auto fact = [&](CUdevice_attribute which) { return attribute(device, which); };
  DeviceFacts facts{.name = name.data(),
                    .architecture = architecture_of(device),
                    .sm_count = fact(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                    .threads_per_sm = fact(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
                    .shared_bytes_per_sm = fact(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
                    .shared_bytes_per_block = fact(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                    .l2_bytes = fact(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                    .clock_hz = fact(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) * 1000,
                    // The clock is in kHz, with two transfers a cycle, and the bus width is in bits.
                    .memory_bytes_per_second = fact(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * 2000 *
                                               fact(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
                    .memory_bytes = static_cast<int64_t>(memory_bytes)};
  if (facts.architecture < oldest_architecture) {
    throw Failure(Cause::NoGpu, fmt::format("{} is sm_{}; sm_{} or later is needed", facts.name, facts.architecture,
                                            oldest_architecture));
  }
  // Some Jetson drivers report a memory clock of 0, and every estimate divides by the bandwidth.
  if (facts.memory_bytes_per_second == 0) {
    facts.memory_bytes_per_second =
        nearest_architecture(facts.architecture).typical.memory_gb_per_second * 1'000'000'000;
  }
  return facts;
}

void use_device(CUdevice device) { check(driver().cuCtxSetCurrent(retain_primary_context(device)), "select the GPU"); }

StreamContext::StreamContext(CUstream stream) {
  CUcontext current = nullptr;
  check(driver_.cuCtxGetCurrent(&current), "find the current context");
  CUcontext wanted = current;
  if (stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
    check(driver_.cuStreamGetCtx(stream, &wanted), "find the stream's context");
  } else if (current == nullptr) {
    use_device(device_at(0));
  }
  check(driver_.cuCtxGetId(wanted, &id_), "identify the context");  // Null means the current one.
  if (wanted == current) return;
  check(driver_.cuCtxPushCurrent(wanted), "enter the stream's context");
  pushed_ = true;
}

StreamContext::~StreamContext() {
  CUcontext context = nullptr;
  if (pushed_) driver_.cuCtxPopCurrent(&context);
}

CUdevice StreamContext::device() const {
  CUdevice device = 0;
  check(driver_.cuCtxGetDevice(&device), "find the context's GPU");
  return device;
}

}  // namespace autotune
