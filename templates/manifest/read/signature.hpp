#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// A static_assert that follows the user's source, in the terms of device/signature.cuh.
struct SignatureCheck {
  Place place;
  std::string condition;
  std::string message;
};

/// Compares each launch's arguments with its kernel's parameters, and then each symbol with its variable.
std::vector<SignatureCheck> signature_checks(const Routine& routine, const std::vector<ArgumentSpec>& arguments);

/// An expression for the kernel's address. With an overload, it needs `overload_declaration` before it.
std::string function_of(const LaunchSpec& launch);

/// Names the overload's type, inside the entry's namespace so that its parameter types are spelt as in the source.
std::string overload_declaration(const LaunchSpec& launch);

}  // namespace autotune::manifest
