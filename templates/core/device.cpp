#include "core/device.hpp"

#include <fmt/core.h>

#include <array>

#include "core/failure.hpp"
#include "core/text.hpp"

namespace autotune {
namespace {

struct Typical {
  int64_t architecture;
  int64_t sm_count;
  int64_t threads_per_sm;
  int64_t shared_kib_per_sm;
  int64_t shared_kib_per_block;
  int64_t l2_mib;
  int64_t clock_mhz;
  int64_t memory_gb_per_second;
};

// The limits hold for the whole architecture. The counts and rates only steer estimates.
constexpr std::array<Typical, 7> typical_table{{
    {75, 40, 1024, 64, 64, 4, 1590, 320},         // T4
    {80, 108, 2048, 164, 163, 40, 1410, 1555},    // A100
    {86, 82, 1536, 100, 99, 6, 1695, 936},        // RTX 3090
    {89, 58, 1536, 100, 99, 48, 2040, 300},       // L4
    {90, 132, 2048, 228, 227, 50, 1980, 3350},    // H100
    {100, 148, 2048, 228, 227, 126, 1965, 7700},  // B200
    {120, 170, 1536, 100, 99, 96, 2410, 1790},    // RTX 5090
}};

}  // namespace

std::string architecture_name(const DeviceFacts& device) { return "sm_" + std::to_string(device.architecture); }

std::vector<DeviceFacts> typical_devices() {
  std::vector<DeviceFacts> devices;
  devices.reserve(typical_table.size());
  for (const Typical& typical : typical_table) {
    devices.push_back({.name = fmt::format("any sm_{}", typical.architecture),
                       .architecture = typical.architecture,
                       .sm_count = typical.sm_count,
                       .threads_per_sm = typical.threads_per_sm,
                       .shared_bytes_per_sm = typical.shared_kib_per_sm << 10,
                       .shared_bytes_per_block = typical.shared_kib_per_block << 10,
                       .l2_bytes = typical.l2_mib << 20,
                       .clock_hz = typical.clock_mhz * 1'000'000,
                       .memory_bytes_per_second = typical.memory_gb_per_second * 1'000'000'000});
  }
  return devices;
}

DeviceFacts typical_device(std::string_view architecture) {
  const std::string wanted = lower_case(architecture);
  std::vector<std::string> names;
  for (const DeviceFacts& device : typical_devices()) {
    const std::string& name = names.emplace_back(architecture_name(device));
    if (wanted == name || wanted == name.substr(3) || (device.architecture >= 90 && wanted == name + "a"))
      return device;
  }
  throw Failure(Cause::BadInput, unknown_name("architecture", architecture, names));
}

}  // namespace autotune
