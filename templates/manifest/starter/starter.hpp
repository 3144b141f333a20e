#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace autotune::manifest {

struct StarterRequest {
  std::filesystem::path source;
  std::filesystem::path manifest;  // Where it will be. Its paths are relative to that.
  std::string entry;               // Empty: the source's first kernel.
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> undefined;  // Names that the compiler has found no meaning for.
};

struct Starter {
  std::string text;
  std::vector<std::string> doubts;  // What could not be worked out. The text lists them too.
  bool is_complete = true;          // If not, the text has a "?" for the user to replace.
};

/// A first manifest for a kernel in a CUDA source, with guesses for its author to correct. Throws a BadInput failure if
/// it finds no such kernel.
Starter starter_manifest(const StarterRequest& request);

}  // namespace autotune::manifest
