#pragma once

#include "launch/graph_scratch.hpp"

namespace autotune {

/// One device's scratch, handed out in stream order or lent to graphs. It keeps what it has taken from the device until
/// it is destroyed.
class ScratchPool {
 public:
  explicit ScratchPool(CUdevice device);

  /// Returns false, having launched nothing, if the scratch cannot be had.
  [[nodiscard]] bool launch(const PreparedPlan& plan, Slots slots, CUstream stream);

 private:
  Owned<CUmemoryPool, &Driver::cuMemPoolDestroy> pool_;
  GraphScratch for_graphs_;
};

}  // namespace autotune
