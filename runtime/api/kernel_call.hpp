#pragma once

#include <autotune/autotune.h>

#include "dispatch/dispatcher.hpp"
#include "manifest/operation.hpp"

namespace autotune {

/// Finds a manifest by its path, or by a bare name in the first pack that has it.
manifest::Files find_manifest(const std::string& path_or_name, std::span<const Pack> packs);

manifest::Files packed_manifest(const db::Database& pack, const std::string& name);

constexpr bool is_packed_name(std::string_view path_or_name) {
  return path_or_name.find_first_of("./") == std::string_view::npos;
}

/// What a call must pass, laid out for checking it and for telling the caller. The manifest must outlive it.
class Signature {
 public:
  using Bound = std::array<uint64_t, manifest::most_arguments>;

  explicit Signature(const manifest::Manifest& manifest);

  /// Throws a BadInput failure that names the argument. Allocates only then.
  void read(void* const* args, size_t count, bool allows_null, Bound& slots) const;

  void require_count(size_t count) const;

  /// The result points into this object.
  autotune_signature describe() const;

 private:
  struct Passing {
    size_t bytes;
    uint64_t misaligned_bits;
    bool is_pointer;
  };

  const char* name_;
  std::vector<const char*> size_names_;
  std::vector<const char*> names_;
  std::vector<int32_t> types_;
  std::vector<int32_t> accesses_;
  std::vector<Passing> passings_;
};

}  // namespace autotune

/// A manifest, perhaps with values for its interface parameters. Safe for threads.
struct autotune_user_kernel {
  autotune_user_kernel(autotune::Dispatcher& its_dispatcher, autotune::manifest::Files files);

  /// Throws a BadInput failure unless the text has a value for each interface parameter.
  autotune_user_kernel& bind(std::string_view config);

  /// Throws a BadInput failure if a call's work or data would depend on which config is selected.
  void require_bound() const {
    if (is_unbound_) refuse_unbound();
  }

  const char* value_of(const std::string& parameter) const;

  autotune::Dispatcher& dispatcher;
  const std::shared_ptr<const autotune::manifest::KernelOperation> operation;
  const autotune::Signature signature;
  const autotune::Settings interface;
  const int64_t binding = 0;  // Differs for each `interface`.

 private:
  autotune_user_kernel(autotune_user_kernel& loaded, autotune::Settings values, int64_t number);

  [[noreturn]] void refuse_unbound() const;

  bool is_unbound_ = false;
  std::vector<std::string> value_texts_;
  autotune_user_kernel& loaded_;  // The one without values, which owns the others.
  std::mutex mutex_;
  std::vector<std::unique_ptr<autotune_user_kernel>> bound_;
};

namespace autotune {

class KernelRequest final : public Request {
 public:
  /// Throws a BadInput failure on invalid sizes. Allocates only then.
  KernelRequest(const autotune_user_kernel& kernel, const int64_t* sizes, size_t count);

  const Operation& operation() const override { return *kernel_.operation; }
  Problem problem() const override;
  Fingerprint fingerprint() const override { return sizes_; }
  bool has_empty_size() const { return has_empty_size_; }

 private:
  const autotune_user_kernel& kernel_;
  Fingerprint sizes_{};  // The last is the kernel's binding.
  bool has_empty_size_ = false;
};

}  // namespace autotune
