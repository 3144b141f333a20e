#pragma once

#include "capture/source/types.hpp"
#include "manifest/starter/types.hpp"

namespace autotune::capture {

/// The types as `init` describes them. A struct's fields are its leaves, each at its offset. What a manifest cannot
/// describe is of the kind Unknown.
manifest::CompiledTypes compiled_types_of(const KernelInterface& interface);

}  // namespace autotune::capture
