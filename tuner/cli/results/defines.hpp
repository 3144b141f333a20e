#pragma once

#include "manifest/manifest.hpp"

namespace autotune {

/// What a user's own build needs to compile a kernel as the tuner did.
struct BuildFlags {
  std::vector<std::string> defines;  // Each is -DNAME=VALUE.
  std::vector<std::string> notes;    // What the defines cannot carry.
};

BuildFlags build_flags(const manifest::Manifest& manifest, const Config& config, const Plan& plan);

}  // namespace autotune
