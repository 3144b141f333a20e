// Finds a source's kernels and types.
#pragma once

#include <optional>

#include "manifest/source/scan.hpp"

namespace autotune::manifest {

struct KernelDeclaration {
  std::string name;  // With its namespaces.
  Token token;
  std::vector<Tokens> template_parameters;  // With their default values, like the next.
  std::vector<Tokens> parameters;
  bool is_defined = false;
  Tokens body;
  Tokens attributes;                                 // All that comes between __global__ and the name.
  std::vector<KernelDeclaration> later_definitions;  // Of the same name: overloads, or other branches of an #if.
};

/// Each name once, in the source's order. The scan must outlive them.
std::vector<KernelDeclaration> kernels_in(const SourceScan& scan);

/// As in "outer::inner::". The token must be one of the scan's own, not a copy.
std::string namespaces_around(const Token& token, const SourceScan& scan);

/// The kernel's tokens, and those of the functions and macros that it uses.
std::vector<Token> code_reached_from(const KernelDeclaration& kernel, const SourceScan& scan);

/// False only if the source surely declares no __constant__ or __device__ variable of that name.
bool may_be_variable(std::string_view name, const SourceScan& scan);

/// Gives the full name, if the entry seems to be a kernel's name without its namespace.
std::optional<std::string> why_out_of_scope(const std::string& entry, const SourceScan& scan);

/// Says which kernel may have been meant, if the entry seems to name none.
std::optional<std::string> why_not_a_kernel(const std::string& entry, const SourceScan& scan);

}  // namespace autotune::manifest
