// The functions of cuBLAS that the baseline uses. They are declared here so that the tuner builds without cuBLAS and
// still finds it at run time.
#pragma once

#include "cublas/abi.hpp"
#include "cuda/driver.hpp"

namespace autotune::cublas {

/// Every function returns 0 on success. An operand is transposed if its operation is 1.
struct Api {
  SharedLibrary library;

  template <class... Parameters>
  using Function = int (*)(Parameters...);

  /// Converts to any function pointer type.
  struct Symbol {
    const SharedLibrary& library;
    const char* name;

    template <class Signature>
    operator Signature*() const {  // NOLINT(google-explicit-constructor)
      return library.function<Signature>(name);
    }
  };

  Function<Handle*> create = Symbol{library, "cublasCreate_v2"};
  Function<Handle> destroy = Symbol{library, "cublasDestroy_v2"};
  Function<Handle, CUstream> set_stream = Symbol{library, "cublasSetStream_v2"};
  Function<Handle, void*, size_t> set_workspace = Symbol{library, "cublasSetWorkspace_v2"};
  Function<Handle, int, int, int, int, int, const void*, const void*, int, int, const void*, int, int, const void*,
           void*, int, int, int, int>
      gemm = Symbol{library, "cublasGemmEx"};
  Function<Handle, int, int, int, int, int, const void*, const void*, int, int, int64_t, const void*, int, int, int64_t,
           const void*, void*, int, int, int64_t, int, int, int>
      gemm_batched = Symbol{library, "cublasGemmStridedBatchedEx"};
  Function<Handle, int, int, int, int, int, const void*, const void*, int, int, const void*, int, int, const void*,
           void*, int, int, int, int, int>
      gemm_listed = Symbol{library, "cublasGemmBatchedEx"};

  // libcublas depends on libcublasLt, so its handle finds these too.
  size_t (*lt_version)() = Symbol{library, "cublasLtGetVersion"};
  Function<Handle*> lt_create = Symbol{library, "cublasLtCreate"};
  Function<Handle> lt_destroy = Symbol{library, "cublasLtDestroy"};
  Function<Handle*, int, int> matmul_create = Symbol{library, "cublasLtMatmulDescCreate"};
  Function<Handle> matmul_destroy = Symbol{library, "cublasLtMatmulDescDestroy"};
  Function<Handle, int, const void*, size_t> matmul_set = Symbol{library, "cublasLtMatmulDescSetAttribute"};
  Function<Handle*, int, uint64_t, uint64_t, int64_t> layout_create = Symbol{library, "cublasLtMatrixLayoutCreate"};
  Function<Handle> layout_destroy = Symbol{library, "cublasLtMatrixLayoutDestroy"};
  Function<Handle, int, const void*, size_t> layout_set = Symbol{library, "cublasLtMatrixLayoutSetAttribute"};
  Function<Handle*> preference_create = Symbol{library, "cublasLtMatmulPreferenceCreate"};
  Function<Handle> preference_destroy = Symbol{library, "cublasLtMatmulPreferenceDestroy"};
  Function<Handle, int, const void*, size_t> preference_set = Symbol{library, "cublasLtMatmulPreferenceSetAttribute"};
  Function<Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Heuristic*, int*> heuristics =
      Symbol{library, "cublasLtMatmulAlgoGetHeuristic"};
  Function<const Algorithm*, int, void*, size_t, size_t*> algorithm_get =
      Symbol{library, "cublasLtMatmulAlgoConfigGetAttribute"};
  Function<Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*, const void*, Handle,
           void*, Handle, const void*, void*, size_t, CUstream>
      matmul = Symbol{library, "cublasLtMatmul"};
};

}  // namespace autotune::cublas
