// A library that stands in for the driver and for NVRTC. It runs nothing, but refuses what they would, and keeps count.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

namespace autotune::stand_in {

enum Device : int { Hopper, Ampere, HopperSlice, DeviceCount };

struct DeviceKind {
  const char* name;
  int architecture;
  int sm_count;
  int shared_kib;
};

inline constexpr std::array<DeviceKind, DeviceCount> device_kinds{
    {{"Stand-in H100", 90, 132, 228}, {"Stand-in A100", 80, 108, 164}, {"Stand-in H100", 90, 16, 228}}};

inline constexpr CUdeviceptr symbol_address = 0x5000;
inline constexpr size_t symbol_bytes = 100;

struct EncodedMap {
  CUtensorMapDataType type;
  uint64_t address;
  std::vector<uint64_t> extents;
  std::vector<uint64_t> strides;
  std::vector<uint32_t> box;
  CUtensorMapSwizzle swizzle;
};

struct State {
  std::atomic<int> driver_version = 13000;
  std::atomic<int> compiles = 0;
  std::atomic<int> loaded_libraries = 0;
  std::atomic<int> launches = 0;
  std::atomic<int> allocations = 0;        // Of plain memory, and not yet freed.
  std::atomic<int> pool_allocations = 0;   // Not yet freed.
  std::atomic<int> unsupported_calls = 0;  // All that would wait for the GPU are among them.
  std::atomic<CUresult> next_load = CUDA_SUCCESS;
  std::function<void()> during_compile;
  std::function<void(const CUlaunchConfig&, void** arguments)> on_launch;
  std::function<void(const EncodedMap&)> on_tensor_map;
  std::function<void(CUdeviceptr to, CUdeviceptr from, size_t bytes)> on_copy;  // From 0 for clearing.
};

State& state();
void reset();

struct Launched {
  int device = -1;
  unsigned blocks = 0;
};

/// This thread's.
Launched last_launch();

}  // namespace autotune::stand_in
