#pragma once

#include "search/recording.hpp"

namespace autotune {

/// From a CSV file with a column for each parameter, and `time_ms`, or from JSON if the name says so. Throws a
/// BadInput failure that names the place.
Recording read_recording(const std::string& path);

}  // namespace autotune
