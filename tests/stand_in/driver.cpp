#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cuda/shared_library.hpp"
#include "stand_in/shared.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names
struct CUctx_st {
  CUdevice device;
  unsigned long long id;
};

struct CUkern_st {
  int architecture = 0;
  std::array<std::atomic<int>, autotune::stand_in::DeviceCount> allowed_shared_bytes{};
};

struct CUgraphNode_st {
  std::vector<CUgraphNode> parents;
};

struct CUuserObject_st {
  void* pointer;
  CUhostFn destroy;
};

struct CUgraph_st {
  uint64_t capture = 0;
  CUstreamCaptureMode mode;
  std::list<CUgraphNode_st> nodes;
  std::vector<CUuserObject> objects;
};

struct CUstream_st {
  CUcontext context = nullptr;
  CUgraph graph = nullptr;  // While it is captured.
  std::vector<CUgraphNode> ends;
};

namespace autotune::stand_in {
namespace {

std::array<CUctx_st, DeviceCount> contexts{{{Hopper, 1}, {Ampere, 2}, {HopperSlice, 3}}};
std::atomic<uint64_t> last_number = DeviceCount;
std::atomic<int> global_captures = 0;

thread_local std::array<CUcontext, 8> context_stack{};
thread_local size_t context_depth = 0;
thread_local Launched launched;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
thread_local int own_strict_captures = 0;

CUcontext& current() { return context_stack.at(context_depth); }
const DeviceKind& kind_of(CUdevice device) { return state().devices.at(static_cast<size_t>(device)); }

}  // namespace

bool is_captured(CUstream stream) { return stream != nullptr && stream->graph != nullptr; }

void note_unsafe_call() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  if (own_strict_captures > 0 || (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && global_captures > 0))
    ++state().unsupported_calls;
}

void replace_context(Device device) { contexts.at(static_cast<size_t>(device)).id = ++last_number; }

State& state() {
  static State only;
  return only;
}

void reset() {
  std::destroy_at(&state());
  std::construct_at(&state());
}

Launched last_launch() { return launched; }

}  // namespace autotune::stand_in

using namespace autotune::stand_in;

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, state().driver_version.load()); }
CUresult cuGetErrorName(CUresult /*result*/, const char** name) { return give(name, "CUDA_ERROR"); }
CUresult cuGetErrorString(CUresult /*result*/, const char** text) { return give(text, "the stand-in refused"); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return std::swap(*mode, thread_mode), CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetCount(int* count) { return give(count, DeviceCount); }

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::strncpy(name, kind_of(device).name, static_cast<size_t>(length));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const DeviceKind& kind = kind_of(device);
  const std::map<CUdevice_attribute, int> facts{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, kind.architecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, kind.architecture % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kind.sm_count},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, kind.shared_kib << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, (kind.shared_kib - 1) << 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, kind.memory_khz},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, state().compute_mode},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1}};
  return give(value, facts.at(which));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (state().context_result != CUDA_SUCCESS) return state().context_result;
  return give(context, &contexts.at(static_cast<size_t>(device)));
}
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current()); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current(), context); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, current()->device); }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return give(id, (context != nullptr ? context : current())->id);
}
CUresult cuCtxPushCurrent(CUcontext context) { return give(&context_stack.at(++context_depth), context); }
CUresult cuCtxPopCurrent(CUcontext* context) { return give(context, context_stack.at(context_depth--)); }

CUresult cuLibraryLoadData(CUlibrary* library, const void* cubin, CUjit_option* /*options*/, void** /*values*/,
                           unsigned /*count*/, CUlibraryOption* /*more*/, void** /*more_values*/,
                           unsigned /*more_count*/) {
  note_unsafe_call();
  ++state().loaded_libraries;
  // A cubin from the real NVRTC is taken to be for the current device.
  const auto* text = static_cast<const char*>(cubin);
  const int architecture = *text == 's' ? std::stoi(text + 3) : kind_of(current()->device).architecture;
  return give(library, reinterpret_cast<CUlibrary>(new CUkern_st{architecture}));
}

CUresult cuLibraryUnload(CUlibrary library) {
  note_unsafe_call();
  --state().loaded_libraries;
  delete reinterpret_cast<CUkernel>(library);
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* /*name*/) {
  return give(kernel, reinterpret_cast<CUkernel>(library));
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary /*library*/, const char* /*name*/) {
  return *bytes = symbol_bytes, give(address, symbol_address);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  note_unsafe_call();
  if (const CUresult result = state().on_load ? state().on_load() : CUDA_SUCCESS) return result;
  if (kernel->architecture != kind_of(current()->device).architecture) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  return give(function, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute which, CUkernel /*kernel*/, CUdevice /*device*/) {
  return give(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuKernelSetAttribute(CUfunction_attribute /*which*/, int bytes, CUkernel kernel, CUdevice device) {
  kernel->allowed_shared_bytes.at(static_cast<size_t>(device)) = bytes;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count, CUfunction /*function*/, int /*threads*/,
                                                     size_t /*bytes*/) {
  return give(count, state().blocks_per_sm.load());
}

CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction /*function*/, const CUlaunchConfig* config) {
  return give(count, state().blocks_per_sm * kind_of(current()->device).sm_count /
                         static_cast<int>(config->attrs[0].value.clusterDim.x));
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  std::memset(map, 0xff, sizeof *map);
  if (state().on_tensor_map) {
    state().on_tensor_map({type,
                           reinterpret_cast<uint64_t>(address),
                           {extents, extents + rank},
                           {strides, strides + rank - 1},
                           {box, box + rank},
                           swizzle});
  }
  return (reinterpret_cast<uint64_t>(address) | strides[0] | strides[1]) % 16 == 0 ? CUDA_SUCCESS
                                                                                   : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** /*extra*/) {
  const CUkern_st& kernel = *reinterpret_cast<CUkernel>(function);
  CUstream stream = config->hStream;
  const CUdevice device = current()->device;
  if (stream != nullptr && stream->context != current()) return CUDA_ERROR_INVALID_CONTEXT;
  if (kernel.architecture != kind_of(device).architecture) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  const int allowed = std::max(kernel.allowed_shared_bytes.at(static_cast<size_t>(device)).load(), 48 << 10);
  if (static_cast<int>(config->sharedMemBytes) > allowed) return CUDA_ERROR_INVALID_VALUE;
  if (is_captured(stream)) stream->ends = {&stream->graph->nodes.emplace_back(CUgraphNode_st{stream->ends})};
  if (state().on_launch) state().on_launch(*config, arguments);
  state().launches.fetch_add(1, std::memory_order_relaxed);
  launched = {device, config->gridDimX * config->gridDimY * config->gridDimZ};
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { return give(stream, new CUstream_st{current()}); }
CUresult cuStreamDestroy(CUstream stream) { return delete stream, CUDA_SUCCESS; }
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) { return give(context, stream->context); }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  global_captures += int{mode == CU_STREAM_CAPTURE_MODE_GLOBAL};
  own_strict_captures += int{mode != CU_STREAM_CAPTURE_MODE_RELAXED};
  return give(&stream->graph, new CUgraph_st{++last_number, mode});
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  global_captures -= int{stream->graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL};
  own_strict_captures -= int{stream->graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED};
  stream->ends.clear();
  return give(graph, std::exchange(stream->graph, nullptr));
}

CUresult cuUserObjectCreate(CUuserObject* object, void* pointer, CUhostFn destroy, unsigned /*count*/,
                            unsigned /*flags*/) {
  return give(object, new CUuserObject_st{pointer, destroy});
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned /*count*/, unsigned /*flags*/) {
  graph->objects.push_back(object);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  for (CUuserObject object : graph->objects) {
    object->destroy(object->pointer);
    delete object;
  }
  delete graph;
  return CUDA_SUCCESS;
}

// By their symbols, since the headers of CUDA 12 and 13 declare these differently.
CUresult capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                      const CUgraphNode** ends, const uint64_t** edges, size_t* count) asm("cuStreamGetCaptureInfo_v3");
CUresult node_parents(CUgraphNode node, CUgraphNode* parents, uint64_t* edges,
                      size_t* count) asm("cuGraphNodeGetDependencies_v2");

CUresult capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                      const CUgraphNode** ends, const uint64_t** /*edges*/, size_t* count) {
  if (!is_captured(stream)) return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
  *id = stream->graph->capture;
  *graph = stream->graph;
  *ends = stream->ends.data();
  *count = stream->ends.size();
  return give(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult node_parents(CUgraphNode node, CUgraphNode* parents, uint64_t* /*edges*/, size_t* count) {
  if (parents != nullptr) std::ranges::copy(node->parents, parents);
  return give(count, node->parents.size());
}

#define UNSUPPORTED(name, symbol)            \
  CUresult unsupported_##name() asm(symbol); \
  CUresult unsupported_##name() { return ++state().unsupported_calls, CUDA_ERROR_NOT_SUPPORTED; }
#define SYMBOL_OF(name) AUTOTUNE_QUOTE(name)
#define LEFT_OUT(name) UNSUPPORTED(name, SYMBOL_OF(name))

LEFT_OUT(cuUserObjectRelease)
LEFT_OUT(cuStreamSynchronize)
LEFT_OUT(cuGraphInstantiateWithFlags)
LEFT_OUT(cuGraphLaunch)
LEFT_OUT(cuGraphExecDestroy)
LEFT_OUT(cuMemcpy3DAsync)
LEFT_OUT(cuArray3DCreate)
LEFT_OUT(cuArrayDestroy)
LEFT_OUT(cuTexObjectCreate)
LEFT_OUT(cuTexObjectDestroy)
LEFT_OUT(cuEventCreate)
LEFT_OUT(cuEventDestroy)
LEFT_OUT(cuEventRecord)
LEFT_OUT(cuEventSynchronize)
UNSUPPORTED(elapsed_time, "cuEventElapsedTime")
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
