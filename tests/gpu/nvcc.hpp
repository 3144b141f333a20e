#pragma once

#include <fmt/core.h>

#include "dispatch/environment.hpp"
#include "support/shell.hpp"

namespace autotune::test {

/// Whether there is an nvcc of NVRTC's major version. autotune refuses the code of a newer one.
inline bool has_matching_nvcc() {
  const CompilerSettings settings = read_environment().compiler;
  const std::filesystem::path nvcc = settings.nvcc.find();
  if (nvcc.empty()) return false;
  const std::string major = Compiler(settings).name().substr(std::string_view("nvrtc-").size(), 2);
  return run(TemporaryFolder(), fmt::format("'{}' --version | grep 'release {}'", nvcc.string(), major)).status == 0;
}

}  // namespace autotune::test
