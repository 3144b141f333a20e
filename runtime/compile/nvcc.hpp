#pragma once

#include <filesystem>

#include "compile/build.hpp"
#include "core/kernel.hpp"

namespace autotune {

/// Builds a user's kernel with the nvcc at an absolute path, for sources that NVRTC cannot take. The result has the
/// form of NVRTC's. An nvcc of a later CUDA version than `newest_major` is refused. Safe for threads.
Build compile_with_nvcc(const std::filesystem::path& nvcc, const Kernel& kernel, int newest_major);

}  // namespace autotune
