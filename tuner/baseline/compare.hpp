#pragma once

#include "gemm/gemm.hpp"
#include "measure/separator.hpp"
#include "worker/messages.hpp"

namespace autotune {

/// Races `autotune_gemm` against cublasGemmEx and the best of cuBLASLt's heuristics; the faster of those two is the
/// baseline. A separator follows the calls of all of them alike. Throws if the library's answer is wrong.
Comparison compare_with_baseline(Rig& rig, const gemm::Gemm& problem, const std::string& databases,
                                 const std::optional<Separator>& separator);

}  // namespace autotune
