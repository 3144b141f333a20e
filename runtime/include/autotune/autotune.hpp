// The C API with a handle that closes itself and errors that throw.
#pragma once

#include <autotune/autotune.h>

#include <memory>
#include <stdexcept>

namespace autotune {

class Error : public std::runtime_error {
 public:
  Error(autotune_status status, const char* message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] autotune_status status() const noexcept { return status_; }

 private:
  autotune_status status_;
};

class Library {
 public:
  Library() : Library(AUTOTUNE_OPTIONS_INIT) {}

  explicit Library(const autotune_options& options) {
    autotune_handle handle = nullptr;
    check(autotune_open(&options, &handle));
    handle_.reset(handle);
  }

  void gemm(const autotune_gemm_args& args, autotune_stream stream = nullptr) const {
    check(autotune_gemm(handle(), &args, stream));
  }

  [[nodiscard]] autotune_selection select(const autotune_gemm_args& args, autotune_stream stream = nullptr) const {
    autotune_selection selection = AUTOTUNE_SELECTION_INIT;
    check(autotune_gemm_select(handle(), &args, stream, &selection));
    return selection;
  }

  [[nodiscard]] autotune_handle handle() const noexcept { return handle_.get(); }

 private:
  static void check(autotune_status status) {
    if (status != AUTOTUNE_OK) throw Error(status, autotune_last_error());
  }

  struct Close {
    void operator()(autotune_handle handle) const noexcept { autotune_close(handle); }
  };

  std::unique_ptr<autotune_library, Close> handle_;
};

}  // namespace autotune
