#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "stand_in/capture/traced.hpp"

namespace autotune::stand_in {
namespace {

std::map<CUdeviceptr, size_t> allocations;
CUresult last_result = CUDA_SUCCESS;

template <class T>
CUresult put(void* out, T value) {
  *static_cast<T*>(out) = value;
  return CUDA_SUCCESS;
}

template <class Work>
CUresult traced(cupti::CallbackId id, const void* parameters, const char* symbol, Work work) {
  const CUresult result = CUDA_SUCCESS;
  notify(id, {cupti::ApiCall::Enter, "", parameters, nullptr, symbol});
  work();
  notify(id, {cupti::ApiCall::Exit, "", parameters, &result, symbol});
  return result;
}

}  // namespace

CUstream graph_stream() { return reinterpret_cast<CUstream>(&allocations); }

}  // namespace autotune::stand_in

using namespace autotune;
using namespace autotune::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names
extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  if (const char* path = secure_getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return put(version, 13000); }
CUresult cuGetErrorName(CUresult /*result*/, const char** name) { return put(name, "CUDA_ERROR_ILLEGAL_ADDRESS"); }
CUresult cuCtxGetDevice(CUdevice* device) { return put(device, 0); }
CUresult cuCtxSynchronize() { return last_result; }
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) { return put(module, function->module); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  return put(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return put(status, stream == graph_stream() ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* /*offset*/, size_t* size) {
  return index < function->parameter_sizes.size() ? put(size, function->parameter_sizes[index])
                                                  : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  *address = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  allocations[*address] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  std::memcpy(to, reinterpret_cast<const void*>(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* which, void** values, CUdeviceptr address) {
  for (const auto& [start, size] : allocations) {
    for (unsigned i = 0; i < count && address - start < size; ++i) {
      if (which[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) put(values[i], CU_MEMORYTYPE_DEVICE);
      if (which[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) put(values[i], start);
      if (which[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) put(values[i], size);
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  static uintptr_t count = 0;
  const cupti::LoadParameters parameters{module};
  return traced(cupti::ModuleLoadData, &parameters, nullptr, [&] { *module = reinterpret_cast<CUmodule>(++count); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  const cupti::LaunchExParameters parameters{config, function, arguments, extra};
  return traced(cupti::LaunchKernelEx, &parameters, function->name.c_str(), [&] {
    if (config->hStream != graph_stream()) last_result = function->work(arguments);
  });
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
