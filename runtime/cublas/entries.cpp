// The cuBLAS functions that the drop-in defines. Each is defined once for each symbol version, so that it knows which
// cuBLAS its caller was linked against. None is a default version: dlsym(RTLD_DEFAULT) must not find a cuBLAS that the
// program has not loaded.
#include "cublas/entries.hpp"

#include <atomic>
#include <cstring>
#include <utility>

#include "cublas/gemm_call.hpp"
#include "cublas/lt_call.hpp"

namespace autotune::cublas {
namespace {

/// A real function, which is looked up until it is found.
class Original {
 public:
  constexpr Original(Abi abi, const char* name) : abi_(abi), name_(name) {}

  void* address() {
    if (address_.load(std::memory_order_acquire) == nullptr) address_ = find_real(abi_, name_);
    return address_.load(std::memory_order_acquire);
  }

  template <class... Arguments>
  int operator()(Arguments... arguments) {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(address());
    return function != nullptr ? function(arguments...) : NotInitialized;
  }

 private:
  Abi abi_;
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

thread_local bool is_in_cublas = false;

/// libcublas calls cublasLtMatmul through the dynamic linker, so a forwarded call may come back.
template <class Offer, class Forward>
int intercept(Offer offer, Forward forward) {
  if (std::exchange(is_in_cublas, true)) return forward();
  const std::optional<int> served = offer();
  const int status = served ? *served : forward();
  is_in_cublas = false;
  return status;
}

constexpr int typed_compute_type(int type) { return type == R16F ? Compute16F : compute_type_of(type); }

/// cublasSgemmEx takes real scalars and cublasCgemmEx complex ones, so each refuses the other's matrices.
constexpr int mixed_compute_type(int scalar_type, int matrix_type) {
  return scalar_type == scale_type_of(matrix_type) ? Compute32F : no_type;
}

int then_note_workspace(int status, Handle handle, std::optional<Workspace> workspace) {
  if (status == Success) note_workspace(handle, workspace);
  return status;
}

}  // namespace

// Each family of functions has its parameters, the same as arguments, and its body. `Int` is the type of a size.
// clang-format off
#define OFFER(algorithm, ...) \
  intercept([&] { return offer_gemm(abi, handle, {trans_a, trans_b, m, n, k, alpha, __VA_ARGS__}, algorithm); }, forward)
#define FIRST_PARAMETERS(Int) Handle handle, int trans_a, int trans_b, Int m, Int n, Int k, const void* alpha
#define FIRST_ARGUMENTS handle, trans_a, trans_b, m, n, k, alpha

#define TYPED_PARAMETERS(Int) \
  FIRST_PARAMETERS(Int), const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c, Int ldc
#define TYPED_ARGUMENTS FIRST_ARGUMENTS, a, lda, b, ldb, beta, c, ldc
#define TYPED_BODY(type) \
  OFFER(std::nullopt, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, typed_compute_type(type))

#define STRIDED_PARAMETERS(Int) \
  FIRST_PARAMETERS(Int), const void* a, Int lda, int64_t stride_a, const void* b, Int ldb, int64_t stride_b, \
  const void* beta, void* c, Int ldc, int64_t stride_c, Int batch
#define STRIDED_ARGUMENTS FIRST_ARGUMENTS, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch
#define STRIDED_BODY(type) \
  OFFER(std::nullopt, {a, type, lda, stride_a}, {b, type, ldb, stride_b}, beta, {c, type, ldc, stride_c}, \
        typed_compute_type(type), batch)

#define POINTERS_PARAMETERS(Int) TYPED_PARAMETERS(Int), Int batch
#define POINTERS_ARGUMENTS TYPED_ARGUMENTS, batch
#define POINTERS_BODY(type) \
  OFFER(std::nullopt, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, typed_compute_type(type), batch, true)

#define MIXED_PARAMETERS(Int) \
  FIRST_PARAMETERS(Int), const void* a, int a_type, Int lda, const void* b, int b_type, Int ldb, const void* beta, \
  void* c, int c_type, Int ldc
#define MIXED_ARGUMENTS FIRST_ARGUMENTS, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc
#define MIXED_BODY(type) \
  OFFER(GemmDefault, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, mixed_compute_type(type, a_type))

#define EX_PARAMETERS(Int) MIXED_PARAMETERS(Int), int compute_type, int algorithm
#define EX_ARGUMENTS MIXED_ARGUMENTS, compute_type, algorithm
#define EX_BODY(type) OFFER(algorithm, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute_type)

#define POINTERS_EX_PARAMETERS(Int) MIXED_PARAMETERS(Int), Int batch, int compute_type, int algorithm
#define POINTERS_EX_ARGUMENTS MIXED_ARGUMENTS, batch, compute_type, algorithm
#define POINTERS_EX_BODY(type) \
  OFFER(algorithm, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute_type, batch, true)

#define STRIDED_EX_PARAMETERS(Int) \
  FIRST_PARAMETERS(Int), const void* a, int a_type, Int lda, int64_t stride_a, const void* b, int b_type, Int ldb, \
  int64_t stride_b, const void* beta, void* c, int c_type, Int ldc, int64_t stride_c, Int batch, int compute_type, \
  int algorithm
#define STRIDED_EX_ARGUMENTS \
  FIRST_ARGUMENTS, a, a_type, lda, stride_a, b, b_type, ldb, stride_b, beta, c, c_type, ldc, stride_c, batch, \
  compute_type, algorithm
#define STRIDED_EX_BODY(type) \
  OFFER(algorithm, {a, a_type, lda, stride_a}, {b, b_type, ldb, stride_b}, beta, {c, c_type, ldc, stride_c}, \
        compute_type, batch)

#define MATMUL_PARAMETERS(Int) \
  Handle handle, Handle matmul, const void* alpha, const void* a, Handle a_layout, const void* b, Handle b_layout, \
  const void* beta, const void* c, Handle c_layout, void* d, Handle d_layout, const Algorithm* algorithm, \
  void* workspace, size_t workspace_bytes, autotune_stream stream
#define MATMUL_ARGUMENTS \
  handle, matmul, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, algorithm, workspace, \
  workspace_bytes, stream
#define MATMUL_BODY(type) intercept([&] { return offer_matmul(abi, {MATMUL_ARGUMENTS}); }, forward)

#define SET_WORKSPACE_PARAMETERS(Int) Handle handle, void* workspace, size_t bytes
#define SET_WORKSPACE_ARGUMENTS handle, workspace, bytes
#define SET_WORKSPACE_BODY(type) then_note_workspace(forward(), handle, Workspace{workspace, bytes})

// Setting the stream always resets the workspace.
#define SET_STREAM_PARAMETERS(Int) Handle handle, autotune_stream stream
#define SET_STREAM_ARGUMENTS handle, stream
#define SET_STREAM_BODY(type) then_note_workspace(forward(), handle, std::nullopt)

#define DESTROY_PARAMETERS(Int) Handle handle
#define DESTROY_ARGUMENTS handle
#define DESTROY_BODY(type) (forget_handle(handle), forward())

#define BOTH_WIDTHS(X, name, FAMILY, type) \
  X(name, "libcublas", FAMILY, int, type) X(name##_64, "libcublas", FAMILY, int64_t, type)

#define EACH_FORM(X, letter, version, type) \
  BOTH_WIDTHS(X, cublas##letter##gemm##version, TYPED, type) \
  BOTH_WIDTHS(X, cublas##letter##gemmStridedBatched, STRIDED, type) \
  BOTH_WIDTHS(X, cublas##letter##gemmBatched, POINTERS, type)

// The H forms sum in f16, so they are never served. They are here so that `autotune run` can list their calls.
#define EACH_FUNCTION(X) \
  EACH_FORM(X, S, _v2, R32F) \
  EACH_FORM(X, D, _v2, R64F) \
  EACH_FORM(X, C, _v2, C32F) \
  EACH_FORM(X, Z, _v2, C64F) \
  EACH_FORM(X, H, , R16F) \
  BOTH_WIDTHS(X, cublasSgemmEx, MIXED, R32F) \
  BOTH_WIDTHS(X, cublasCgemmEx, MIXED, C32F) \
  BOTH_WIDTHS(X, cublasGemmEx, EX, ) \
  BOTH_WIDTHS(X, cublasGemmStridedBatchedEx, STRIDED_EX, ) \
  BOTH_WIDTHS(X, cublasGemmBatchedEx, POINTERS_EX, ) \
  X(cublasLtMatmul, "libcublasLt", MATMUL, , ) \
  X(cublasSetWorkspace_v2, "libcublas", SET_WORKSPACE, , ) \
  X(cublasSetStream_v2, "libcublas", SET_STREAM, , ) \
  X(cublasDestroy_v2, "libcublas", DESTROY, , )

#define DEFINE_VERSION(name, version, its_abi, FAMILY, Int, type) \
  constinit Original real_##name##_##its_abi(Abi::its_abi, #name); \
  extern "C" [[gnu::visibility("default")]] int entry_##name##_##its_abi(FAMILY##_PARAMETERS(Int)) { \
    [[maybe_unused]] constexpr Abi abi = Abi::its_abi; \
    const auto forward = [&] { return real_##name##_##its_abi(FAMILY##_ARGUMENTS); }; \
    return FAMILY##_BODY(type); \
  } \
  asm(".symver entry_" #name "_" #its_abi ", " #name "@" version);
#define DEFINE(name, library, FAMILY, Int, type) \
  DEFINE_VERSION(name, library ".so.13", V13, FAMILY, Int, type) \
  DEFINE_VERSION(name, library ".so.12", V12, FAMILY, Int, type)

#define MATCH_VERSION(name, its_abi) \
  if (real_##name##_##its_abi.address() == address) return reinterpret_cast<void*>(&entry_##name##_##its_abi);
#define MATCH(its_name, ...) \
  if (std::strcmp(name, #its_name) == 0) { \
    MATCH_VERSION(its_name, V13) MATCH_VERSION(its_name, V12) \
  }
// clang-format on

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
EACH_FUNCTION(DEFINE)
// NOLINTEND(readability-identifier-naming)

void* replacement_for(const char* name, const void* address) {
  EACH_FUNCTION(MATCH)
  return nullptr;
}

}  // namespace autotune::cublas
