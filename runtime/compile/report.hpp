// Reads what NVRTC, nvcc and ptxas print.
#pragma once

#include "compile/build.hpp"

namespace autotune {

/// From ptxas's verbose report. An empty `symbol` stands for the only kernel.
Resources reported_resources(std::string_view log, const std::string& symbol);

/// Comes after nvcc's messages, and before the error at which NVRTC gave the source up.
inline constexpr std::string_view nvrtc_attempt_label = "NVRTC was tried first, and stopped at: ";

/// The first line of each error.
std::vector<std::string> reported_errors(std::string_view log);

/// Whether a compiler could not tell which of several functions a name means.
bool reports_overload(std::string_view log);

}  // namespace autotune
