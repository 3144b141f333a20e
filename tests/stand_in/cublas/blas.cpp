// As in the real library, products go to cublasLtMatmul through the dynamic linker.
#include "stand_in/cublas/cublas.hpp"

using namespace autotune::cublas;
using namespace autotune::stand_in;

namespace {

struct Context {
  void* stream = nullptr;
  int pointer_mode = HostPointers;
  int math_mode = DefaultMath;
  int sm_count_target = 0;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int cublasLtMatmulDescCreate(Handle*, int, int);
int cublasLtMatmulDescDestroy(Handle);
int cublasLtMatmulDescSetAttribute(Handle, int, const void*, size_t);
int cublasLtMatrixLayoutCreate(Handle*, int, int64_t, int64_t, int64_t);
int cublasLtMatrixLayoutDestroy(Handle);
int cublasLtMatrixLayoutSetAttribute(Handle, int, const void*, size_t);
int cublasLtMatmul(Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*, const void*,
                   Handle, void*, Handle, const void*, void*, size_t, void*);

int cublasCreate_v2(Handle* handle) { return *handle = new Context, Success; }
int cublasDestroy_v2(Handle handle) { return delete static_cast<Context*>(handle), Success; }
int cublasSetWorkspace_v2(Handle /*handle*/, void* workspace, size_t /*bytes*/) {
  return std::bit_cast<uintptr_t>(workspace) % 256 == 0 ? Success : invalid_value;
}

#define SETTING(name, Type, member)                                                                                 \
  int cublasSet##name(Handle handle, Type value) { return static_cast<Context*>(handle)->member = value, Success; } \
  int cublasGet##name(Handle handle, Type* value) { return *value = static_cast<Context*>(handle)->member, Success; }
SETTING(Stream_v2, void*, stream)
SETTING(PointerMode_v2, int, pointer_mode)
SETTING(MathMode, int, math_mode)
SETTING(SmCountTarget, int, sm_count_target)
}

namespace {

struct Operand {
  const void* data;
  int type;
  int64_t leading;
  int64_t stride = 0;
};

struct Arithmetic {
  int compute_type;
  int scale_type;
};

Arithmetic arithmetic_of(int type) { return {compute_type_of(type), scale_type_of(type)}; }

int gemm(Handle handle, int trans_a, int trans_b, int64_t m, int64_t n, int64_t k, const void* alpha, Operand a,
         Operand b, const void* beta, Operand c, Arithmetic arithmetic, int64_t batch = 1, int32_t has_pointers = 0) {
  if (handle == nullptr) return NotInitialized;
  const auto layout = [&](const Operand& operand, int operation, int64_t rows, int64_t columns) {
    Handle made = nullptr;
    cublasLtMatrixLayoutCreate(&made, operand.type, operation == OpN ? rows : columns,
                               operation == OpN ? columns : rows, operand.leading);
    cublasLtMatrixLayoutSetAttribute(made, BatchCount, &batch, sizeof(int32_t));
    cublasLtMatrixLayoutSetAttribute(made, BatchStride, &operand.stride, sizeof operand.stride);
    cublasLtMatrixLayoutSetAttribute(made, batch_mode, &has_pointers, sizeof has_pointers);
    return made;
  };
  const std::array layouts{layout(a, trans_a, m, k), layout(b, trans_b, k, n), layout(c, OpN, m, n)};
  Handle matmul = nullptr;
  cublasLtMatmulDescCreate(&matmul, arithmetic.compute_type, arithmetic.scale_type);
  cublasLtMatmulDescSetAttribute(matmul, TransA, &trans_a, sizeof trans_a);
  cublasLtMatmulDescSetAttribute(matmul, TransB, &trans_b, sizeof trans_b);
  const int status = cublasLtMatmul(handle, matmul, alpha, a.data, layouts[0], b.data, layouts[1], beta, c.data,
                                    layouts[2], const_cast<void*>(c.data), layouts[2], nullptr, nullptr, 0, nullptr);
  cublasLtMatmulDescDestroy(matmul);
  for (Handle each : layouts) cublasLtMatrixLayoutDestroy(each);
  return status;
}

}  // namespace

// clang-format off
#define FIRST(Int) Handle handle, int trans_a, int trans_b, Int m, Int n, Int k, const void* alpha
#define TYPED(Int) FIRST(Int), const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c, Int ldc
#define MIXED(Int) \
  FIRST(Int), const void* a, int a_type, Int lda, const void* b, int b_type, Int ldb, const void* beta, void* c, \
  int c_type, Int ldc
#define GEMM(...) gemm(handle, trans_a, trans_b, m, n, k, alpha, __VA_ARGS__)
#define GEMM_EX(...) GEMM({a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, __VA_ARGS__)

#define TYPED_GEMMS(letter, type, suffix, Int) \
  int cublas##letter##gemm_v2##suffix(TYPED(Int)) { \
    return GEMM({a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, arithmetic_of(type)); \
  } \
  int cublas##letter##gemmBatched##suffix(TYPED(Int), Int batch) { \
    return GEMM({a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, arithmetic_of(type), batch, 1); \
  } \
  int cublas##letter##gemmStridedBatched##suffix(FIRST(Int), const void* a, Int lda, int64_t stride_a, const void* b, \
      Int ldb, int64_t stride_b, const void* beta, void* c, Int ldc, int64_t stride_c, Int batch) { \
    return GEMM({a, type, lda, stride_a}, {b, type, ldb, stride_b}, beta, {c, type, ldc, stride_c}, \
                arithmetic_of(type), batch); \
  }

#define GEMMS(suffix, Int) \
  TYPED_GEMMS(S, R32F, suffix, Int) \
  TYPED_GEMMS(D, R64F, suffix, Int) \
  TYPED_GEMMS(C, C32F, suffix, Int) \
  TYPED_GEMMS(Z, C64F, suffix, Int) \
  int cublasSgemmEx##suffix(MIXED(Int)) { return GEMM_EX(arithmetic_of(R32F)); } \
  int cublasCgemmEx##suffix(MIXED(Int)) { return GEMM_EX(arithmetic_of(C32F)); } \
  int cublasGemmEx##suffix(MIXED(Int), int compute_type, int) { \
    return GEMM_EX({compute_type, scale_type_of(a_type)}); \
  } \
  int cublasGemmBatchedEx##suffix(MIXED(Int), Int batch, int compute_type, int) { \
    return GEMM_EX({compute_type, scale_type_of(a_type)}, batch, 1); \
  } \
  int cublasGemmStridedBatchedEx##suffix(FIRST(Int), const void* a, int a_type, Int lda, int64_t stride_a, \
      const void* b, int b_type, Int ldb, int64_t stride_b, const void* beta, void* c, int c_type, Int ldc, \
      int64_t stride_c, Int batch, int compute_type, int) { \
    return GEMM({a, a_type, lda, stride_a}, {b, b_type, ldb, stride_b}, beta, {c, c_type, ldc, stride_c}, \
                {compute_type, scale_type_of(a_type)}, batch); \
  }
// clang-format on

extern "C" {
GEMMS(, int)
GEMMS(_64, int64_t)
}
// NOLINTEND(readability-identifier-naming)
