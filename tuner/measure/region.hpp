// A test operand's memory, and the kernels that take it.
#pragma once

#include "core/device.hpp"
#include "core/test_case.hpp"
#include "launch/prepared_plan.hpp"

namespace autotune {

/// The layout matches device/region.cuh, which describes the fields.
struct Region {
  CUdeviceptr memory = 0;
  int64_t type = 0;
  int64_t copies = 1;
  int64_t copy_stride = 0;
  int64_t first = 0;
  int64_t count = 0;
  uint64_t seed = 0;
  int64_t start = 0;
  double low = 0;
  double high = 0;
  CUdeviceptr file = 0;
  int64_t poison_kind = 0;

  /// One copy at that address, without guard bands.
  Region inside_at(CUdeviceptr address) const;

  /// The slots for a kernel that takes this region and then the scalars.
  std::vector<uint64_t> slots_before(std::initializer_list<uint64_t> scalars) const;
};

/// One copy, with no memory yet.
Region lay_out(const Buffer& buffer, int64_t band_bytes);

/// The kernel in device/ENTRY.cu.
Kernel bench_kernel(const std::string& entry, const DeviceFacts& device);

/// The kernel's slots are a Region, then the scalars.
PreparedPlan operand_kernel(const char* entry, size_t scalars, CUdevice device, Loader& loader);

/// These wait for the stream.
DeviceMemory upload(const DataFile& data, int64_t bytes, CUstream stream);
DeviceMemory upload(std::span<const std::byte> bytes, CUstream stream);

void copy_on_gpu(CUdeviceptr to, CUdeviceptr from, int64_t bytes, CUstream stream);

}  // namespace autotune
