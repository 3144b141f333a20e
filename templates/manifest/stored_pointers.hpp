#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// What lists the addresses that a buffer holds; null if it has none. Both this and the result refuse a pointer that
/// lies outside its buffer or points outside its target.
std::function<std::vector<StoredPointer>()> stored_pointers_of(const Manifest& manifest, const ArgumentSpec& argument,
                                                               Scope& scope);

}  // namespace autotune::manifest
