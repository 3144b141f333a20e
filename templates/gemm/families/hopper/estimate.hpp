// The hopper family's cost model.
#pragma once

#include "gemm/families/family.hpp"
#include "gemm/families/hopper/pipeline.hpp"

namespace autotune::gemm {

/// The clocks that the busiest SM takes if memory keeps up.
Clocks busy_clocks(const Pipeline& p);

/// The time that memory takes for the main kernel's reads and writes.
Seconds operand_time(const Pipeline& p);

/// A factor slightly above 1 for options that the model cannot tell apart, but that seldom win.
double launch_option_penalty(const Pipeline& p);

}  // namespace autotune::gemm
