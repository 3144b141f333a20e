// BLAS's four GEMMs on host arrays, by way of the GPU, for Netlib's test programs to load ahead of the real ones. Under
// `autotune run` they call cuBLAS, and otherwise libautotune.
#include <algorithm>
#include <array>
#include <autotune/autotune.hpp>
#include <cctype>
#include <cstdio>

#include "baseline/cublas_api.hpp"
#include "cublas/call_log.hpp"
#include "cuda/device.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): Fortran's name
extern "C" void xerbla_(const char* routine, const int* argument, size_t routine_length);

namespace autotune {
namespace {

/// An array goes to the device whole, so that the test sees any change to the gaps between its columns.
class Mirror {
 public:
  void* of(const void* host, size_t element_bytes, int leading, int columns) {
    bytes_ = element_bytes * static_cast<size_t>(leading) * static_cast<size_t>(columns);
    if (bytes_ >= capacity_) memory_ = allocate(static_cast<int64_t>(capacity_ = 2 * bytes_ + 1));
    copy(memory_.get(), reinterpret_cast<CUdeviceptr>(host));
    return as_pointer(memory_.get());
  }

  void copy_back(void* host) const {
    copy(reinterpret_cast<CUdeviceptr>(host), memory_.get());
    check(driver().cuStreamSynchronize(nullptr), "finish");
  }

 private:
  void copy(CUdeviceptr to, CUdeviceptr from) const {
    if (bytes_ > 0) check(driver().cuMemcpyAsync(to, from, bytes_, nullptr), "copy");
  }

  DeviceMemory memory_;
  size_t capacity_ = 0;
  size_t bytes_ = 0;
};

struct Adapter {
  Adapter() {
    use_device(device_at(0));
    if (secure_getenv(cublas::CallLog::variable) == nullptr) return;
    api.emplace(cublas::Api{
        SharedLibrary::open_from_toolkit("libcublas.so." + std::to_string(driver_version()->major)).value()});
    api->create(&handle);
  }
  ~Adapter() { std::printf("autotune ran %d products\n", products); }

  Library library;
  std::optional<cublas::Api> api;
  cublas::Handle handle = nullptr;
  std::array<Mirror, 3> mirrors;
  int products = 0;
};

struct Routine {
  char letter;
  int32_t dtype;
  size_t element_bytes;
};

/// -1 if it is none of BLAS's letters.
int operation_of(char letter) {
  const int upper = std::toupper(letter);
  return upper == 'N' ? AUTOTUNE_OP_N : upper == 'T' ? AUTOTUNE_OP_T : upper == 'C' ? AUTOTUNE_OP_C : -1;
}

void run_gemm(const Routine& routine, const char* trans_a, const char* trans_b, const int* m, const int* n,
              const int* k, const void* alpha, const void* a, const int* lda, const void* b, const int* ldb,
              const void* beta, void* c, const int* ldc) {
  autotune_gemm_args args = AUTOTUNE_GEMM_INIT;
  args.dtype = routine.dtype;
  args.order = AUTOTUNE_COL_MAJOR;
  args.trans_a = operation_of(*trans_a), args.trans_b = operation_of(*trans_b);
  args.m = *m, args.n = *n, args.k = *k, args.lda = *lda, args.ldb = *ldb, args.ldc = *ldc;
  args.alpha_pointer = alpha, args.beta_pointer = beta;
  const bool is_a_plain = args.trans_a == AUTOTUNE_OP_N;
  const bool is_b_plain = args.trans_b == AUTOTUNE_OP_N;

  // BLAS reports a bad argument by its place.
  for (const auto& [place, is_bad] : {std::pair{1, args.trans_a < 0},
                                      {2, args.trans_b < 0},
                                      {3, *m < 0},
                                      {4, *n < 0},
                                      {5, *k < 0},
                                      {8, *lda < std::max(1, is_a_plain ? *m : *k)},
                                      {10, *ldb < std::max(1, is_b_plain ? *k : *n)},
                                      {13, *ldc < std::max(1, *m)}}) {
    if (is_bad) return xerbla_((routine.letter + std::string("GEMM ")).c_str(), &place, 6);
  }

  static Adapter adapter;
  args.a = adapter.mirrors[0].of(a, routine.element_bytes, *lda, is_a_plain ? *k : *m);
  args.b = adapter.mirrors[1].of(b, routine.element_bytes, *ldb, is_b_plain ? *n : *k);
  args.c = adapter.mirrors[2].of(c, routine.element_bytes, *ldc, *n);
  if (adapter.api) {
    using Gemm =
        int(void*, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*, int);
    const std::string name = std::string("cublas") + routine.letter + "gemm_v2";
    adapter.api->library.function<Gemm>(name.c_str())(adapter.handle, args.trans_a, args.trans_b, *m, *n, *k, alpha,
                                                      args.a, *lda, args.b, *ldb, beta, args.c, *ldc);
  } else {
    adapter.library.gemm(args);
  }
  adapter.mirrors[2].copy_back(c);
  ++adapter.products;
}

}  // namespace
}  // namespace autotune

#define DEFINE_GEMM(name, ...)                                                                             \
  extern "C" void name(const char* trans_a, const char* trans_b, const int* m, const int* n, const int* k, \
                       const void* alpha, const void* a, const int* lda, const void* b, const int* ldb,    \
                       const void* beta, void* c, const int* ldc) {                                        \
    autotune::run_gemm({__VA_ARGS__}, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);     \
  }

// NOLINTBEGIN(readability-identifier-naming): Fortran's names
DEFINE_GEMM(sgemm_, 'S', AUTOTUNE_F32, 4)
DEFINE_GEMM(dgemm_, 'D', AUTOTUNE_F64, 8)
DEFINE_GEMM(cgemm_, 'C', AUTOTUNE_C64, 8)
DEFINE_GEMM(zgemm_, 'Z', AUTOTUNE_C128, 16)
// NOLINTEND(readability-identifier-naming)
