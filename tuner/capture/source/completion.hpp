// Completes a first manifest with what only a compiler can tell: the types of the kernel's parameters, whether its name
// is overloaded, and which names a kernel that was written for another tuner leaves undefined.
#pragma once

#include "manifest/starter/starter.hpp"
#include "worker/compile_pool.hpp"

namespace autotune::capture {

struct CompletedStarter {
  manifest::Starter starter;
  std::string log;  // Why it does not compile. Empty if it does, or if only a "?" keeps it from being tried.
};

/// Throws as `starter_manifest` does.
CompletedStarter complete_starter(manifest::StarterRequest request, Builder& builder);

}  // namespace autotune::capture
