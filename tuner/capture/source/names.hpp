// The names of kernels and variables, from their mangled forms.
#pragma once

#include <string>

namespace autotune::capture {

/// As the source would spell it, such as "filters::blur<float, 3>": no return type, parameters or anonymous namespace.
std::string source_name(const std::string& mangled);

/// As in "float*, int". Empty for a C name, which does not tell.
std::string parameter_types(const std::string& mangled);

/// "blur" for "filters::blur<float, 3>".
std::string bare_name(const std::string& name);

/// Whether `wanted` is the mangled name or the source name, with or without namespaces and template arguments.
bool is_named(const std::string& mangled, const std::string& wanted);

}  // namespace autotune::capture
