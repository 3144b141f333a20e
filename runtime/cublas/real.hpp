// The cuBLAS that the program itself loaded. The drop-in never loads one.
#pragma once

#include <string_view>

#include "cublas/lt_functions.hpp"

namespace autotune::cublas {

/// The symbol version that a caller was linked against. One process may hold both cuBLAS 12 and 13.
enum class Abi : uint8_t { V12, V13 };

/// Null if no loaded cuBLAS of that version has it.
void* find_real(Abi abi, const char* name);

bool is_cublas_library(std::string_view path);

/// The dlsym that the drop-in's own hides.
void* next_dlsym(void* handle, const char* name);

inline Imports imports_from(Abi abi) { return {std::bind_front(find_real, abi)}; }

struct RealBlas : Imports {
  explicit RealBlas(Abi abi) : Imports(imports_from(abi)) {}

  Function<Handle, autotune_stream*> get_stream = import("cublasGetStream_v2");
  Function<Handle, int*> get_pointer_mode = import("cublasGetPointerMode_v2");
  Function<Handle, int*> get_math_mode = import("cublasGetMathMode");
  Function<Handle, int*> get_sm_count_target = import("cublasGetSmCountTarget");
};

struct RealLt : LtFunctions {
  explicit RealLt(Abi abi) : LtFunctions{imports_from(abi)} {}

  size_t version = is_whole ? lt_version() : 0;
};

/// One `Value` for each ABI, made from it at its first use.
template <class Value>
const Value& for_abi(Abi abi) {
  const auto made = []<Abi its_abi>() -> const Value& {
    static const Value value(its_abi);
    return value;
  };
  return abi == Abi::V13 ? made.template operator()<Abi::V13>() : made.template operator()<Abi::V12>();
}

}  // namespace autotune::cublas
