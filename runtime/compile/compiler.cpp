#include "compile/compiler.hpp"

#include <fmt/core.h>

#include "core/failure.hpp"

namespace autotune {

const Nvrtc& Compiler::nvrtc() const {
  const std::lock_guard lock(mutex_);
  if (!nvrtc_) nvrtc_.emplace(settings_.nvrtc_path, driver_version());
  return *nvrtc_;
}

Build Compiler::build(const Kernel& kernel) const {
  const KernelCache builds = cache();
  if (auto cached = builds.find(kernel)) return std::move(*cached);
  Build build = nvrtc().compile(kernel);
  builds.store(kernel, build);
  return build;
}

std::string Compiler::cubin(const Kernel& kernel) const {
  Build built = build(kernel);
  if (built.succeeded()) return std::move(built.cubin);
  throw Failure(Cause::Compiler, fmt::format("{} could not compile {} for {}:\n{}", name(), kernel.entry,
                                             kernel.architecture, built.log));
}

}  // namespace autotune
