// How a few hundred binaries serve every GEMM: see the functions of these names in Operation.
#pragma once

#include "gemm/gemm.hpp"

namespace autotune::gemm {

std::vector<Detour> detours(const Gemm& gemm, const DeviceFacts& device);
Plan last_resort(const Gemm& gemm, const DeviceFacts& device);
PackSamples samples();

/// A hash of one kernel of each template. It changes with the macros and options that they are compiled with.
std::string signature();

}  // namespace autotune::gemm
