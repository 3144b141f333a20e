// The functions of cuBLASLt that the drop-in and the tuner call. Each returns a `StatusCode`.
#pragma once

#include <autotune/autotune.h>

#include <functional>

#include "cublas/abi.hpp"

namespace autotune::cublas {

/// The base of a table of function pointers, which notes whether all were found.
struct Imports {
  template <class... Parameters>
  using Function = int (*)(Parameters...);

  /// Converts to any function pointer type.
  struct Address {
    void* address;

    template <class Signature>
    operator Signature*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Signature*>(address);
    }
  };

  Address import(const char* name) {
    void* address = find(name);
    is_whole &= address != nullptr;
    return {address};
  }

  std::function<void*(const char* name)> find;
  bool is_whole = true;
};

struct LtFunctions : Imports {
  using Getter = Function<Handle, int, void*, size_t, size_t*>;
  using Setter = Function<Handle, int, const void*, size_t>;

  size_t (*lt_version)() = import("cublasLtGetVersion");
  Function<Handle*, int, int> matmul_create = import("cublasLtMatmulDescCreate");
  Function<Handle> matmul_destroy = import("cublasLtMatmulDescDestroy");
  Getter matmul_get = import("cublasLtMatmulDescGetAttribute");
  Setter matmul_set = import("cublasLtMatmulDescSetAttribute");
  Function<Handle*, int, uint64_t, uint64_t, int64_t> layout_create = import("cublasLtMatrixLayoutCreate");
  Function<Handle> layout_destroy = import("cublasLtMatrixLayoutDestroy");
  Getter layout_get = import("cublasLtMatrixLayoutGetAttribute");
  Setter layout_set = import("cublasLtMatrixLayoutSetAttribute");
  Function<Handle*> preference_create = import("cublasLtMatmulPreferenceCreate");
  Function<Handle> preference_destroy = import("cublasLtMatmulPreferenceDestroy");
  Setter preference_set = import("cublasLtMatmulPreferenceSetAttribute");
  Function<Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Heuristic*, int*> heuristics =
      import("cublasLtMatmulAlgoGetHeuristic");
  Function<Handle, Handle, Handle, Handle, Handle, Handle, const Algorithm*, Heuristic*> check_algorithm =
      import("cublasLtMatmulAlgoCheck");
  Function<Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*, const void*, Handle,
           void*, Handle, const Algorithm*, void*, size_t, autotune_stream>
      matmul = import("cublasLtMatmul");
};

}  // namespace autotune::cublas
