#pragma once

#include <filesystem>
#include <set>

#include "compile/build.hpp"
#include "core/kernel.hpp"

namespace autotune {

/// Builds a user's kernel with the nvcc at an absolute path, for sources that NVRTC cannot take. The result has the
/// form of NVRTC's. An nvcc of a later CUDA version than `newest_major` is refused. Safe for threads.
Build compile_with_nvcc(const std::filesystem::path& nvcc, const Kernel& kernel, int newest_major);

/// As in "nvcc-13.0", if compile_with_nvcc made the cubin, and otherwise empty.
std::string nvcc_that_built(std::string_view cubin);

/// The compilers that built some cubins.
class CompilerNames {
 public:
  explicit CompilerNames(std::string nvrtc) : nvrtc_(std::move(nvrtc)) {}

  /// Passes over the empty cubin of a failed build.
  void add(std::string_view cubin);
  bool empty() const { return names_.empty(); }
  /// As in "nvcc-13.0 and nvrtc-13.0". Without any cubin, NVRTC's name.
  std::string text() const;

 private:
  std::string nvrtc_;
  std::set<std::string> names_;
};

/// Changes with the file that the path leads to, and with the variables that nvcc reads. Empty if there is no such
/// file.
std::string nvcc_fingerprint(const std::filesystem::path& nvcc);

}  // namespace autotune
