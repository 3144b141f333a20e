// Decides how a buffer's result is compared with the program's: floating-point values within a tolerance, and all else
// exactly.
#pragma once

#include "capture/replay/snapshot.hpp"

namespace autotune::capture {

struct Comparison {
  std::optional<ElementType> type;  // If the buffer holds nothing else.
  std::optional<double> atol;       // For an output of a floating-point type.
  std::optional<double> rtol;       // If it must be less than the type's usual one.
  std::string check_statements;     // For an output of mixed types, which `check_source` compares.
  std::vector<std::string> notes;
};

Comparison plan_comparison(const SavedBuffer& buffer);

/// A CUDA source with one kernel for each pair of a name and its statements. Each takes the buffer, its expected
/// contents and the count of failures.
std::string check_source(std::span<const std::pair<std::string, std::string>> kernels);

}  // namespace autotune::capture
