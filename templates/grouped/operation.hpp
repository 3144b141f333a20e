// Grouped GEMM. Its problems, kernels and test cases are those in gemm/.
#pragma once

#include "core/operation.hpp"

namespace autotune::grouped {

const Operation& operation();

}  // namespace autotune::grouped
