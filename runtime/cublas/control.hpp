// What the Python package calls, to use the drop-in in a process that did not preload it. It is not a public interface.
#pragma once

#include <autotune/autotune.h>

namespace autotune::cublas {

/// An open library, with the functions of the copy of libautotune that opened it.
struct Runtime {
  autotune_handle library = nullptr;
  decltype(&autotune_gemm) gemm = nullptr;
  decltype(&autotune_gemm_if_faster) gemm_if_faster = nullptr;
  decltype(&autotune_last_error) last_error = nullptr;
};

inline constexpr int32_t no_math = -1;

}  // namespace autotune::cublas

extern "C" {

/// Makes the objects that are loaded now call the drop-in in place of cuBLAS. Returns how many imports lead to it.
[[gnu::visibility("default")]] int autotune_cublas_redirect_imports();

/// Serves later calls from this runtime, whose library must stay open. With null, all are forwarded. `math` is what
/// calls may use, or `no_math` for what AUTOTUNE_MATH says.
[[gnu::visibility("default")]] void autotune_cublas_attach(const autotune::cublas::Runtime* runtime, int32_t math);

/// Overrides that math for this thread's calls; `no_math` ends the override. Returns the previous one.
[[gnu::visibility("default")]] int32_t autotune_cublas_set_thread_math(int32_t math);
}
