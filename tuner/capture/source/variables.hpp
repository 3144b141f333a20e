#pragma once

#include "capture/source/types.hpp"
#include "manifest/starter/types.hpp"

namespace autotune::capture {

/// A compiled type as `init` describes it. A struct's fields are its leaves, each at its offset. What a manifest cannot
/// describe is of the kind Unknown.
manifest::Variable variable_of(const Type& type);

}  // namespace autotune::capture
