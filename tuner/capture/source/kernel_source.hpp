// Finds the source of a kernel that a program launched, and compiles it to learn its types.
#pragma once

#include <filesystem>

#include "capture/source/types.hpp"
#include "worker/compile_pool.hpp"

namespace autotune::capture {

struct KernelSource {
  std::filesystem::path file;
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> options;

  /// Takes a compiler's options, without those that concern only the program's own build.
  void add_options(std::span<const std::string> given);
};

/// The one .cu file that defines the kernel, in or below the first of the folders that has any. Throws a BadInput
/// failure that says what to pass if there is none, or more than one.
std::filesystem::path find_source_file(const std::string& kernel, std::span<const std::filesystem::path> folders);

/// How a manifest in `folder` names the path.
std::string path_from(const std::filesystem::path& folder, const std::filesystem::path& path);

/// The macros and constants that `init` would tune, with their values in the program. A -D flag that sets one is
/// removed from the options.
Settings take_tunable_macros(KernelSource& source, const std::string& entry, const std::filesystem::path& folder);

struct ProbedKernel {
  KernelInterface interface;
  bool is_overloaded = false;
};

/// Compiles the source as a manifest in `folder` would, but with debug information. `entry` is the kernel's source
/// name, and its `parameter_types` are used only if that is overloaded. Throws a BadInput failure with the compiler's
/// message.
ProbedKernel probe_kernel(const KernelSource& source, const std::string& entry, const std::string& parameter_types,
                          int64_t architecture, const std::filesystem::path& folder, Builder& builder);

}  // namespace autotune::capture
