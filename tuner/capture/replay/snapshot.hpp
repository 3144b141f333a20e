// All the memory that a launch can reach, before and after it, with its pointers made independent of addresses.
#pragma once

#include <functional>
#include <map>

#include "capture/replay/paused_program.hpp"
#include "capture/replay/texture.hpp"
#include "capture/source/types.hpp"

namespace autotune::capture {

/// A pointer that lies at byte `at`, and points `offset` bytes into one of the snapshot's buffers.
struct Link {
  uint64_t at = 0;
  size_t buffer = 0;
  uint64_t offset = 0;

  auto operator<=>(const Link&) const = default;
};

/// What some pointer says that a buffer holds from `offset` on.
struct View {
  uint64_t offset = 0;
  const Type* type = nullptr;
  bool is_const = false;
  bool is_in_argument = false;
};

/// One allocation, or several that a table of pointers leads to, or a variable. Its pointers' bytes are zeroed.
struct SavedBuffer {
  std::string name;  // Of the first pointer to it, as in "mesh.cells".
  bool is_variable = false;
  std::string before;
  std::string after;  // Empty if the kernel did not change it.
  std::vector<View> views;
  std::vector<Link> links;
};

struct SavedArgument {
  std::string name;
  const Type* type = nullptr;
  std::string bytes;
  std::vector<Link> links;
  std::map<uint64_t, SavedTexture> textures;  // By their handles' offsets.
};

struct Snapshot {
  std::vector<SavedArgument> arguments;
  std::deque<SavedBuffer> buffers;
  std::vector<std::string> notes;  // What the user should know of the replay.
};

/// Follows the pointers in the arguments and variables, runs the kernel, and reads its results. `reserve` is called
/// with a pointer's name and the total of bytes before any more are read, and may throw. Throws a BadInput failure that
/// names whatever cannot be replayed.
Snapshot take_snapshot(PausedProgram& program, const SeenLaunch& launch, const KernelInterface& interface,
                       const std::function<void(const std::string&, uint64_t)>& reserve);

}  // namespace autotune::capture
