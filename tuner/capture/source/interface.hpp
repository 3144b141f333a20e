#pragma once

#include "capture/source/types.hpp"

namespace autotune::capture {

/// Reads a kernel's parameters and variables from a cubin that was compiled with -G. The compiler's own account covers
/// macros, typedefs, templates and padding, which no reading of the source text would.
KernelInterface read_interface(std::string_view cubin, const std::string& mangled_name);

}  // namespace autotune::capture
