// Lets a parameter take the place of a source's own `#define BLOCK 16` or `constexpr int BLOCK = 16`.
#pragma once

#include "manifest/manifest.hpp"
#include "manifest/source/scan.hpp"

namespace autotune::manifest {

struct Overrides {
  std::vector<SourceFile> files;  // With the parameters' values in place of the source's own, on the same lines.
  std::vector<OwnDefinition> definitions;
  std::vector<std::string> notes;  // On each definition that may keep a parameter from having an effect.
};

/// A source in which every parameter already works as a macro is left as it is, so that its kernel ids stay the same.
Overrides override_definitions(std::span<const SourceFile> files, const SourceScan& scan, const Manifest& manifest,
                               std::span<const LaunchSpec> launches);

/// The routines' notes, and one for each parameter of several values that no source and no other key names.
std::vector<std::string> source_notes(const Node& root, const Manifest& manifest);

}  // namespace autotune::manifest
