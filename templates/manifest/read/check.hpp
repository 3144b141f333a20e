#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// Adds the arguments that only a check may take: `failures`, and each NAME.initial and NAME.expected that it names.
void add_check_inputs(Manifest& manifest, const Node& launches);

/// Refuses a check that cannot fail, and an output that is left to a check which does not see it.
void require_check_of_outputs(const Manifest& manifest);

}  // namespace autotune::manifest
