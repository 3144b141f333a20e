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

}  // namespace autotune::manifest
