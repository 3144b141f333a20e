// Contents that a formula of the element's index `i` gives, in place of a data file.
#pragma once

#include "manifest/formula.hpp"

namespace autotune::manifest {

/// Reads `{ formula = "2 * i" }`.
Formula read_generator(const Node& table);

/// A fraction is cut off for an integer type. A value that does not fit is a BadInput failure: at once for the first
/// and the last element, and for the others as they are generated.
DataFile generated_elements(const Formula& formula, ElementType type, int64_t count);

}  // namespace autotune::manifest
