#pragma once

#include "core/plan.hpp"
#include "launch/loader.hpp"

namespace autotune {

/// A plan made ready for one device. The tuner and the runtime both launch through it, so what was measured is what
/// runs. A context of that device must be current, and the loader must outlive it.
class PreparedPlan {
 public:
  /// `most_blocks` limits the grids of persistent kernels.
  PreparedPlan(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks = std::nullopt);

  [[nodiscard]] int64_t scratch_bytes() const { return scratch_bytes_; }

  /// Allocates nothing, and may be called from many threads.
  void launch(Slots slots, CUdeviceptr scratch, CUstream stream) const;

 private:
  struct Step {
    Launch launch;
    CUkernel kernel;
  };

  std::vector<Step> steps_;
  int64_t scratch_bytes_;
};

}  // namespace autotune
