// The GPU's side of the proof: a stream, its memory, and the kernels of check.cu.
#pragma once

#include "launch/loader.hpp"
#include "proof/call.hpp"

namespace autotune::proof {

/// For one thread, whose context is current.
class Checker {
 public:
  /// With `fits_memory`, each buffer gets a new allocation of just its size.
  Checker(Loader& loader, const std::string& architecture, bool fits_memory);

  const Stream& stream() const { return stream_; }

  /// What the slot held before may be gone.
  Address memory(int slot, int64_t bytes);

  void set_bytes(Address address, uint8_t value, size_t count) const;
  void fill(const Job& job) const { launch(fill_, job); }
  void check(const Job& job) const { launch(check_, job); }

  void forget_findings() const { set_bytes(findings_.get(), 0, sizeof(Findings)); }

  /// Waits for the stream.
  Findings findings() const;

 private:
  void launch(CUfunction function, const Job& job) const;

  /// Sleeps, since other threads need the cores to compile.
  void wait() const;

  CUfunction fill_;
  CUfunction check_;
  bool fits_memory_;
  Stream stream_ = make_stream();
  Owned<CUevent, &Driver::cuEventDestroy> event_;
  DeviceMemory findings_ = allocate(sizeof(Findings));
  std::array<DeviceMemory, memory_count> memories_;
  std::array<int64_t, memory_count> capacities_{};
  std::vector<DeviceMemory> outgrown_;  // Freeing would wait for every thread's stream.
};

}  // namespace autotune::proof
