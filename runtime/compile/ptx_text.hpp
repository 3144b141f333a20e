// Edits the PTX that nvcc writes.
#pragma once

#include <span>
#include <string>

namespace autotune {

/// Removes the line that declares a pointer as `variable = NAME;` or `variable = generic(NAME);`, and returns NAME.
/// Returns an empty name if there is no such line.
std::string take_pointer(std::string& ptx, const std::string& variable);

/// Leaves out the functions and external variables that neither the symbols nor any other variable refer to.
std::string without_unreachable(std::string_view ptx, std::span<const std::string> symbols);

}  // namespace autotune
