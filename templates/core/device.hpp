#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/numbers.hpp"

namespace autotune {

inline constexpr int64_t registers_per_sm = 65536;

/// What plans and estimates may know of a GPU. The database keeps it, so that both work without one.
struct DeviceFacts {
  std::string name;
  int64_t architecture = 0;  // 90 for sm_90.
  int64_t sm_count = 0;
  int64_t threads_per_sm = 0;
  int64_t shared_bytes_per_sm = 0;
  int64_t shared_bytes_per_block = 0;  // The opt-in maximum.
  int64_t l2_bytes = 0;
  int64_t clock_hz = 0;
  int64_t memory_bytes_per_second = 0;
  int64_t memory_bytes = 0;  // Known only from a driver. The database does not keep it, so no plan may depend on it.

  /// Whether the GPU has programmatic dependent launch.
  bool overlaps_kernels() const { return architecture >= 90; }

  Seconds transfer_time(double bytes) const { return Seconds(bytes / static_cast<double>(memory_bytes_per_second)); }
};

std::string architecture_name(const DeviceFacts& device);

std::vector<DeviceFacts> typical_devices();

/// `architecture` is spelled `sm_90`, `sm_90a` or `90`.
DeviceFacts typical_device(std::string_view architecture);

}  // namespace autotune
