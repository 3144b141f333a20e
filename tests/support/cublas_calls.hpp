// Calls of cuBLAS, made either of the library itself or of the drop-in in front of it.
#pragma once

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>

#include "baseline/cublas_api.hpp"
#include "cublas/control.hpp"
#include "stand_in/cublas/cublas.hpp"
#include "support/shell.hpp"

namespace autotune::test {

inline void* drop_in() { return dlopen(built_file("../lib/libautotune_cublas.so").c_str(), RTLD_NOW); }

inline void attach_drop_in(const cublas::Runtime* runtime, int32_t math = cublas::no_math) {
  reinterpret_cast<decltype(&autotune_cublas_attach)>(dlsym(drop_in(), "autotune_cublas_attach"))(runtime, math);
}

struct Cublas {
  /// Calls the drop-in's function if there is one, as a program that has preloaded it would.
  template <class... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    const std::string version =
        fmt::format("libcublas{}.so.{}", name.starts_with("cublasLt") ? "Lt" : "", api.lt_version() / 10000);
    void* ours = uses_drop_in ? dlvsym(drop_in(), name.c_str(), version.c_str()) : nullptr;
    using Function = int(Arguments...);
    return (ours != nullptr ? reinterpret_cast<Function*>(ours)
                            : api.library.function<Function>(name.c_str()))(arguments...);
  }

  cublas::Api api;
  bool uses_drop_in = true;
};

inline size_t bytes_of(int type) {
  const size_t part = cublas::is_double(type) ? 8 : cublas::is_single(type) ? 4 : type == cublas::R8FE4M3 ? 1 : 2;
  return cublas::is_complex(type) ? 2 * part : part;
}

/// In cuBLAS's terms.
struct CublasCall {
  /// The first three take their letter from A's type.
  enum Function {
    Typed,
    TypedStrided,
    TypedPointers,
    SgemmEx,
    CgemmEx,
    GemmEx,
    GemmStridedEx,
    GemmPointersEx,
    LtMatmul
  };

  struct Matrix {
    void* data;
    int type;
    int64_t leading;
    int64_t stride = 0;
    int32_t order = cublas::ColumnOrder;
  };

  Function function = GemmEx;
  bool is_64 = false;
  int trans_a = cublas::OpT;
  int trans_b = cublas::OpN;
  int64_t m = 2048, n = 512, k = 1024, batch = 1;
  stand_in::Number alpha = 1;
  stand_in::Number beta = 0;
  Matrix a{as_pointer(uint64_t{1} << 41), cublas::R16BF, 1024};
  Matrix b{as_pointer(uint64_t{2} << 41), cublas::R16BF, 1024};
  Matrix c{as_pointer(uint64_t{3} << 41), cublas::R16BF, 2048};
  int compute_type = cublas::Compute32F;
  int algorithm = cublas::GemmDefault;
  void** pointer_arrays = nullptr;  // Room for them. Without it, the matrices' addresses stand for the arrays'.

  // For cublasLtMatmul.
  std::map<int, int32_t> attributes;
  std::map<int, const void*> pointers;
  const void* other_c = nullptr;
  std::optional<cublas::Algorithm> lt_algorithm;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  CUstream stream = nullptr;

  int run(const Cublas& on, cublas::Handle handle) const {
    return function == LtMatmul ? matmul(on, handle) : is_64 ? gemm<int64_t>(on, handle) : gemm<int>(on, handle);
  }

  bool has_pointer_arrays() const { return function == TypedPointers || function == GemmPointersEx; }

  /// Its first bytes are the value in the type of this call's scalars.
  stand_in::Number as_scalar(stand_in::Number value) const {
    stand_in::Number bytes;
    stand_in::store_element(&bytes, cublas::scale_type_of(a.type), 0, value);
    return bytes;
  }

  /// Each operand's array starts at another of its matrices.
  void* array_of(const Matrix& matrix, int64_t operand) const {
    if (pointer_arrays == nullptr) return matrix.data;
    void** array = pointer_arrays + 8 * operand;
    for (int64_t i = 0; i < batch; ++i) {
      const auto elements = static_cast<size_t>((i + operand) % batch * matrix.stride);
      array[i] = static_cast<char*>(matrix.data) + elements * bytes_of(matrix.type);
    }
    return array;
  }

  template <class Int>
  int gemm(const Cublas& on, cublas::Handle handle) const {
    using namespace cublas;
    const stand_in::Number scale = as_scalar(alpha), old_scale = as_scalar(beta);
    const auto call = [&](const std::string& name, auto... rest) {
      return on.call(name + (is_64 ? "_64" : ""), handle, trans_a, trans_b, Int(m), Int(n), Int(k), &scale, rest...);
    };
    const std::string typed = fmt::format("cublas{}gemm", "SDCZ"[int{is_double(a.type)} + 2 * int{is_complex(a.type)}]);
    const Int lda = Int(a.leading), ldb = Int(b.leading), ldc = Int(c.leading);
    switch (function) {
      case Typed:
        return call(typed + "_v2", a.data, lda, b.data, ldb, &old_scale, c.data, ldc);
      case TypedStrided:
        return call(typed + "StridedBatched", a.data, lda, a.stride, b.data, ldb, b.stride, &old_scale, c.data, ldc,
                    c.stride, Int(batch));
      case TypedPointers:
        return call(typed + "Batched", array_of(a, 0), lda, array_of(b, 1), ldb, &old_scale, array_of(c, 2), ldc,
                    Int(batch));
      case SgemmEx:
      case CgemmEx:
        return call(function == SgemmEx ? "cublasSgemmEx" : "cublasCgemmEx", a.data, a.type, lda, b.data, b.type, ldb,
                    &old_scale, c.data, c.type, ldc);
      case GemmEx:
        return call("cublasGemmEx", a.data, a.type, lda, b.data, b.type, ldb, &old_scale, c.data, c.type, ldc,
                    compute_type, algorithm);
      case GemmPointersEx:
        return call("cublasGemmBatchedEx", array_of(a, 0), a.type, lda, array_of(b, 1), b.type, ldb, &old_scale,
                    array_of(c, 2), c.type, ldc, Int(batch), compute_type, algorithm);
      default:
        return call("cublasGemmStridedBatchedEx", a.data, a.type, lda, a.stride, b.data, b.type, ldb, b.stride,
                    &old_scale, c.data, c.type, ldc, c.stride, Int(batch), compute_type, algorithm);
    }
  }

  int matmul(const Cublas& on, cublas::Handle handle) const {
    const cublas::Api& api = on.api;
    const auto layout = [&](const Matrix& matrix, int operation, int64_t rows, int64_t columns) {
      if (operation != cublas::OpN) std::swap(rows, columns);
      cublas::Handle made = nullptr;
      api.layout_create(&made, matrix.type, static_cast<uint64_t>(rows), static_cast<uint64_t>(columns),
                        matrix.leading);
      api.layout_set(made, cublas::LayoutOrder, &matrix.order, sizeof matrix.order);
      api.layout_set(made, cublas::BatchCount, &batch, sizeof(int32_t));
      api.layout_set(made, cublas::BatchStride, &matrix.stride, sizeof matrix.stride);
      return made;
    };
    const std::array layouts{layout(a, trans_a, m, k), layout(b, trans_b, k, n), layout(c, 0, m, n),
                             layout(c, 0, m, n)};
    cublas::Handle description = nullptr;
    api.matmul_create(&description, compute_type, cublas::scale_type_of(a.type));
    api.matmul_set(description, cublas::TransA, &trans_a, sizeof trans_a);
    api.matmul_set(description, cublas::TransB, &trans_b, sizeof trans_b);
    for (const auto& [attribute, value] : attributes) api.matmul_set(description, attribute, &value, sizeof value);
    for (const auto& [attribute, value] : pointers) api.matmul_set(description, attribute, &value, sizeof(void*));
    const stand_in::Number scale = as_scalar(alpha), old_scale = as_scalar(beta);
    const int status = on.call("cublasLtMatmul", handle, description, &scale, a.data, layouts[0], b.data, layouts[1],
                               &old_scale, other_c != nullptr ? other_c : c.data, layouts[2], c.data, layouts[3],
                               lt_algorithm ? &*lt_algorithm : nullptr, workspace, workspace_bytes, stream);
    api.matmul_destroy(description);
    for (cublas::Handle each : layouts) api.layout_destroy(each);
    return status;
  }
};

}  // namespace autotune::test
