#pragma once

#include <optional>

#include "cublas/call_log.hpp"
#include "cublas/real.hpp"

namespace autotune::cublas {

struct Matrix {
  const void* data;
  int type;
  int64_t leading;
  int64_t stride = 0;
};

/// A product in cuBLAS's terms, which are column-major.
struct Product {
  int trans_a;
  int trans_b;
  int64_t m, n, k;
  const void* alpha;
  Matrix a;
  Matrix b;
  const void* beta;
  Matrix c;
  int compute_type;
  int64_t batch = 1;
  bool has_pointer_arrays = false;  // Each matrix's data is then a device array of `batch` pointers.
};

struct Workspace {
  void* address = nullptr;
  size_t bytes = 0;
};

/// An intercepted call in the C API's terms.
struct Call {
  /// `its_obstacle` is any that the caller has already found. The scalars are read only if there is none.
  Call(const Product& product, std::optional<Fate> its_obstacle);

  /// The arguments without what does not affect the choice of a kernel.
  autotune_gemm_args kind() const;

  /// Row-major, so A and B are exchanged, and so are M and N. Where the scalars are given by pointers, `alpha` and
  /// `beta` say only whether they are 0.
  autotune_gemm_args args = AUTOTUNE_GEMM_INIT;
  int input_type;
  std::optional<Fate> obstacle;  // Why it can only be forwarded.

  Handle handle = nullptr;
  autotune_stream stream = nullptr;
  std::optional<Workspace> workspace;     // Nothing if cuBLAS would use a pool of its own.
  double algorithm_overhead_seconds = 0;  // The host time that a stored algorithm adds to the call.
};

/// Whether NVIDIA_TF32_OVERRIDE lets cuBLAS use TF32 when it is asked to.
bool allows_tf32();

}  // namespace autotune::cublas
