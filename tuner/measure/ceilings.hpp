// Measures the most that a GPU's memory and arithmetic units deliver.
#pragma once

#include "core/device.hpp"
#include "launch/loader.hpp"
#include "records.hpp"

namespace autotune {

/// The one binary that `measure_ceilings` loads.
Kernel ceilings_kernel(const DeviceFacts& device);

/// Of the memory, and of each unit that the templates use on this GPU, by `resource_names`. Each is the best of a few
/// bursts of about a millisecond, which end before the GPU meets its power limit. A context must be current.
std::vector<db::Ceiling> measure_ceilings(CUdevice device, Loader& loader);

}  // namespace autotune
