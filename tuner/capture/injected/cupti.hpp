// The little of CUPTI's callback API that capturing needs, so that the build does not need CUPTI's headers.
// tests/tuner/capture_command_test.cpp compares these declarations with them.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace autotune::cupti {

enum Domain : uint32_t { DriverApi = 1, Resource = 3 };

enum CallbackId : uint32_t {
  ModuleLoaded = 6,  // In the Resource domain. The others are the driver's functions.
  ModuleLoadData = 19,
  ModuleLoadDataEx = 20,
  LaunchKernel = 307,
  LaunchKernelPerThread = 442,
  LaunchCooperative = 477,
  LaunchCooperativePerThread = 478,
  GraphLaunch = 514,
  GraphLaunchPerThread = 515,
  LaunchKernelEx = 652,
  LaunchKernelExPerThread = 653,
};

struct ApiCall {
  enum Site : uint32_t { Enter, Exit };

  Site site;
  const char* function_name;
  const void* parameters;
  const CUresult* result;
  const char* symbol_name;
};

struct Cubin {
  uint32_t module_id;
  size_t size;
  const char* bytes;
};

struct ResourceEvent {
  CUcontext context;
  CUstream stream;
  const Cubin* cubin;
};

struct LaunchParameters {
  CUfunction function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  CUstream stream;
  void** arguments;
  void** extra;  // A cooperative launch's parameters end before this.
};

struct LaunchExParameters {
  const CUlaunchConfig* config;
  CUfunction function;
  void** arguments;
  void** extra;
};

struct LoadParameters {
  CUmodule* module;
};

using Callback = void(void* user_data, Domain domain, CallbackId id, const void* data);
using Subscribe = int(void** subscriber, Callback* callback, void* user_data);
using EnableCallback = int(uint32_t enable, void* subscriber, Domain domain, CallbackId id);
using GetResultString = int(int result, const char** text);

}  // namespace autotune::cupti
