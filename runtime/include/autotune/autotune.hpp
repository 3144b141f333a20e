// The C API with a handle that closes itself and errors that throw.
#pragma once

#include <autotune/autotune.h>

#include <array>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace autotune {

class Error : public std::runtime_error {
 public:
  Error(autotune_status status, const char* message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] autotune_status status() const noexcept { return status_; }

 private:
  autotune_status status_;
};

namespace detail {

inline void check(autotune_status status) {
  if (status != AUTOTUNE_OK) throw Error(status, autotune_last_error());
}

struct TypeFacts {
  const char* name;
  size_t bytes;
};

inline constexpr std::array<TypeFacts, 14> type_facts{{{"f32", 4},
                                                       {"f16", 2},
                                                       {"bf16", 2},
                                                       {"e4m3", 1},
                                                       {"f64", 8},
                                                       {"i8", 1},
                                                       {"i16", 2},
                                                       {"i32", 4},
                                                       {"i64", 8},
                                                       {"u8", 1},
                                                       {"u16", 2},
                                                       {"u32", 4},
                                                       {"u64", 8},
                                                       {"bool", 1}}};

template <class T>
bool is_type(int32_t dtype) {
  if (dtype > AUTOTUNE_BOOL) return false;
  if constexpr (std::is_enum_v<T>) return is_type<std::underlying_type_t<T>>(dtype);
  if constexpr (std::is_same_v<T, bool>) return dtype == AUTOTUNE_BOOL;
  if (sizeof(T) != type_facts[static_cast<size_t>(dtype)].bytes) return false;
  if constexpr (std::is_class_v<T>) return dtype == AUTOTUNE_F16 || dtype == AUTOTUNE_BF16;
  if constexpr (std::is_floating_point_v<T>) return dtype <= AUTOTUNE_F64;
  return std::is_integral_v<T> && dtype >= AUTOTUNE_I8 && dtype < AUTOTUNE_BOOL &&
         std::is_unsigned_v<T> == (dtype >= AUTOTUNE_U8);
}

/// The element type cannot be checked for void, or for a struct such as __half or float4.
template <class T>
bool fits(int32_t dtype, int32_t access) {
  if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_pointer_t<T>;
    if (access == AUTOTUNE_ACCESS_VALUE || (std::is_const_v<Element> && access != AUTOTUNE_ACCESS_READ)) return false;
    if constexpr (std::is_scalar_v<Element>)
      return dtype == AUTOTUNE_BYTES || is_type<std::remove_cv_t<Element>>(dtype);
    return true;
  } else {
    return access == AUTOTUNE_ACCESS_VALUE && is_type<T>(dtype);
  }
}

}  // namespace detail

/// A user's kernel, valid while its library is open.
class UserKernel {
 public:
  explicit UserKernel(autotune_kernel handle) : handle_(handle) {
    detail::check(autotune_kernel_signature(handle, &signature_));
  }

  /// Throws unless the arguments are those of the manifest, in number and in type.
  template <class... Arguments>
  void launch(std::initializer_list<int64_t> sizes, autotune_stream stream, Arguments... arguments) const {
    [[maybe_unused]] size_t index = 0;
    if (sizeof...(Arguments) == signature_.arg_count) (require_fit<Arguments>(index++), ...);
    const std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
    detail::check(autotune_launch(handle_, sizes.begin(), sizes.size(), pointers.data(), pointers.size(), stream));
  }

  [[nodiscard]] autotune_selection select(std::initializer_list<int64_t> sizes,
                                          autotune_stream stream = nullptr) const {
    autotune_selection selection = AUTOTUNE_SELECTION_INIT;
    detail::check(autotune_kernel_select(handle_, sizes.begin(), sizes.size(), stream, &selection));
    return selection;
  }

  [[nodiscard]] UserKernel bind(const std::string& config) const {
    autotune_kernel bound = nullptr;
    detail::check(autotune_kernel_bind(handle_, config.c_str(), &bound));
    return UserKernel(bound);
  }

  [[nodiscard]] std::string value(const std::string& parameter) const {
    const char* text = nullptr;
    detail::check(autotune_kernel_value(handle_, parameter.c_str(), &text));
    return text;
  }

  [[nodiscard]] const autotune_signature& signature() const noexcept { return signature_; }
  [[nodiscard]] autotune_kernel handle() const noexcept { return handle_; }

 private:
  template <class T>
  void require_fit(size_t index) const {
    if (!detail::fits<T>(signature_.arg_dtypes[index], signature_.arg_accesses[index])) refuse(index);
  }

  [[noreturn]] void refuse(size_t index) const {
    const auto dtype = static_cast<size_t>(signature_.arg_dtypes[index]);
    const int32_t access = signature_.arg_accesses[index];
    const std::string message = "argument " + std::to_string(index + 1) + " of " + signature_.name + ", " +
                                signature_.arg_names[index] + ", must be " +
                                (access == AUTOTUNE_ACCESS_VALUE  ? ""
                                 : access == AUTOTUNE_ACCESS_READ ? "a pointer to "
                                                                  : "a pointer to non-const ") +
                                (dtype < detail::type_facts.size() ? detail::type_facts[dtype].name
                                 : dtype == AUTOTUNE_BYTES         ? "memory"
                                                                   : "a type that this header does not know");
    throw Error(AUTOTUNE_ERROR_INVALID_ARGUMENT, message.c_str());
  }

  autotune_kernel handle_;
  autotune_signature signature_ = AUTOTUNE_SIGNATURE_INIT;
};

/// The format and size of a checkpoint's weights once they are reordered.
struct ReorderedWeights {
  autotune_weight_format format = AUTOTUNE_WEIGHT_FORMAT_INIT;
  size_t bytes = 0;
};

[[nodiscard]] inline ReorderedWeights reordered(const autotune_checkpoint& checkpoint) {
  ReorderedWeights weights;
  detail::check(autotune_checkpoint_format(&checkpoint, &weights.format, &weights.bytes));
  return weights;
}

class Library {
 public:
  Library() : Library(AUTOTUNE_OPTIONS_INIT) {}

  explicit Library(const autotune_options& options) {
    autotune_handle handle = nullptr;
    detail::check(autotune_open(&options, &handle));
    handle_.reset(handle);
  }

  void gemm(const autotune_gemm_args& args, autotune_stream stream = nullptr) const {
    detail::check(autotune_gemm(handle(), &args, stream));
  }

  [[nodiscard]] autotune_selection select(const autotune_gemm_args& args, autotune_stream stream = nullptr) const {
    autotune_selection selection = AUTOTUNE_SELECTION_INIT;
    detail::check(autotune_gemm_select(handle(), &args, stream, &selection));
    return selection;
  }

  void grouped(const autotune_gemm_args& args, const autotune_groups& groups, autotune_stream stream = nullptr) const {
    detail::check(autotune_grouped(handle(), &args, &groups, stream));
  }

  [[nodiscard]] autotune_selection select_grouped(const autotune_gemm_args& args, const autotune_groups& groups,
                                                  autotune_stream stream = nullptr) const {
    autotune_selection selection = AUTOTUNE_SELECTION_INIT;
    detail::check(autotune_grouped_select(handle(), &args, &groups, stream, &selection));
    return selection;
  }

  /// `weights` holds `reordered(checkpoint).bytes` bytes.
  void reorder(const autotune_checkpoint& checkpoint, void* weights, autotune_stream stream = nullptr) const {
    detail::check(autotune_checkpoint_reorder(handle(), &checkpoint, weights, stream));
  }

  [[nodiscard]] UserKernel load(const std::string& manifest_or_packed_name) const {
    autotune_kernel kernel = nullptr;
    detail::check(autotune_kernel_load(handle(), manifest_or_packed_name.c_str(), &kernel));
    return UserKernel(kernel);
  }

  [[nodiscard]] autotune_handle handle() const noexcept { return handle_.get(); }

 private:
  struct Close {
    void operator()(autotune_handle handle) const noexcept { autotune_close(handle); }
  };

  std::unique_ptr<autotune_library, Close> handle_;
};

}  // namespace autotune
