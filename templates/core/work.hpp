#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace autotune {

/// The memory, the FP32 and FP64 multiply-adds (`Fma` and `Fma64`), and the tensor cores at each type.
enum class Resource : uint8_t { Memory, Fma, Tf32, F16, Bf16, E4m3, Fma64, F64, I8 };
inline constexpr std::array<std::string_view, 9> resource_names{"memory", "fma",   "tf32", "f16", "bf16",
                                                                "e4m3",   "fma64", "f64",  "i8"};

constexpr std::string_view name_of(Resource resource) { return resource_names[static_cast<size_t>(resource)]; }

/// A lower bound on a problem's work. Unknown figures are 0.
struct Work {
  struct Unit {
    Resource resource;
    double flops_per_flop = 1;  // The unit's FLOPs for each FLOP of the problem.
  };

  double flops = 0;
  double bytes = 0;         // If every operand crosses the memory bus once.
  std::vector<Unit> units;  // The units that may do the arithmetic. Empty if unknown.
};

}  // namespace autotune
