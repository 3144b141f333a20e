// Reads a cubin, which is an ELF file. These throw a Failure if it is damaged.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace autotune::capture {

/// Empty if there is no such section.
std::string_view section_of(std::string_view cubin, std::string_view name);

/// The mangled names of its variables.
std::vector<std::string> variables_in(std::string_view cubin);

/// The static variables inside functions that start as zeros, from a cubin that was compiled with -G.
std::vector<std::string> zeroed_statics_in(std::string_view cubin);

/// The words of a function's PTX and of all that it calls, from a cubin that was compiled with -G. Nothing if there may
/// be other callees, as with a function pointer.
std::optional<std::set<std::string>> words_reached_from(std::string_view cubin, const std::string& function);

}  // namespace autotune::capture
