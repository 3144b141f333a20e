// The functions of cuBLAS that the baseline uses. They are declared here so that the tuner builds without cuBLAS and
// still finds it at run time.
#pragma once

#include "cublas/lt_functions.hpp"
#include "cuda/driver.hpp"

namespace autotune::cublas {

/// libcublas depends on libcublasLt, so its handle finds the functions of both.
struct Api : LtFunctions {
  /// Throws if the library lacks a function.
  explicit Api(const SharedLibrary& cublas)
      : LtFunctions{{[cublas](const char* name) { return cublas.function<void>(name); }}}, library(cublas) {}

  SharedLibrary library;

  Function<Handle*> create = import("cublasCreate_v2");
  Function<Handle> destroy = import("cublasDestroy_v2");
  Function<Handle, CUstream> set_stream = import("cublasSetStream_v2");
  Function<Handle, void*, size_t> set_workspace = import("cublasSetWorkspace_v2");
  Function<Handle, int, int, int, int, int, const void*, const void*, int, int, const void*, int, int, const void*,
           void*, int, int, int, int>
      gemm = import("cublasGemmEx");
  Function<Handle, int, int, int, int, int, const void*, const void*, int, int, int64_t, const void*, int, int, int64_t,
           const void*, void*, int, int, int64_t, int, int, int>
      gemm_strided = import("cublasGemmStridedBatchedEx");
  Function<Handle, int, int, int, int, int, const void*, const void*, int, int, const void*, int, int, const void*,
           void*, int, int, int, int, int>
      gemm_pointer_arrays = import("cublasGemmBatchedEx");

  Function<Handle*> lt_create = import("cublasLtCreate");
  Function<Handle> lt_destroy = import("cublasLtDestroy");
  Function<const Algorithm*, int, void*, size_t, size_t*> algorithm_get =
      import("cublasLtMatmulAlgoConfigGetAttribute");
};

}  // namespace autotune::cublas
