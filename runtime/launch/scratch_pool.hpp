#pragma once

#include "launch/prepared_plan.hpp"

namespace autotune {

/// One device's scratch, handed out in stream order. It keeps what it has taken from the device until it is destroyed.
class ScratchPool {
 public:
  explicit ScratchPool(CUdevice device);

  /// Returns false, having launched nothing, if the scratch cannot be had.
  [[nodiscard]] bool launch(const PreparedPlan& plan, Slots slots, CUstream stream) const;

 private:
  Owned<CUmemoryPool, &Driver::cuMemPoolDestroy> pool_;
};

}  // namespace autotune
