#pragma once

#include "compile/compiler.hpp"

namespace autotune {

/// The worker process: carries out its parent's orders on one GPU.
void serve_gpu(int ordinal, const Compiler& compiler);

}  // namespace autotune
