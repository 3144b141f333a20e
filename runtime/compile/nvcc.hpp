#pragma once

#include <filesystem>

#include "compile/build.hpp"
#include "core/kernel.hpp"

namespace autotune {

/// Builds a user's kernel with the nvcc at an absolute path, for sources that NVRTC cannot take. The result has the
/// form of NVRTC's. An nvcc of a later CUDA version than `newest_major` is refused. Safe for threads.
Build compile_with_nvcc(const std::filesystem::path& nvcc, const Kernel& kernel, int newest_major);

/// As in "nvcc-13.0", if compile_with_nvcc made the cubin, and otherwise empty.
std::string nvcc_that_built(std::string_view cubin);

/// Changes with the file that the path leads to, and with the variables that nvcc reads. Empty if there is no such
/// file.
std::string nvcc_fingerprint(const std::filesystem::path& nvcc);

}  // namespace autotune
