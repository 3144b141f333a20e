#pragma once

#include "capture/replay/paused_program.hpp"
#include "process/channel.hpp"

namespace autotune::capture {

/// A program that waits at the other end of a channel, after a `Launching` event.
class RemoteProgram final : public PausedProgram {
 public:
  RemoteProgram(const Channel& channel, std::stop_token stop) : channel_(channel), stop_(std::move(stop)) {}

  SeenLaunch describe(const std::string& kernel);

  std::pair<Allocation, size_t> locate(std::span<const uint64_t> addresses) override;
  Allocation find_variable(const std::string& mangled_name) override;
  void read(uint64_t address, std::span<char> bytes) override;
  TextureShape describe_texture(uint64_t texture) override;
  std::string read_array(uint64_t texture, uint64_t texel_bytes) override;
  void run() override;

 private:
  Message ask(const std::string& request);

  const Channel& channel_;
  std::stop_token stop_;
};

}  // namespace autotune::capture
