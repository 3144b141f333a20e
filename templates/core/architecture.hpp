// What is known about each GPU architecture without asking the driver.
#pragma once

#include <array>
#include <cstdint>

#include "core/work.hpp"

namespace autotune {

struct Architecture {
  struct SmLimits {
    int64_t threads;
    int64_t blocks;
    int64_t shared_kib;
    int64_t shared_kib_per_block;  // The opt-in maximum.
  };

  /// A representative GPU, used when there is no driver to ask. Its figures affect only estimates.
  struct TypicalGpu {
    int64_t sm_count;
    int64_t l2_mib;
    int64_t clock_mhz;
    int64_t memory_gb_per_second;
  };

  int64_t number;  // 90 for sm_90.
  SmLimits sm;
  TypicalGpu typical;
  /// Dense multiply-adds for each SM and clock, in the order of `Resource`. A type without tensor cores of its own has
  /// the rate of the fastest unit that holds its values exactly. GeForce cards have half the tensor rates that have
  /// FP32 sums.
  std::array<double, resource_names.size() - 1> multiply_adds_per_clock;
  /// The multiply-adds that mma.sync reaches for each SM and clock, times the bytes of a factor.
  double mma_sync_bytes_per_clock;

  /// The real multiply-adds of any unit but the memory, for each SM and clock.
  constexpr double rate_of(Resource unit) const { return multiply_adds_per_clock.at(static_cast<size_t>(unit) - 1); }
};

inline constexpr auto architectures = std::to_array<Architecture>({
    // T4
    {75, {1024, 16, 64, 64}, {40, 4, 1590, 320}, {64, 64, 512, 64, 512, 2, 2, 1024}, 768},
    // A100
    {80, {2048, 32, 164, 163}, {108, 40, 1410, 1555}, {64, 512, 1024, 1024, 1024, 32, 64, 2048}, 2048},
    // RTX 3090
    {86, {1536, 16, 100, 99}, {82, 6, 1695, 936}, {128, 256, 512, 512, 512, 2, 2, 1024}, 768},
    // Jetson AGX Orin
    {87, {1536, 16, 164, 163}, {16, 4, 1300, 205}, {128, 512, 1024, 1024, 1024, 2, 2, 2048}, 2048},
    // L4
    {89, {1536, 24, 100, 99}, {58, 48, 2040, 300}, {128, 256, 512, 512, 1024, 2, 2, 1024}, 768},
    // H100
    {90, {2048, 32, 228, 227}, {132, 50, 1980, 3350}, {128, 1024, 2048, 2048, 4096, 64, 128, 4096}, 2300},
    // B200
    {100, {2048, 32, 228, 227}, {148, 126, 1965, 7700}, {128, 2048, 4096, 4096, 8192, 64, 64, 8192}, 2300},
    // B300
    {103, {2048, 32, 228, 227}, {148, 126, 2032, 7700}, {128, 2048, 4096, 4096, 8192, 2, 2, 256}, 2300},
    // Jetson AGX Thor
    {110, {1536, 24, 228, 227}, {20, 32, 1575, 273}, {128, 2048, 4096, 4096, 8192, 2, 2, 8192}, 2300},
    // RTX 5090
    {120, {1536, 24, 100, 99}, {170, 96, 2410, 1790}, {128, 256, 512, 512, 1024, 2, 2, 1024}, 768},
    // GB10
    {121, {1536, 24, 100, 99}, {48, 24, 2418, 273}, {128, 256, 512, 512, 1024, 2, 2, 1024}, 768},
});

inline constexpr int64_t oldest_architecture = architectures.front().number;

/// The architecture with this number, or else the newest one before it.
constexpr const Architecture& nearest_architecture(int64_t number) {
  size_t row = architectures.size() - 1;
  while (row > 0 && architectures[row].number > number) --row;
  return architectures[row];
}

}  // namespace autotune
