#pragma once

#include <mutex>

#include "compile/cache.hpp"
#include "compile/nvrtc.hpp"

namespace autotune {

/// Where nvcc may be. Most programs never need it, so nothing looks for it before a source does.
struct NvccPlaces {
  std::filesystem::path chosen;  // Absolute. If there is one, no folder is searched.
  std::string folders;           // Separated by colons.

  /// An absolute path, or an empty one if there is no nvcc.
  std::filesystem::path find() const;
};

struct CompilerSettings {
  std::string nvrtc_path;                // Empty: search for it.
  std::filesystem::path cache_folder;    // Empty: no cache.
  std::filesystem::path toolkit_folder;  // Where to look for headers, if there are none beside NVRTC.
  int64_t cache_limit_bytes = KernelCache::default_limit_bytes;
  NvccPlaces nvcc;
};

/// The cores that this process may use.
size_t usable_cores();

/// NVRTC in this process, behind the disk cache. It loads on first use, and is safe for threads. A user's source that
/// NVRTC cannot take goes to nvcc.
class Compiler {
 public:
  explicit Compiler(CompilerSettings settings) : settings_(std::move(settings)) {}

  /// Includes the version. Throws if there is no NVRTC that fits the driver.
  std::string name() const { return nvrtc().name(); }

  bool knows(const std::string& architecture) const { return nvrtc().knows(architecture); }

  KernelCache cache() const;

  Build build(const Kernel& kernel) const;

  /// Throws with the compiler's message if the kernel does not compile.
  std::string cubin(const Kernel& kernel) const;

 private:
  const Nvrtc& nvrtc() const;
  std::shared_ptr<const ToolkitHeaders> headers() const;
  Build compile_users(const Kernel& kernel) const;

  CompilerSettings settings_;
  mutable std::mutex mutex_;
  mutable std::optional<Nvrtc> nvrtc_;
  mutable std::shared_ptr<const ToolkitHeaders> headers_;
  mutable std::optional<KernelCache> cache_;
};

}  // namespace autotune
