#include "api/gemm_args.hpp"

#include "api/weight_args.hpp"
#include "cuda/driver.hpp"

namespace autotune {
namespace {

/// A slot holds each part of a wide scalar as a double. The C API takes a value of the inputs' type.
std::array<uint64_t, 2> wide_scalar(ElementType in, uint64_t real, uint64_t imaginary) {
  if (in != ElementType::C64) return {real, imaginary};
  const auto narrow = [](uint64_t bits) { return static_cast<float>(std::bit_cast<double>(bits)); };
  return {std::bit_cast<uint64_t>(std::array{narrow(real), narrow(imaginary)})};
}

}  // namespace

int32_t scaling_code(gemm::Scaling scaling) {
  return static_cast<int32_t>(std::max(scaling, gemm::Scaling::Tensor)) - static_cast<int32_t>(gemm::Scaling::Tensor);
}

GemmArgs::GemmArgs(const gemm::Gemm& problem, Slots slots)
    : alpha_(wide_scalar(problem.input_type(), slots[gemm::Alpha], slots[gemm::AlphaImaginary])),
      beta_(wide_scalar(problem.input_type(), slots[gemm::Beta], slots[gemm::BetaImaginary])) {
  const auto count = [&](gemm::Slot slot) { return static_cast<int64_t>(slots[slot]); };
  const auto scalar = [&](gemm::Slot slot) {
    return static_cast<float>(gemm::scalar_value(problem.input_type(), slots[slot]));
  };
  const auto transposition = [&](bool transposes, uint64_t conjugate) -> int32_t {
    if ((slots[gemm::Conjugates] & conjugate) != 0) return transposes ? AUTOTUNE_OP_C : AUTOTUNE_OP_CONJ;
    return transposes ? AUTOTUNE_OP_T : AUTOTUNE_OP_N;
  };
  args.dtype = static_cast<int32_t>(problem.input_type());
  args.out_dtype = static_cast<int32_t>(problem.c.type);
  args.math = static_cast<int32_t>(problem.math);
  args.activation = static_cast<int32_t>(problem.epilogue.activation);
  args.trans_a = transposition(!problem.a.k_major, gemm::conjugate_a);
  args.trans_b = transposition(problem.b.k_major, gemm::conjugate_b);
  args.pointer_arrays = int64_t{problem.has_pointer_arrays};
  args.m = problem.shape.m;
  args.n = problem.shape.n;
  args.k = problem.shape.k;
  args.batch = problem.grouping == gemm::Grouping::None ? problem.shape.batch : 1;
  args.a = as_pointer(slots[gemm::AddressA]);
  args.b = as_pointer(slots[gemm::AddressB]);
  args.c = as_pointer(slots[gemm::AddressC]);
  args.bias = as_pointer(slots[gemm::AddressBias]);
  args.lda = count(gemm::LeadingA);
  args.ldb = count(gemm::LeadingB);
  args.ldc = count(gemm::LeadingC);
  args.stride_a = count(gemm::StrideA);
  args.stride_b = count(gemm::StrideB);
  args.stride_c = count(gemm::StrideC);
  args.alpha = scalar(gemm::Alpha);
  args.beta = scalar(gemm::Beta);
  if (is_wide(problem.input_type())) args.alpha_pointer = &alpha_, args.beta_pointer = &beta_;
  args.scale_a = static_cast<const float*>(as_pointer(slots[gemm::AddressScaleA]));
  args.scale_b = static_cast<const float*>(as_pointer(slots[gemm::AddressScaleB]));
  if (!problem.is_plain()) {
    args.scaling_a = scaling_code(problem.a.scaling);
    args.scaling_b = scaling_code(problem.b.scaling);
    args.scale_a_stride_m = count(gemm::ScaleAStrideM);
    args.scale_a_stride_k = count(gemm::ScaleAStrideK);
    args.scale_b_stride_n = count(gemm::ScaleBStrideN);
    args.scale_b_stride_k = count(gemm::ScaleBStrideK);
    args.weights = to_weight_format(problem.weights);
  }
  if (problem.epilogue.bias == gemm::Bias::Row) {
    args.order = AUTOTUNE_COL_MAJOR;
    std::swap(args.m, args.n);
    std::swap(args.trans_a, args.trans_b);
    std::swap(args.a, args.b);
    std::swap(args.lda, args.ldb);
    std::swap(args.stride_a, args.stride_b);
    std::swap(args.scale_a, args.scale_b);
    std::swap(args.scaling_a, args.scaling_b);
    std::swap(args.scale_a_stride_m, args.scale_b_stride_n);
    std::swap(args.scale_a_stride_k, args.scale_b_stride_k);
  }
}

autotune_groups to_groups(const gemm::Gemm& problem, Slots slots) {
  autotune_groups groups = AUTOTUNE_GROUPS_INIT;
  groups.along = problem.grouping == gemm::Grouping::K ? AUTOTUNE_ALONG_K : AUTOTUNE_ALONG_M;
  groups.count = problem.shape.batch;
  groups.ends = static_cast<const int32_t*>(as_pointer(slots[gemm::AddressEnds]));
  groups.scale_b_stride = static_cast<int64_t>(slots[gemm::ScaleBStrideGroup]);
  return groups;
}

}  // namespace autotune
