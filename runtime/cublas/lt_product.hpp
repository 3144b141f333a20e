// Describes a product to cuBLASLt. The tuner finds an algorithm and the drop-in runs it through this one description.
#pragma once

#include <memory>

#include "cublas/lt_functions.hpp"

namespace autotune::cublas {

using OwnedHandle = std::unique_ptr<void, int (*)(Handle)>;

constexpr int data_type_of(int32_t dtype) { return data_types.at(static_cast<size_t>(dtype)); }

constexpr int compute_type_of(const autotune_gemm_args& args) {
  return args.math == AUTOTUNE_MATH_TF32 ? Compute32FFastTf32 : compute_type_of(data_type_of(args.dtype));
}

constexpr const void* alpha_of(const autotune_gemm_args& args) {
  return args.alpha_pointer != nullptr ? args.alpha_pointer : &args.alpha;
}

constexpr const void* beta_of(const autotune_gemm_args& args) {
  return args.beta_pointer != nullptr ? args.beta_pointer : &args.beta;
}

/// The descriptors of a row-major product. cuBLASLt is column-major, so it computes the transpose of C: its first
/// operand is B, and its second is A.
class LtProduct {
 public:
  /// The arguments must give their output type, leading dimensions and strides, and must outlive this object.
  LtProduct(const LtFunctions& lt, const autotune_gemm_args& args) : lt_(lt), args_(args) {}

  int heuristics(Handle handle, Handle preference, int most, Heuristic* found, int* count) const {
    if (status_ != Success) return status_;
    return lt_.heuristics(handle, matmul_.get(), b_.get(), a_.get(), c_.get(), c_.get(), preference, most, found,
                          count);
  }

  int run(Handle handle, const Algorithm& algorithm, void* workspace, size_t workspace_bytes,
          autotune_stream stream) const {
    if (status_ != Success) return status_;
    return lt_.matmul(handle, matmul_.get(), alpha_of(args_), args_.b, b_.get(), args_.a, a_.get(), beta_of(args_),
                      args_.c, c_.get(), args_.c, c_.get(), &algorithm, workspace, workspace_bytes, stream);
  }

 private:
  template <class Create, class... Arguments>
  OwnedHandle create(Create function, int (*destroy)(Handle), Arguments... arguments) {
    Handle made = nullptr;
    if (status_ == Success) status_ = function(&made, arguments...);
    return {made, destroy};
  }

  template <class T>
  void set(LtFunctions::Setter setter, const OwnedHandle& descriptor, int attribute, T value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some attributes are pointers
    if (status_ == Success) status_ = setter(descriptor.get(), attribute, &value, sizeof value);
  }

  OwnedHandle describe_matmul() {
    OwnedHandle made =
        create(lt_.matmul_create, lt_.matmul_destroy, compute_type_of(args_), scale_type_of(data_type_of(args_.dtype)));
    const auto put = [&](int attribute, auto value) { set(lt_.matmul_set, made, attribute, value); };
    put(TransA, args_.trans_b);
    put(TransB, args_.trans_a);
    const int32_t epilogue = (args_.bias != nullptr ? EpilogueBias : 0) |
                             (args_.activation == AUTOTUNE_ACT_RELU ? EpilogueRelu : 0) |
                             (args_.activation == AUTOTUNE_ACT_GELU ? EpilogueGelu : 0);
    if (epilogue != 0) put(Epilogue, epilogue);
    if (args_.bias != nullptr) put(BiasPointer, args_.bias);
    if (args_.bias != nullptr && args_.dtype == AUTOTUNE_E4M3) put(BiasType, data_type_of(args_.out_dtype));
    if (args_.scale_b != nullptr) put(ScaleAPointer, args_.scale_b);
    if (args_.scale_a != nullptr) put(ScaleBPointer, args_.scale_a);
    if (args_.scaling_a != AUTOTUNE_SCALING_TENSOR || args_.scaling_b != AUTOTUNE_SCALING_TENSOR) {
      put(ScaleAMode, scale_modes.at(static_cast<size_t>(args_.scaling_b)));
      put(ScaleBMode, scale_modes.at(static_cast<size_t>(args_.scaling_a)));
    }
    return made;
  }

  OwnedHandle describe_matrix(int32_t dtype, int64_t rows, int64_t columns, int32_t operation, int64_t leading,
                              int64_t stride) {
    if (transposes(operation)) std::swap(rows, columns);
    OwnedHandle made = create(lt_.layout_create, lt_.layout_destroy, data_type_of(dtype),
                              static_cast<uint64_t>(columns), static_cast<uint64_t>(rows), leading);
    if (args_.batch > 1) {
      set(lt_.layout_set, made, BatchCount, static_cast<int32_t>(args_.batch));
      set(lt_.layout_set, made, BatchStride, stride);
    }
    return made;
  }

  const LtFunctions& lt_;
  const autotune_gemm_args& args_;
  int status_ = Success;  // The first failure in building the descriptors.
  OwnedHandle matmul_ = describe_matmul();
  OwnedHandle a_ = describe_matrix(args_.dtype, args_.m, args_.k, args_.trans_a, args_.lda, args_.stride_a);
  OwnedHandle b_ = describe_matrix(args_.dtype, args_.k, args_.n, args_.trans_b, args_.ldb, args_.stride_b);
  OwnedHandle c_ = describe_matrix(args_.out_dtype, args_.m, args_.n, OpN, args_.ldc, args_.stride_c);
};

}  // namespace autotune::cublas
