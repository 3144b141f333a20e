#pragma once

#include <algorithm>

#include "gemm/gemm.hpp"

namespace autotune {

/// The times that a problem would take at a GPU's nominal peaks.
struct Roofline {
  Seconds arithmetic{};  // On the fastest unit that its type and math may use.
  Seconds memory{};      // If every operand crosses the bus once.

  [[nodiscard]] Seconds time() const { return std::max(arithmetic, memory); }
  [[nodiscard]] bool is_memory_bound() const { return memory > arithmetic; }
};

/// Nothing if the GPU's peaks are not known.
std::optional<Roofline> roofline_of(const gemm::Gemm& problem, const DeviceFacts& device);

}  // namespace autotune
