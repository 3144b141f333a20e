#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>

#include "compile/build.hpp"
#include "compile/toolkit_headers.hpp"
#include "core/kernel.hpp"

namespace autotune {

/// A disk cache of one compiler's successful builds, which processes may share. A damaged file is a miss, and an
/// unwritable folder is an empty cache. All compilers share one size limit, with LRU eviction.
class KernelCache {
 public:
  static constexpr int64_t default_limit_bytes = int64_t{1} << 30;

  /// An empty `root` means no cache. A build that used the toolkit is found only while its headers are the same.
  /// `nvcc` gives the fingerprint of the nvcc at hand, which hides the builds of any other, and those whose headers
  /// have changed. Without one, all are found. It is called only for the builds of nvcc.
  KernelCache(const std::filesystem::path& root, const std::string& compiler,
              std::shared_ptr<const ToolkitHeaders> headers = nullptr, int64_t limit_bytes = default_limit_bytes,
              std::function<std::string()> nvcc = {});

  std::optional<Build> find(const Kernel& kernel) const;
  /// Only looks for the file, which may yet prove damaged.
  bool has(const std::string& kernel_id) const;
  void store(const Kernel& kernel, const Build& build) const;

 private:
  friend class CacheClaims;

  std::string checksum_of(const Kernel& kernel, const std::string& body) const;
  std::string nvcc_at_hand() const { return nvcc_ ? nvcc_() : ""; }

  std::filesystem::path folder_;
  std::shared_ptr<const ToolkitHeaders> headers_;
  int64_t limit_bytes_;
  std::function<std::string()> nvcc_;
  /// The bytes that this cache and its copies may store before the next trim.
  std::shared_ptr<std::atomic<int64_t>> room_bytes_ = std::make_shared<std::atomic<int64_t>>(0);
};

/// Tells the processes that share a cache which kernels this one is compiling. Claims end with their process, and a
/// forked child does not inherit them.
class CacheClaims {
 public:
  explicit CacheClaims(const KernelCache& cache);
  CacheClaims(const CacheClaims&) = delete;
  CacheClaims& operator=(const CacheClaims&) = delete;
  ~CacheClaims();

  /// Returns false only if another process has claimed the kernel.
  bool claim(const std::string& kernel_id) const;
  void release(const std::string& kernel_id) const;

 private:
  int file_;
};

}  // namespace autotune
