#include "cublas/lt_algorithm.hpp"

#include <memory>

#include "cublas/stored_algorithm.hpp"

namespace autotune::cublas {
namespace {

/// Null if it could not be made, or an attribute could not be set.
class Descriptor {
 public:
  template <class Create, class... Arguments>
  Descriptor(Create create, int (*destroy)(Handle), RealLt::Setter setter, Arguments... arguments)
      : handle_(nullptr, destroy), setter_(setter) {
    if (Handle made = nullptr; create(&made, arguments...) == Success) handle_.reset(made);
  }

  template <class T>
  void set(int attribute, T value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some attributes are pointers
    if (handle_ && setter_(handle_.get(), attribute, &value, sizeof value) != Success) handle_.reset();
  }

  Handle get() const { return handle_.get(); }

 private:
  std::unique_ptr<void, int (*)(Handle)> handle_;
  RealLt::Setter setter_;
};

Descriptor describe_matmul(const RealLt& lt, const autotune_gemm_args& args, int32_t math) {
  const int type = data_types.at(static_cast<size_t>(args.dtype));
  Descriptor matmul(lt.matmul_create, lt.matmul_destroy, lt.matmul_set,
                    math == AUTOTUNE_MATH_TF32 ? Compute32FFastTf32 : compute_type_of(type), scale_type_of(type));
  matmul.set(TransA, args.trans_b);
  matmul.set(TransB, args.trans_a);
  const int32_t epilogue = (args.bias != nullptr ? EpilogueBias : 0) |
                           (args.activation == AUTOTUNE_ACT_RELU ? EpilogueRelu : 0) |
                           (args.activation == AUTOTUNE_ACT_GELU ? EpilogueGelu : 0);
  if (epilogue != 0) matmul.set(Epilogue, epilogue);
  if (args.bias != nullptr) {
    matmul.set(BiasPointer, args.bias);
    if (args.dtype == AUTOTUNE_E4M3) matmul.set(BiasType, data_types.at(static_cast<size_t>(args.out_dtype)));
  }
  if (args.scale_b != nullptr) matmul.set(ScaleAPointer, args.scale_b);
  if (args.scale_a != nullptr) matmul.set(ScaleBPointer, args.scale_a);
  if (args.scaling_b != AUTOTUNE_SCALING_TENSOR) {
    matmul.set(ScaleAMode, scale_modes.at(static_cast<size_t>(args.scaling_b)));
    matmul.set(ScaleBMode, scale_modes.at(static_cast<size_t>(args.scaling_a)));
  }
  return matmul;
}

}  // namespace

bool run_stored_algorithm(const RealLt& lt, const char* text, const Call& call, int32_t math) {
  const std::optional<StoredAlgorithm> stored = StoredAlgorithm::parse(text);
  const Workspace workspace = call.workspace.value_or(Workspace());
  if (!stored || stored->version != lt.version || stored->workspace_bytes > workspace.bytes) return false;

  const autotune_gemm_args& args = call.args;
  const auto layout = [&](int32_t dtype, int64_t lines, int64_t length, int32_t is_transposed, int64_t leading,
                          int64_t stride) {
    if (is_transposed != 0) std::swap(lines, length);
    Descriptor made(lt.layout_create, lt.layout_destroy, lt.layout_set, data_types.at(static_cast<size_t>(dtype)),
                    static_cast<uint64_t>(length), static_cast<uint64_t>(lines), leading);
    if (args.batch > 1) {
      made.set(BatchCount, static_cast<int32_t>(args.batch));
      made.set(BatchStride, stride);
    }
    return made;
  };
  const Descriptor matmul = describe_matmul(lt, args, math);
  const Descriptor a = layout(args.dtype, args.m, args.k, args.trans_a, args.lda, args.stride_a);
  const Descriptor b = layout(args.dtype, args.k, args.n, args.trans_b, args.ldb, args.stride_b);
  const Descriptor c = layout(args.out_dtype, args.m, args.n, 0, args.ldc, args.stride_c);
  const void* alpha = args.alpha_pointer != nullptr ? args.alpha_pointer : &args.alpha;
  const void* beta = args.beta_pointer != nullptr ? args.beta_pointer : &args.beta;
  // A cuBLAS handle is also a cuBLASLt handle.
  return matmul.get() != nullptr && a.get() != nullptr && b.get() != nullptr && c.get() != nullptr &&
         lt.matmul(call.handle, matmul.get(), alpha, args.b, b.get(), args.a, a.get(), beta, args.c, c.get(), args.c,
                   c.get(), &stored->algorithm, workspace.address, workspace.bytes, call.stream) == Success;
}

}  // namespace autotune::cublas
