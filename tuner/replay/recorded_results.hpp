#pragma once

#include "search/recording.hpp"

namespace autotune {

/// From a T4 file or a cache of Kernel Tuner, either of which may be compressed with gzip. Throws a BadInput failure.
Recording read_recorded_results(const std::string& path);

}  // namespace autotune
