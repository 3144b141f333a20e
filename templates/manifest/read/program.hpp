// Assembles a user's source into a program that NVRTC can compile without reading the user's disk.
#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// The main file defines a config's macros through these, so that a toolkit header can be shielded from them.
inline constexpr std::string_view macro_prefix = "AUTOTUNE_VALUE_";

/// The headers that `standard_file` replaces. NVRTC itself declares the device functions of most.
inline constexpr std::string_view standard_headers =
    " assert.h cassert float.h cfloat inttypes.h cinttypes limits.h climits math.h cmath stdbool.h stddef.h cstddef"
    " stdint.h cstdint stdio.h cstdio stdlib.h cstdlib string.h cstring cuda_runtime.h cuda_runtime_api.h"
    " device_launch_parameters.h ";
inline constexpr std::string_view standard_file = "autotune/standard.cuh";

struct Sources {
  std::vector<SourceFile> files;           // The user's, the source first. Their includes name files of the program.
  std::vector<SourceFile> shims;           // What they include in place of other headers.
  std::vector<std::string> other_headers;  // What the shims include: the toolkit's, the host's, or missing ones.
  bool uses_toolkit = false;
};

Sources gather_sources(Files& files, const Node& source, std::span<const std::string> include_dirs);

/// Completes a routine whose launches are set. The generated main file defines the macros, includes the source, and
/// checks each entry's signature.
void assemble_program(Routine& routine, const Manifest& manifest, Sources sources, bool is_reference);

/// Whether it is a user's program, from `assemble_program`.
bool is_assembled(const Program& program);

/// A user's program with more of what nvcc declares implicitly, for a source that NVRTC refuses without that.
std::shared_ptr<const Program> with_implicit_headers(const Program& program);

/// A hash that changes when a release assembles different programs from the same files.
std::string assembly_signature();

}  // namespace autotune::manifest
