#include "cublas/call.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "api/scalar.hpp"

namespace autotune::cublas {
namespace {

std::string_view text_of(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

/// Whether an environment variable lets cuBLAS run f32 on the tensor cores, and so faster than when it was timed.
bool environment_changes_f32() {
  static const bool changes =
      (!text_of("NVIDIA_TF32_OVERRIDE").empty() && allows_tf32()) || text_of("CUBLAS_EMULATE_SINGLE_PRECISION") == "1";
  return changes;
}

bool environment_changes_f64() {
  static const bool changes = text_of("CUBLAS_EMULATE_DOUBLE_PRECISION") == "1";
  return changes;
}

int32_t dtype_of(int type) {
  const auto* found = type != no_type ? std::ranges::find(data_types, type) : data_types.end();
  return found != data_types.end() ? static_cast<int32_t>(found - data_types.begin()) : AUTOTUNE_DTYPE_AUTO;
}

bool has_known_types(const Product& product) {
  const int input = product.a.type;
  const bool may_give_f32 = scale_type_of(input) == R32F;
  return dtype_of(input) != AUTOTUNE_DTYPE_AUTO && product.b.type == input &&
         ((may_give_f32 && product.c.type == R32F) || product.c.type == (input == R8FE4M3 ? R16BF : input));
}

bool has_known_math(const Product& product) {
  const int input = product.a.type;
  if (is_double(input)) return product.compute_type == Compute64F && !environment_changes_f64();
  if (!is_single(input)) return product.compute_type == Compute32F;
  if (environment_changes_f32()) return false;
  if (product.compute_type != Compute32FFastTf32) return product.compute_type == Compute32F;
  // Other products are timed only beside cuBLAS's exact kernels, which its TF32 kernels outrun.
  return (input == R32F && !product.has_pointer_arrays) || !allows_tf32();
}

/// By cuBLAS's rules, where the C API's are looser: it gives meanings to a leading dimension of 0 and a stride of -1.
bool is_valid(const Product& product) {
  const auto holds = [&](const Matrix& matrix, int64_t rows) {
    return matrix.leading >= std::max<int64_t>(rows, 1) && matrix.stride >= 0;
  };
  return product.alpha != nullptr && product.beta != nullptr &&
         std::min({product.m, product.n, product.k, product.batch}) >= 0 &&
         holds(product.a, transposes(product.trans_a) ? product.k : product.m) &&
         holds(product.b, transposes(product.trans_b) ? product.n : product.k) && holds(product.c, product.m);
}

/// The C API numbers operations as cuBLAS does.
int32_t operation_on(const Matrix& matrix, int operation) {
  return is_complex(matrix.type) ? operation : int32_t{transposes(operation)};
}

void read_scalars(const Product& product, autotune_gemm_args& args) {
  const int type = scale_type_of(product.a.type);
  if (type == R32F) {
    std::memcpy(&args.alpha, product.alpha, sizeof args.alpha);
    std::memcpy(&args.beta, product.beta, sizeof args.beta);
    return;
  }
  const auto read = is_double(type) ? Scalar::read<double> : Scalar::read<float>;
  args.alpha_pointer = product.alpha, args.alpha = read(product.alpha, is_complex(type)).is_zero() ? 0 : 1;
  args.beta_pointer = product.beta, args.beta = read(product.beta, is_complex(type)).is_zero() ? 0 : 1;
}

/// An address as far from a 16-byte boundary as this one, in a page of its own.
void* aligned_like(const void* address, uintptr_t page) {
  const uintptr_t offset = std::bit_cast<uintptr_t>(address) % 16;
  return address != nullptr ? std::bit_cast<void*>(page * 4096 + (offset & -offset)) : nullptr;
}

}  // namespace

bool allows_tf32() {
  static const bool allows = text_of("NVIDIA_TF32_OVERRIDE") != "0";
  return allows;
}

Call::Call(const Product& product, std::optional<Fate> its_obstacle)
    : input_type(product.a.type), obstacle(its_obstacle) {
  args.dtype = dtype_of(product.a.type);
  args.out_dtype = dtype_of(product.c.type);
  args.math = product.compute_type == Compute32FFastTf32 && allows_tf32() ? AUTOTUNE_MATH_TF32 : AUTOTUNE_MATH_FMA;
  args.trans_a = operation_on(product.b, product.trans_b);
  args.trans_b = operation_on(product.a, product.trans_a);
  args.pointer_arrays = int64_t{product.has_pointer_arrays};
  args.m = product.n, args.n = product.m, args.k = product.k, args.batch = product.batch;
  args.a = product.b.data, args.lda = product.b.leading, args.stride_a = product.b.stride;
  args.b = product.a.data, args.ldb = product.a.leading, args.stride_b = product.a.stride;
  args.c = const_cast<void*>(product.c.data), args.ldc = product.c.leading, args.stride_c = product.c.stride;

  if (!has_known_types(product)) obstacle = Fate::OtherTypes;
  if (!obstacle && !has_known_math(product)) obstacle = Fate::OtherMath;
  if (!obstacle && !is_valid(product)) obstacle = Fate::EmptyOrInvalid;
  if (!obstacle) read_scalars(product, args);
}

autotune_gemm_args Call::kind() const {
  autotune_gemm_args plain = args;
  plain.alpha = args.alpha != 0 ? 1 : 0;
  plain.beta = args.beta != 0 ? 1 : 0;
  plain.a = aligned_like(args.a, 1), plain.b = aligned_like(args.b, 2), plain.c = aligned_like(args.c, 3),
  plain.bias = aligned_like(args.bias, 4);
  plain.alpha_pointer = plain.beta_pointer = nullptr;
  plain.scale_a = plain.scale_b = nullptr;
  plain.workspace = nullptr, plain.workspace_bytes = 0;
  return plain;
}

}  // namespace autotune::cublas
