// Answers the tuner's questions about a launch and the GPU's memory, through the program's own driver.
#pragma once

#include "capture/injected/cupti.hpp"
#include "capture/protocol.hpp"

namespace autotune::capture {

/// A call of one of the driver's launch functions, valid until that call returns. Its methods throw a
/// std::runtime_error that names the driver's function and its error.
class LaunchCall {
 public:
  LaunchCall(cupti::CallbackId id, const cupti::ApiCall& call);

  std::string kernel_name() const;
  bool is_in_graph() const;

  /// Waits for the GPU's earlier work, which may still be writing the kernel's inputs.
  LaunchShape describe();

  /// These two need `describe` first.
  std::vector<std::string> arguments() const;
  std::pair<uint64_t, uint64_t> find_variable(const std::string& name) const;

 private:
  LaunchShape shape_;
  CUfunction function_ = nullptr;  // Until `describe`, it may be a CUkernel.
  CUmodule module_ = nullptr;
  CUstream stream_ = nullptr;
  void** arguments_ = nullptr;
  void** extra_ = nullptr;
  const char* symbol_name_;
};

int driver_version();
Allocation locate(uint64_t address);
std::string read_memory(uint64_t address, uint64_t size);
TextureShape describe_texture(CUtexObject texture);
std::string read_array(const TextureShape& texture, uint64_t texel_bytes);

/// Throws if the launch was refused, or if the kernel fails.
void wait_for_kernel(CUresult launch_result);

}  // namespace autotune::capture
