#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

struct T1Translation {
  Node manifest;
  RunSettings run;
  std::vector<std::string> notes;
};

/// Translates the T1 format of other tuners. Throws one BadInput failure that lists all that is not supported.
T1Translation translate_t1(const Node& t1, Files& files);

}  // namespace autotune::manifest
