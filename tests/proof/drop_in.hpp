// Calls of cuBLAS's functions in the drop-in, which is told to serve all that it can.
#pragma once

#include <memory>

#include "proof/call.hpp"

namespace autotune::proof {

/// Returns false if there is no cuBLAS. Call it before any thread starts.
bool attach_drop_in(autotune_handle library);

/// A thread's handle.
class DropInCaller {
 public:
  explicit DropInCaller(autotune_stream stream);
  DropInCaller(const DropInCaller&) = delete;
  DropInCaller& operator=(const DropInCaller&) = delete;
  ~DropInCaller();

  /// Returns whether autotune computed the product. `choice` picks among the functions that can express the call.
  bool run(const Call& call, Way way, uint64_t choice) const;

 private:
  autotune_stream stream_;
  void* handle_ = nullptr;
};

}  // namespace autotune::proof
