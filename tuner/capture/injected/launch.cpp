#include "capture/injected/launch.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace autotune::capture {
namespace {

/// By its symbol, since an older cuda.h lacks some of these functions. The arguments must have the exact types.
template <class... Arguments>
CUresult try_driver(const char* symbol, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  auto* function = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(driver, symbol));
  if (function == nullptr)
    throw std::runtime_error(std::string("the driver has no ") + symbol +
                             "; capturing needs one for CUDA 12.4 or later");
  return function(arguments...);
}

void check(CUresult result, const char* what) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  try_driver("cuGetErrorName", result, &name);
  throw std::runtime_error(std::string(what) + " failed with " + (name != nullptr ? name : std::to_string(result)));
}

template <class... Arguments>
void call_driver(const char* symbol, Arguments... arguments) {
  check(try_driver(symbol, arguments...), symbol);
}

void read_attributes(const CUlaunchConfig& config, LaunchShape& shape) {
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& [x, y, z] = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) shape.cluster = {x, y, z};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) shape.is_cooperative = attribute.value.cooperative != 0;
  }
}

}  // namespace

LaunchCall::LaunchCall(cupti::CallbackId id, const cupti::ApiCall& call) : symbol_name_(call.symbol_name) {
  if (id == cupti::LaunchKernelEx || id == cupti::LaunchKernelExPerThread) {
    const auto& [config, function, arguments, extra] = *static_cast<const cupti::LaunchExParameters*>(call.parameters);
    if (config == nullptr) return;
    shape_ = {{config->gridDimX, config->gridDimY, config->gridDimZ},
              {config->blockDimX, config->blockDimY, config->blockDimZ}};
    shape_.shared_bytes = config->sharedMemBytes;
    read_attributes(*config, shape_);
    function_ = function;
    stream_ = config->hStream;
    arguments_ = arguments;
    extra_ = extra;
  } else {
    const auto& given = *static_cast<const cupti::LaunchParameters*>(call.parameters);
    shape_ = {std::to_array(given.grid), std::to_array(given.block)};
    shape_.shared_bytes = given.shared_bytes;
    shape_.is_cooperative = id == cupti::LaunchCooperative || id == cupti::LaunchCooperativePerThread;
    function_ = given.function;
    stream_ = given.stream;
    arguments_ = given.arguments;
    extra_ = shape_.is_cooperative ? nullptr : given.extra;
  }
  const bool is_per_thread = id == cupti::LaunchKernelPerThread || id == cupti::LaunchKernelExPerThread ||
                             id == cupti::LaunchCooperativePerThread;
  if (stream_ == nullptr && is_per_thread) stream_ = CU_STREAM_PER_THREAD;
}

std::string LaunchCall::kernel_name() const {
  if (function_ == nullptr) return "";
  const char* name = symbol_name_;
  if (name == nullptr && try_driver("cuFuncGetName", &name, function_) != CUDA_SUCCESS)
    try_driver("cuKernelGetName", &name, function_);
  return name != nullptr ? name : "";
}

bool LaunchCall::is_in_graph() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return try_driver("cuStreamIsCapturing", stream_, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

LaunchShape LaunchCall::describe() {
  // The launch functions also take a CUkernel, which is what the CUDA runtime gives them.
  if (try_driver("cuFuncGetModule", &module_, function_) != CUDA_SUCCESS) {
    call_driver("cuKernelGetFunction", &function_, reinterpret_cast<CUkernel>(function_));
    call_driver("cuFuncGetModule", &module_, function_);
  }
  int major = 0;
  int minor = 0;
  call_driver("cuCtxGetDevice", &shape_.device);
  call_driver("cuDeviceGetAttribute", &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, shape_.device);
  call_driver("cuDeviceGetAttribute", &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, shape_.device);
  shape_.architecture = major * 10 + minor;
  shape_.process = getpid();
  shape_.module = reinterpret_cast<uint64_t>(module_);
  check(try_driver("cuCtxSynchronize"), "the GPU's earlier work");
  return shape_;
}

std::vector<std::string> LaunchCall::arguments() const {
  const char* packed = nullptr;
  for (void** option = extra_; option != nullptr && *option != CU_LAUNCH_PARAM_END; option += 2) {
    if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const char*>(option[1]);
  }
  std::vector<std::string> all;
  for (size_t index = 0, offset = 0, size = 0;; ++index) {
    const CUresult result = try_driver("cuFuncGetParamInfo", function_, index, &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return all;  // The index is past the last parameter.
    check(result, "cuFuncGetParamInfo");
    if (arguments_ == nullptr && packed == nullptr) throw std::runtime_error("the launch has no arguments");
    all.emplace_back(arguments_ != nullptr ? static_cast<const char*>(arguments_[index]) : packed + offset, size);
  }
}

std::pair<uint64_t, uint64_t> LaunchCall::find_variable(const std::string& name) const {
  CUdeviceptr address = 0;
  size_t size = 0;
  const CUresult result = try_driver("cuModuleGetGlobal_v2", &address, &size, module_, name.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) return {};
  check(result, "cuModuleGetGlobal");
  return {address, size};
}

int driver_version() {
  int version = 0;
  call_driver("cuDriverGetVersion", &version);
  return version;
}

Allocation locate(uint64_t address) {
  Allocation found;
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, attributes.size()> values{&memory_type, &is_managed, &found.device, &found.start, &found.size};
  const CUresult result = try_driver("cuPointerGetAttributes", unsigned{attributes.size()}, attributes.data(),
                                     values.data(), CUdeviceptr{address});
  if (result != CUDA_SUCCESS || memory_type == 0 || address - found.start >= found.size) return {};
  using enum Allocation::Kind;
  found.kind = is_managed != 0 ? Managed : memory_type == CU_MEMORYTYPE_HOST ? Host : Device;
  return found;
}

std::string read_memory(uint64_t address, uint64_t size) {
  std::string bytes(size, '\0');
  call_driver("cuMemcpyDtoH_v2", static_cast<void*>(bytes.data()), CUdeviceptr{address}, size_t{size});
  return bytes;
}

TextureShape describe_texture(CUtexObject texture) {
  TextureShape shape;
  call_driver("cuTexObjectGetResourceDesc", &shape.resource, texture);
  call_driver("cuTexObjectGetTextureDesc", &shape.sampling, texture);
  if (shape.resource.resType == CU_RESOURCE_TYPE_ARRAY)
    call_driver("cuArray3DGetDescriptor_v2", &shape.array, shape.resource.res.array.hArray);
  return shape;
}

std::string read_array(const TextureShape& texture, uint64_t texel_bytes) {
  CUDA_MEMCPY3D copy{};
  copy.WidthInBytes = copy.dstPitch = texture.array.Width * texel_bytes;
  copy.Height = copy.dstHeight = std::max<size_t>(texture.array.Height, 1);
  copy.Depth = std::max<size_t>(texture.array.Depth, 1);
  std::string bytes(copy.WidthInBytes * copy.Height * copy.Depth, '\0');
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = texture.resource.res.array.hArray;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = bytes.data();
  call_driver("cuMemcpy3D_v2", &copy);
  return bytes;
}

void wait_for_kernel(CUresult launch_result) {
  check(launch_result, "the launch");
  check(try_driver("cuCtxSynchronize"), "the kernel");
}

}  // namespace autotune::capture
