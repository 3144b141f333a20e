#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "launch/capture.hpp"
#include "launch/prepared_plan.hpp"

namespace autotune {

/// Scratch for captured calls. It is plain memory, so it adds no node to the graph. A block belongs to a graph until
/// that and its clones and executables are gone, and then serves a later one. Safe for threads.
class GraphScratch {
 public:
  /// Returns false, having launched nothing, if the scratch cannot be had.
  [[nodiscard]] bool launch(const PreparedPlan& plan, Slots slots, CUstream stream, const Capture& capture);

 private:
  struct Block {
    DeviceMemory memory;
    int64_t bytes = 0;
    CUcontext context = nullptr;
    /// Cleared by a thread of the driver's, perhaps after this object is gone.
    std::shared_ptr<std::atomic<bool>> is_lent = std::make_shared<std::atomic<bool>>(false);
    uint64_t capture = 0;
    CUstream stream = nullptr;
    std::vector<CUgraphNode> last_users;
  };

  Block* lend(int64_t bytes, CUgraph graph);

  std::mutex mutex_;
  std::list<Block> blocks_;  // The one that was lent last comes first.
};

}  // namespace autotune
