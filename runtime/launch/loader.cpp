#include "launch/loader.hpp"

namespace autotune {

CUkernel Loader::load(const Kernel& kernel) {
  const std::string id = kernel.id();
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = loaded_.find(id); found != loaded_.end()) return found->second.kernel;
  }
  const std::string cubin = source_(kernel);
  Loaded loaded;
  check(driver().cuLibraryLoadData(loaded.library.out(), cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load a kernel");
  check(driver().cuLibraryGetKernel(&loaded.kernel, loaded.library.get(), kernel.entry.c_str()),
        "find a kernel's entry");
  const std::lock_guard lock(mutex_);
  return loaded_.try_emplace(id, std::move(loaded)).first->second.kernel;
}

}  // namespace autotune
