#pragma once

#include <cstdint>

namespace autotune {

/// The Halton sequence, whose every leading part is spread evenly over [0, 1).
constexpr double halton(int64_t index, int64_t base) {
  double share = 0;
  for (double unit = 1; index > 0; index /= base)
    share += (unit /= static_cast<double>(base)) * static_cast<double>(index % base);
  return share;
}

}  // namespace autotune
