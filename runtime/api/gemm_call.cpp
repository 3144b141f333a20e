#include "api/gemm_call.hpp"

#include <algorithm>
#include <tuple>

#include "api/checks.hpp"
#include "api/scalar.hpp"
#include "api/weight_args.hpp"

namespace autotune {
namespace {

using checks::aligned_address;
using checks::read_enum;
using checks::require;
using gemm::Storage;

struct MatrixArgs {
  const char* name;
  const void* data;
  int64_t leading;
  int64_t stride;
};

struct Matrix {
  uint64_t address;
  int64_t leading;
  int64_t stride;
  gemm::Alignment alignment;
};

Matrix read_matrix(const MatrixArgs& args, Storage storage) {
  const int64_t batch = storage.matrices;
  const int64_t size = size_of(storage.type);
  require(args.leading == 0 || args.leading >= storage.length,
          "ld{} is {}; it must be at least {}, or 0 for contiguous rows", args.name, args.leading, storage.length);
  require(args.stride >= AUTOTUNE_STRIDE_PACKED, "stride_{} is {}; it must be 0 or more, or AUTOTUNE_STRIDE_PACKED",
          args.name, args.stride);
  const int64_t leading = args.leading == 0 ? storage.length : args.leading;
  const bool is_contiguous = args.stride == AUTOTUNE_STRIDE_PACKED || batch <= 1;

  const auto real = [](int64_t value) { return static_cast<double>(value); };  // Cannot overflow.
  const double one = real(storage.lines) * real(leading);
  const double span = one + real(std::max<int64_t>(batch - 1, 0)) * (is_contiguous ? one : real(args.stride));
  require(std::max(span, real(leading)) * real(size) < real(gemm::most_operand_bytes),
          "{0} would span 1 TiB or more; check m, n, k, batch, ld{0} and stride_{0}", args.name);

  const int64_t stride = is_contiguous ? storage.lines * leading : args.stride;
  const uint64_t address = aligned_address(args.name, args.data, size);
  return {address, leading, stride, gemm::alignment_of(address | static_cast<uint64_t>((leading | stride) * size))};
}

/// The host cannot read the pointers, so the matrices are taken to have the least alignment.
[[gnu::noinline]] Matrix read_pointer_array(const MatrixArgs& args, Storage storage) {
  const int64_t leading = read_matrix({args.name, nullptr, args.leading, 0}, storage).leading;
  return {aligned_address(args.name, args.data, sizeof(void*)), leading, 0, gemm::alignment_of(storage.type)};
}

/// The batches of C may follow one another, or lie side by side within its lines.
void require_separate_outputs(const Matrix& c, Storage storage) {
  const int64_t batch = storage.matrices;
  const bool follow = c.stride >= (storage.lines - 1) * c.leading + storage.length;
  const bool side_by_side = c.stride >= storage.length && (batch - 1) * c.stride + storage.length <= c.leading;
  require(batch == 1 || follow || side_by_side, "stride_c is {}, which makes the batches of C overlap", c.stride);
}

[[gnu::noinline]] Scalar read_scalar_at(const void* pointer, ElementType in) {
  return real_type_of(in) == ElementType::F64 ? Scalar::read<double>(pointer, is_complex(in))
                                              : Scalar::read<float>(pointer, is_complex(in));
}

Scalar read_scalar(float value, const void* pointer, ElementType in) {
  return pointer == nullptr ? Scalar{value} : read_scalar_at(pointer, in);
}

void put(GemmCall& call, gemm::Slot real, gemm::Slot imaginary, Scalar scalar) {
  call.slots[real] = gemm::scalar_bits(call.problem.input_type(), scalar.real);
  call.slots[imaginary] = std::bit_cast<uint64_t>(scalar.imaginary);
}

struct Transposition {
  bool transposes;
  bool conjugates;
};

Transposition read_transposition(const char* field, int32_t value) {
  const auto code = read_enum<int32_t>(field, value, AUTOTUNE_OP_CONJ);
  return {code == AUTOTUNE_OP_T || code == AUTOTUNE_OP_C, code >= AUTOTUNE_OP_C};
}

/// The rules of `gemm::why_not_a_product` for wide types and pointer arrays, in the caller's terms.
[[gnu::noinline]] void read_wide_form(const autotune_gemm_args& args, bool is_plain, gemm::Gemm& problem) {
  const ElementType in = problem.input_type();
  require(args.pointer_arrays == 0 || args.pointer_arrays == 1, "pointer_arrays is {}; it must be 0 or 1",
          args.pointer_arrays);
  problem.has_pointer_arrays = args.pointer_arrays == 1;
  require(!is_wide(in) || is_plain, "dtype is {}, which takes no scales, quantized weights, gated activation or groups",
          name_of(in));
  require(is_plain && in != ElementType::E4M3,
          "pointer_arrays must be 0 with e4m3 inputs, quantized weights, a gated activation or groups");
  require(!is_wide(in) || problem.c.type == in, "out_dtype is {0}; {1} inputs give {1}", args.out_dtype, name_of(in));
  require(!is_complex(in) || args.activation == AUTOTUNE_ACT_NONE,
          "activation must be AUTOTUNE_ACT_NONE with {} inputs", name_of(in));
  if (is_wide(in) && args.math == AUTOTUNE_MATH_SPLIT) problem.math = gemm::Math::Split;
  if (!problem.has_pointer_arrays) return;
  problem.align_as_contiguous();
  require(problem.stored_c().bytes() < static_cast<double>(gemm::most_operand_bytes),
          "the matrices of c would take 1 TiB or more; check m, n and batch");
}

void read_types(const autotune_gemm_args& args, gemm::Gemm& problem) {
  require((args.dtype >= 0 && args.dtype <= AUTOTUNE_F64) || args.dtype == AUTOTUNE_C64 || args.dtype == AUTOTUNE_C128,
          "dtype is {}; it must be AUTOTUNE_F32, F16, BF16, E4M3, F64, C64 or C128", args.dtype);
  problem.set_input_type(static_cast<ElementType>(args.dtype));
  const ElementType usual = gemm::default_output(problem.input_type());
  require(args.out_dtype == AUTOTUNE_DTYPE_AUTO || args.out_dtype == AUTOTUNE_F32 ||
              args.out_dtype == static_cast<int32_t>(usual),
          "out_dtype is {}; {} inputs give {}{}", args.out_dtype, name_of(problem.input_type()), name_of(usual),
          is_wide(usual) || usual == ElementType::F32 ? "" : " or f32");
  problem.c.type = args.out_dtype == AUTOTUNE_F32 ? ElementType::F32 : usual;
  const auto math = read_enum<gemm::Math>("math", args.math, AUTOTUNE_MATH_TF32);
  problem.math = problem.input_type() == ElementType::F32 ? math : gemm::Math::Fma;
  problem.epilogue.activation = read_enum<gemm::Activation>("activation", args.activation, AUTOTUNE_ACT_GEGLU);
  require(problem.a.scaling != gemm::Scaling::None || (args.scale_a == nullptr && args.scale_b == nullptr),
          "scale_a and scale_b are for e4m3 inputs only");
  require(args.reserved == 0, "reserved must be 0");
}

/// Reads what makes a product not plain. These are the rules of `gemm::why_not_a_product`, in the caller's terms.
[[gnu::noinline]] void read_form(const autotune_gemm_args& args, const autotune_groups* groups, gemm::Gemm& problem) {
  const ElementType in = problem.input_type();
  for (const auto& [field, code, operand] :
       {std::tuple{"scaling_a", args.scaling_a, &problem.a}, {"scaling_b", args.scaling_b, &problem.b}}) {
    if (read_enum<int32_t>(field, code, AUTOTUNE_SCALING_128X128) == AUTOTUNE_SCALING_TENSOR) continue;
    require(in == ElementType::E4M3, "{} is for e4m3 inputs only, and dtype is {}", field, name_of(in));
    operand->scaling = static_cast<gemm::Scaling>(static_cast<int32_t>(gemm::Scaling::Tensor) + code);
  }
  problem.weights = read_weight_format(args.weights);
  const bool is_quantized = problem.weights.is_quantized();
  const bool is_gated = problem.epilogue.is_gated();
  require(!is_quantized || size_of(in) == 2, "dtype is {}; quantized weights need f16 or bf16", name_of(in));
  require(in != ElementType::F32, "dtype is f32; grouped and gated products need f16, bf16 or e4m3");
  require(!is_gated || args.n % 2 == 0, "n is {}; a gated activation needs an even n", args.n);
  const double beta = read_scalar(args.beta, args.beta_pointer, in).real;
  require(!is_gated || beta == 0, "beta is {:g}; a gated activation needs 0", beta);
  require(args.order != AUTOTUNE_COL_MAJOR || !(is_quantized || is_gated || groups != nullptr),
          "order must be AUTOTUNE_ROW_MAJOR with quantized weights, a gated activation or groups");
  require(args.batch == 1 || (args.batch == 0 && groups == nullptr),
          "batch is {}; it must be 1 with row or block scales, quantized weights, a gated activation or groups",
          args.batch);
  if (groups == nullptr) return;

  require(groups->along == AUTOTUNE_ALONG_M || groups->along == AUTOTUNE_ALONG_K,
          "along is {}; it must be AUTOTUNE_ALONG_M or AUTOTUNE_ALONG_K", groups->along);
  require(groups->count >= 1, "count is {}; it must be positive", groups->count);
  for (const auto& [field, size] : {std::pair{"m", args.m}, {"k", args.k}, {"count", groups->count}})
    require(size <= INT32_MAX, "{} is {}; in a grouped product it must be below 2^31, as the ends are", field, size);
  problem.shape.batch = groups->count;
  problem.grouping = groups->along == AUTOTUNE_ALONG_M ? gemm::Grouping::M : gemm::Grouping::K;
  if (problem.grouping == gemm::Grouping::M) return;
  require(size_of(in) == 2, "dtype is {}; groups along K need f16 or bf16", name_of(in));
  require(!is_quantized, "weights.code must be AUTOTUNE_WEIGHTS_NONE with groups along K");
  require(args.activation == AUTOTUNE_ACT_NONE, "activation must be AUTOTUNE_ACT_NONE with groups along K");
  require(args.bias == nullptr, "bias must be NULL with groups along K");
}

/// The kernels need only the address of reordered weights.
[[gnu::noinline]] Matrix weights_matrix(const autotune_gemm_args& args, const gemm::Gemm& problem) {
  const auto& [m, n, k, count] = problem.shape;
  const double values = static_cast<double>(n) * static_cast<double>(k) * static_cast<double>(count);
  require(std::max(values, static_cast<double>(n)) < static_cast<double>(gemm::most_operand_bytes),
          "b would hold 2^40 weights or more; check n, k and the number of groups");
  return {aligned_address("b", args.b, gemm::best_alignment), 0, 0, gemm::best_alignment};
}

struct ScaleArgs {
  const char* name;
  const char* across_name;  // Of the size that is not K.
  const float* data;
  int64_t stride_across;
  int64_t stride_k;
  int64_t stride_group = 0;
};

/// Puts the strides across `shape.n` and along K in two slots, and returns the stride between groups. The stride of a
/// dimension in which the scales do not vary is 0.
int64_t put_scale_strides(GemmCall& call, gemm::Slot first, const ScaleArgs& args, gemm::Scaling scaling,
                          gemm::Shape shape) {
  const auto stride = [&](const char* axis, int64_t given, int64_t count, int64_t packed) {
    const int64_t elements = given == AUTOTUNE_STRIDE_PACKED ? packed : given;
    require(elements >= 0, "{}_stride{} is {}; it must be 0 or more, or AUTOTUNE_STRIDE_PACKED", args.name, axis,
            given);
    require(static_cast<double>(elements) * static_cast<double>(count) * sizeof(float) <
                static_cast<double>(gemm::most_operand_bytes),
            "{0} would span 1 TiB or more; check {0}_stride{1}", args.name, axis);
    return elements;
  };
  const int64_t across = gemm::scales_across(scaling, shape.n);
  const int64_t along = gemm::scales_along_k(scaling, shape.k);
  const int64_t stride_k = gemm::varies_along_k(scaling) ? stride("_k", args.stride_k, along, 1) : 0;
  const int64_t line = std::max<int64_t>(along * stride_k, 1);
  const int64_t stride_across =
      scaling > gemm::Scaling::Tensor ? stride(args.across_name, args.stride_across, across, line) : 0;
  call.slots[first] = static_cast<uint64_t>(stride_across);
  call.slots[first + 1] = static_cast<uint64_t>(stride_k);
  return args.data == nullptr ? 0 : stride("", args.stride_group, shape.batch, std::max(across * stride_across, line));
}

[[gnu::noinline]] void read_scales(const autotune_gemm_args& args, const autotune_groups* groups, Pointers pointers,
                                   GemmCall& call) {
  ScaleArgs a{"scale_a", "_m", args.scale_a, args.scale_a_stride_m, args.scale_a_stride_k};
  ScaleArgs b{"scale_b", "_n", args.scale_b, args.scale_b_stride_n, args.scale_b_stride_k};
  if (groups != nullptr) b.stride_group = groups->scale_b_stride;
  if (args.order == AUTOTUNE_COL_MAJOR) std::swap(a, b);
  const gemm::Gemm& problem = call.problem;
  for (const auto& [scales, scaling] : {std::pair{&a, problem.a.scaling}, {&b, problem.b.scaling}}) {
    require(scales->data != nullptr || scaling <= gemm::Scaling::Tensor || pointers == Pointers::MayBeNull,
            "{} is NULL, which only AUTOTUNE_SCALING_TENSOR allows", scales->name);
  }
  put_scale_strides(call, gemm::ScaleAStrideM, a, problem.a.scaling, problem.swapped().shape);
  call.slots[gemm::ScaleBStrideGroup] =
      static_cast<uint64_t>(put_scale_strides(call, gemm::ScaleBStrideN, b, problem.b.scaling, problem.shape));
}

/// A product without terms reads no weights and no scales, so their forms do not matter.
void drop_terms(gemm::Gemm& problem) {
  problem.shape.k = 0;
  problem.weights = {};
  problem.set_input_type(problem.input_type());
}

void put(GemmCall& call, gemm::Slot first, const Matrix& matrix) {
  call.slots[first] = matrix.address;
  call.slots[first + 1] = static_cast<uint64_t>(matrix.leading);
  call.slots[first + 2] = static_cast<uint64_t>(matrix.stride);
}

}  // namespace

[[gnu::flatten]] GemmCall read_call(const autotune_gemm_args& args, Pointers pointers, const autotune_groups* groups) {
  GemmCall call;
  gemm::Gemm& problem = call.problem;
  read_types(args, problem);
  for (const auto& [field, size] : {std::pair{"m", args.m}, {"n", args.n}, {"k", args.k}, {"batch", args.batch}}) {
    require(size >= 0, "{} is {}; it must not be negative", field, size);
  }
  aligned_address("workspace", args.workspace, 256);
  require(args.workspace != nullptr || args.workspace_bytes == 0, "workspace is NULL, but workspace_bytes is not 0");

  problem.shape = {args.m, args.n, args.k, args.batch};
  const bool is_plain =
      (args.scaling_a | args.scaling_b | args.weights.code) == 0 && groups == nullptr && !problem.epilogue.is_gated();
  if (is_wide(problem.input_type()) || args.pointer_arrays != 0) read_wide_form(args, is_plain, problem);
  if (!is_plain) read_form(args, groups, problem);
  const bool is_quantized = problem.weights.is_quantized();
  auto [trans_a, conjugates_a] = read_transposition("trans_a", args.trans_a);
  auto [trans_b, conjugates_b] = read_transposition("trans_b", is_quantized ? AUTOTUNE_OP_T : args.trans_b);
  const bool is_column_major = read_enum<bool>("order", args.order, AUTOTUNE_COL_MAJOR);
  problem.a.k_major = trans_a == is_column_major;
  problem.b.k_major = trans_b != is_column_major;
  const Scalar alpha = read_scalar(args.alpha, args.alpha_pointer, problem.input_type());
  const Scalar beta = read_scalar(args.beta, args.beta_pointer, problem.input_type());
  problem.epilogue.reads_c = !beta.is_zero();
  if (args.bias != nullptr) problem.epilogue.bias = gemm::Bias::Column;
  MatrixArgs a_args{"a", args.a, args.lda, args.stride_a};
  MatrixArgs b_args{"b", args.b, args.ldb, args.stride_b};
  // A column-major C is the row-major transpose of C.
  if (is_column_major) {
    problem = problem.swapped();
    std::swap(a_args, b_args);
    std::swap(conjugates_a, conjugates_b);
  }

  const auto read = [&](const MatrixArgs& given, Storage storage) {
    return problem.has_pointer_arrays ? read_pointer_array(given, storage) : read_matrix(given, storage);
  };
  const Matrix a = read(a_args, problem.stored_a());
  const Matrix b = is_quantized ? weights_matrix(args, problem) : read(b_args, problem.stored_b());
  const Matrix c = read({"c", args.c, args.ldc, args.stride_c}, problem.stored_c());
  if (call.is_empty()) return call;
  if (!problem.has_pointer_arrays) require_separate_outputs(c, problem.stored_c());

  // With alpha or k of 0 the inputs are not read, and even an infinite alpha is ignored.
  const bool has_terms = !alpha.is_zero() && args.k > 0;
  if (pointers == Pointers::Required) {
    require(args.c != nullptr, "c is NULL");
    require(groups == nullptr || groups->ends != nullptr, "ends is NULL");
    for (const auto& [name, input] : {std::pair{"a", args.a}, {"b", args.b}}) {
      require(!has_terms || input != nullptr, "{} is NULL", name);
      require(!has_terms || input != args.c, "c is also {}; C must not overlap an input", name);
    }
  }

  put(call, gemm::AddressC, c);
  problem.c.alignment = c.alignment;
  put(call, gemm::Beta, gemm::BetaImaginary, beta);
  call.slots[gemm::AddressBias] = aligned_address("bias", args.bias, size_of(problem.c.type));
  if (groups != nullptr) call.slots[gemm::AddressEnds] = aligned_address("ends", groups->ends, sizeof(int32_t));
  if (!has_terms) {
    drop_terms(problem);
    return call;
  }
  put(call, gemm::AddressA, a);
  put(call, gemm::AddressB, b);
  problem.a.alignment = a.alignment;
  problem.b.alignment = b.alignment;
  const bool may_share = is_plain && !problem.has_pointer_arrays;
  problem.a.is_shared = may_share && a.stride == 0;
  problem.b.is_shared = may_share && b.stride == 0;
  put(call, gemm::Alpha, gemm::AlphaImaginary, alpha);
  if (is_complex(problem.input_type()))
    call.slots[gemm::Conjugates] = (conjugates_a ? gemm::conjugate_a : 0) | (conjugates_b ? gemm::conjugate_b : 0);
  call.slots[gemm::AddressScaleA] = aligned_address("scale_a", args.scale_a, sizeof(float));
  call.slots[gemm::AddressScaleB] = aligned_address("scale_b", args.scale_b, sizeof(float));
  if (is_column_major) std::swap(call.slots[gemm::AddressScaleA], call.slots[gemm::AddressScaleB]);
  if (!is_plain) read_scales(args, groups, pointers, call);
  return call;
}

}  // namespace autotune
