#pragma once

#include "launch/arguments.hpp"
#include "launch/loader.hpp"

namespace autotune {

class Geometry {
 public:
  explicit Geometry(const Launch& launch);

  /// The result points into this object.
  CUlaunchConfig on(CUstream stream) const;

 private:
  CUlaunchConfig config_{};
  std::array<CUlaunchAttribute, 3> attributes_{};
};

/// The driver's occupancy figures. The launch's plan must have been prepared.
int64_t blocks_per_sm(const Launch& launch, CUfunction function);
int64_t resident_clusters(const Launch& launch, CUfunction function, CUdevice device);

/// A kernel's block, cluster or cooperative grid needs more than the GPU has, which will not change.
class KernelTooLarge : public Failure {
 public:
  using Failure::Failure;
};

/// A plan loaded into the device's current context, which must also be current at each launch. The tuner and the
/// runtime both launch through it, so what was measured is what runs. The loader must outlive it.
class PreparedPlan {
 public:
  struct Step {
    CUfunction function;  // The driver takes 0.1 us longer to launch a CUkernel.
    Arguments arguments;
    Geometry geometry;
  };

  /// `most_blocks` limits the grids of persistent kernels. If the driver fails while the GPU's memory is nearly full,
  /// the cause that is thrown is OutOfMemory, whatever the driver said.
  PreparedPlan(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks = std::nullopt);

  int64_t scratch_bytes() const { return scratch_bytes_; }
  const std::vector<Step>& steps() const { return steps_; }

  /// Allocates nothing, and may be called from many threads.
  void launch(Slots slots, CUdeviceptr scratch, CUstream stream) const;

 private:
  void prepare(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks);

  std::vector<Step> steps_;
  int64_t scratch_bytes_;
  std::vector<Clearing> clearings_;
  std::vector<std::pair<Loader::Variable, Symbol>> symbols_;
};

}  // namespace autotune
