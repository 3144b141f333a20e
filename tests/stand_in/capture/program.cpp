// Takes the steps that its arguments name, and then prints its buffer's first value. The kernel `twice` doubles each.
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <numeric>
#include <span>

#include "stand_in/capture/traced.hpp"

namespace {

/// As CuPy does: it finds NVRTC with dlsym, and loads what it has just compiled.
CUmodule compile_and_load(const char* option) {
  void* nvrtc = nullptr;
  for (const std::string name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
    for (const char* folder : {"", AUTOTUNE_CUDA_LIBRARY_DIR "/"})
      nvrtc = nvrtc != nullptr ? nvrtc : dlopen((folder + name).c_str(), RTLD_NOW);
  }
  const char* source = "__global__ void twice(float* values, int n) { values[threadIdx.x % n] *= FACTOR; }\n";
  // From 12.9 NVRTC has a cache, for which it would ask more of the driver.
  const char* options[]{option, "-arch=compute_90", "--no-cache"};
  int major = 0;
  int minor = 0;
  reinterpret_cast<decltype(&nvrtcVersion)>(dlsym(nvrtc, "nvrtcVersion"))(&major, &minor);
  nvrtcProgram program = nullptr;
  reinterpret_cast<decltype(&nvrtcCreateProgram)>(dlsym(nvrtc, "nvrtcCreateProgram"))(&program, source, "", 0, nullptr,
                                                                                      nullptr);
  reinterpret_cast<decltype(&nvrtcCompileProgram)>(dlsym(nvrtc, "nvrtcCompileProgram"))(
      program, major > 12 || minor >= 9 ? 3 : 2, options);
  CUmodule module = nullptr;
  cuModuleLoadData(&module, "");
  return module;
}

}  // namespace

int main(int count, char** words) {
  cuInit(0);
  int n = 1 << 19;
  CUdeviceptr address = 0;
  cuMemAlloc(&address, sizeof(float) << 19);
  const std::span values(reinterpret_cast<float*>(address), size_t{1} << 19);
  std::iota(values.begin(), values.end(), 1.0F);

  std::string step;
  CUfunc_st twice{"_Z5twicePfi", {8, 4}, [&](void** /*arguments*/) {
                    if (step == "killed") std::raise(SIGKILL);
                    for (float& value : values) value *= 2;
                    return step == "fault" ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
                  }};
  CUfunc_st other{"_ZN2ns5otherIfLi3EEEvPT_i", {8, 4}, [](void** /*arguments*/) { return CUDA_SUCCESS; }};
  for (const char* word : std::span(words + 1, words + count)) {
    step = word;
    if (step == "compile") {
      twice.module = compile_and_load("-DFACTOR=2");
      other.module = compile_and_load("-DFACTOR=3");
      continue;
    }
    CUlaunchAttribute attributes[2]{{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}, {CU_LAUNCH_ATTRIBUTE_COOPERATIVE}};
    attributes[0].value.clusterDim = {2, 1, 1};
    attributes[1].value.cooperative = 1;
    CUstream stream = step == "graph" ? autotune::stand_in::graph_stream() : nullptr;
    const CUlaunchConfig config{8, 3, 1, 128, 1, 1, 512, stream, attributes, 2};
    void* arguments[]{&address, &n};
    cuLaunchKernelEx(&config, step == "other" ? &other : &twice, arguments, nullptr);
  }
  std::printf("%g\n", values[0]);
}
