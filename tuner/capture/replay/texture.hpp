#pragma once

#include <functional>

#include "capture/replay/paused_program.hpp"

namespace autotune::capture {

struct SavedTexture {
  std::string keys;  // The manifest's keys that describe it, but for its name and file.
  std::string texels;
};

/// Calls `reserve` with the texels' bytes before it reads them. Throws a BadInput failure, which starts with `name`, if
/// a manifest cannot describe the texture.
SavedTexture save_texture(PausedProgram& program, uint64_t handle, const std::string& name,
                          const std::function<void(uint64_t)>& reserve);

}  // namespace autotune::capture
