#pragma once

#include <span>

#include "capture/protocol.hpp"

namespace autotune::capture {

/// A launch, as the driver describes it.
struct SeenLaunch {
  std::string kernel;  // Mangled.
  LaunchShape shape;
  std::vector<std::string> arguments;  // Each one's bytes.
  std::vector<std::string> anonymous_variables;
};

/// A program that waits at a launch. Each method throws a Failure if the program or its driver cannot answer.
class PausedProgram {
 public:
  virtual ~PausedProgram() = default;

  /// The allocation around the first address that CUDA knows, and that address's index; else the count of addresses.
  virtual std::pair<Allocation, size_t> locate(std::span<const uint64_t> addresses) = 0;

  /// Of kind None if the kernel's module has no such variable.
  virtual Allocation find_variable(const std::string& mangled_name) = 0;

  virtual void read(uint64_t address, std::span<char> bytes) = 0;
  virtual TextureShape describe_texture(uint64_t texture) = 0;
  virtual std::string read_array(uint64_t texture, uint64_t texel_bytes) = 0;

  /// Lets the kernel run, and waits for it to end. The program stays paused.
  virtual void run() = 0;
};

}  // namespace autotune::capture
