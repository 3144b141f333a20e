#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "manifest/starter/types.hpp"

namespace autotune::manifest {

struct StarterRequest {
  std::filesystem::path source;
  std::filesystem::path manifest;    // Where it will be. Its paths are relative to that.
  std::string entry;                 // It may have template arguments. Empty: the source's first kernel.
  std::optional<size_t> definition;  // Among those of that name, from 0.
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> options;

  // What the compiler has told of earlier drafts.
  std::vector<std::string> undefined;
  bool is_overloaded = false;
  bool prefers_integers = false;  // The template does not compile for float.
  std::optional<CompiledTypes> compiled;
};

/// The kernel with its parameters' first values, for compiling without a manifest.
struct KernelInstance {
  std::string entry;
  std::string parameter_types;
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> options;
};

struct Starter {
  std::string text;
  std::vector<std::string> doubts;  // What could not be worked out. The text lists them too.
  bool is_complete = true;          // If not, the text has a "?" for the user to replace.
  std::string guard_doubt;  // Names the macros that an #if around the kernel tests and that nothing defines, if any.
  KernelInstance instance;
};

/// A first manifest for a kernel in a CUDA source, with guesses for its author to correct. Throws a BadInput failure if
/// it finds no such kernel.
Starter starter_manifest(const StarterRequest& request);

}  // namespace autotune::manifest
