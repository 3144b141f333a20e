// What the stand-ins for CUPTI and for a traced driver offer beyond NVIDIA's functions.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "capture/injected/cupti.hpp"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct CUfunc_st {
  std::string name;
  std::vector<size_t> parameter_sizes;
  std::function<CUresult(void**)> work;  // It runs on the host, and gives the result of the next synchronisation.
  CUmodule module = nullptr;
};
// NOLINTEND(readability-identifier-naming)

namespace autotune::stand_in {

/// Calls the subscriber, if it has enabled the callback.
void notify(cupti::CallbackId id, const cupti::ApiCall& call);

/// A launch on this stream goes into a graph, and does not run.
CUstream graph_stream();

}  // namespace autotune::stand_in
