#pragma once

#include "gemm/stages/stages.hpp"

namespace autotune::gemm {

/// What a family's `traits` are: the config, the problem as its kernel sees it, and their waves and traffic.
Traits traits_of(const Template& family, const Config& config, const DeviceFacts& device, const Stages& stages,
                 const Cover& cover);

}  // namespace autotune::gemm
