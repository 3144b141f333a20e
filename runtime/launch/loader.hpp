#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/kernel.hpp"
#include "launch/driver.hpp"

namespace autotune {

/// Keeps kernels loaded, for every device and context. Safe for threads.
class Loader {
 public:
  using CubinSource = std::function<std::string(const Kernel&)>;

  explicit Loader(CubinSource source) : source_(std::move(source)) {}

  /// No lock is held while the source works, so two threads may both ask it for the same kernel.
  CUkernel load(const Kernel& kernel);

 private:
  struct Loaded {
    Owned<CUlibrary, &Driver::cuLibraryUnload> library;
    CUkernel kernel = nullptr;
  };

  CubinSource source_;
  std::mutex mutex_;
  std::map<std::string, Loaded> loaded_;
};

}  // namespace autotune
