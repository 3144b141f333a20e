#include "launch/loader.hpp"

#include "compile/build.hpp"

namespace autotune {

const Loader::Loaded& Loader::binary_of(const Kernel& kernel) {
  const std::string id = kernel.id();
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = loaded_.find(id); found != loaded_.end()) return found->second;
  }
  const std::string cubin = source_(kernel);
  Loaded loaded{.symbols = kernel.names.empty() ? std::vector{kernel.entry} : symbols_after(cubin)};
  check(driver().cuLibraryLoadData(loaded.library.out(), cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load a kernel");
  const std::lock_guard lock(mutex_);
  return loaded_.try_emplace(id, std::move(loaded)).first->second;
}

CUkernel Loader::load(const Kernel& kernel, size_t name) {
  const Loaded& loaded = binary_of(kernel);
  CUkernel found = nullptr;
  check(driver().cuLibraryGetKernel(&found, loaded.library.get(), loaded.symbols.at(name).c_str()),
        "find a kernel's entry");
  return found;
}

Loader::Variable Loader::variable(const Kernel& kernel, size_t name) {
  const Loaded& loaded = binary_of(kernel);
  return {loaded.library.get(), loaded.symbols.at(name).c_str()};
}

std::pair<CUdeviceptr, size_t> Loader::Variable::locate() const {
  std::pair<CUdeviceptr, size_t> place;
  check(driver().cuLibraryGetGlobal(&place.first, &place.second, library, symbol), "find a symbol");
  return place;
}

}  // namespace autotune
