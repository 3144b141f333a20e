// GEMM's kinds of problem, and the shapes that a calibration measures. `Operation` describes each function.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

std::vector<Settings> kinds();
std::vector<Settings> kinds_serving(const Problem& problem);
std::vector<Problem> calibration_problems(const Settings& kind, size_t multiple);
std::vector<Problem> likely_next(const Gemm& gemm);

}  // namespace autotune::gemm
