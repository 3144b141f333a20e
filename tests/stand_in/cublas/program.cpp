// A program that knows nothing of autotune, and is linked with the stand-in cuBLAS 13. Each argument is a step.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "stand_in/cublas/cublas.hpp"

using namespace autotune::cublas;

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" int cublasCreate_v2(Handle*);
extern "C" int cublasGemmEx(Handle, int, int, int, int, int, const void*, const void*, int, int, const void*, int, int,
                            const void*, void*, int, int, int, int);
// NOLINTEND(readability-identifier-naming)

namespace {

template <class Function>
Function* find(void* library, const char* name, Function* /*like*/) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

/// 512 rows through a linear layer of 2,048 by 1,024.
template <class Gemm>
void multiply(decltype(&cublasCreate_v2) create, Gemm gemm, int type) {
  Handle handle = nullptr;
  create(&handle);
  autotune::stand_in::Number one;
  autotune::stand_in::store_element(&one, scale_type_of(type), 0, 1);
  const autotune::stand_in::Number zero;
  const auto address = [](uintptr_t index) { return std::bit_cast<void*>(index << 41); };
  const int status = gemm(handle, OpT, OpN, 2048, 512, 1024, &one, address(1), type, 1024, address(2), type, 1024,
                          &zero, address(3), type, 2048, compute_type_of(type), GemmDefault);
  if (status != Success) std::printf("status %d\n", status);
}

}  // namespace

int main(int count, char** words) {
  void* twelve = nullptr;
  const auto linked = [](auto... arguments) { return cublasGemmEx(arguments...); };
  for (int i = 1; i < count; ++i) {
    const std::string step = words[i];
    if (step == "bf16") multiply(cublasCreate_v2, linked, R16BF);
    if (step == "f32") multiply(cublasCreate_v2, linked, R32F);
    if (step == "f64") multiply(cublasCreate_v2, linked, R64F);
    if (step == "i8") multiply(cublasCreate_v2, linked, R8I);
    if (step == "dlsym-12") {
      twelve = dlopen("libcublas.so.12", RTLD_NOW | RTLD_LOCAL);
      using Gemm = decltype(&cublasGemmEx);
      multiply(find(twelve, "cublasCreate_v2", cublasCreate_v2), find(twelve, "cublasGemmEx", Gemm()), R16BF);
    }
    // What follows the program is the drop-in's dlsym, unless the real one takes the drop-in for its caller.
    if (step == "next") std::printf("next is first: %d\n", dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym"));
    if (step == "absent") std::printf("absent: %d\n", dlsym(RTLD_DEFAULT, "cublasHgemm") == nullptr);
    if (step.ends_with(".so"))
      reinterpret_cast<int (*)()>(dlsym(dlopen(step.c_str(), RTLD_NOW), "autotune_cublas_redirect_imports"))();
    if (step == "_exit") _exit(0);
  }
  std::printf("cuBLAS 13 ran %d\n", stand_in_state()->products);
  if (twelve != nullptr) std::printf("cuBLAS 12 ran %d\n", find(twelve, "stand_in_state", stand_in_state)()->products);
}
