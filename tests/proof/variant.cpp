#include "proof/variant.hpp"

#include <algorithm>

namespace autotune::proof {
namespace {

constexpr int64_t most_operand_elements = 1 << 23;

void draw_scalings(Variant& variant, Random& random) {
  autotune_gemm_args& args = variant.args;
  const Form form = variant.kind->form;
  if (form == Form::RowScales) args.scaling_a = args.scaling_b = AUTOTUNE_SCALING_ROW;
  if (form == Form::BlockScales) args.scaling_a = AUTOTUNE_SCALING_1X128, args.scaling_b = AUTOTUNE_SCALING_128X128;
  if (form != Form::MixedScales) return;
  const int pair = random.up_to(15);
  args.scaling_a = pair / 4, args.scaling_b = pair % 4;
}

void draw_checkpoint(Variant& variant, Random& random) {
  autotune_checkpoint& checkpoint = variant.checkpoint;
  const Form form = variant.kind->form;
  constexpr int all = 1 << 20;
  checkpoint.scale_dtype = random.pick<int32_t>({variant.args.dtype, AUTOTUNE_F16, AUTOTUNE_BF16, AUTOTUNE_F32});
  checkpoint.scale_k = random.pick({128, 128, 128, 32, 64, 96, 256, all});
  if (form == Form::Int4) {
    checkpoint.layout = random.below(AUTOTUNE_CHECKPOINT_AWQ + 1);
    variant.has_zero_points = !random.one_in(3);
  } else if (form == Form::Fp8Weights) {
    checkpoint.layout = AUTOTUNE_CHECKPOINT_FP8;
    checkpoint.scale_n = random.pick({1, 128, 128, all});
  } else {
    checkpoint.layout = AUTOTUNE_CHECKPOINT_MXFP4;
    checkpoint.scale_k = 32;
  }
}

/// The fast kernels for linear products, and the pack, each have one layout. They get it more often than the others.
void draw_layout(Variant& variant, Random& random) {
  autotune_gemm_args& args = variant.args;
  const Kind& kind = *variant.kind;
  const int operations = parts_of(args.dtype) == 2 ? 4 : 2;
  args.trans_a = random.below(operations), args.trans_b = random.below(operations);
  const bool is_row_major = kind.has_weights() || kind.is_gated || kind.grouping != Grouping::None;
  args.order = !is_row_major && random.one_in(3) ? AUTOTUNE_COL_MAJOR : AUTOTUNE_ROW_MAJOR;
  const bool has_usual_layout = (kind.is_linear() || variant.way == Way::Pack) && !random.one_in(4);
  if (has_usual_layout) {
    args.order = AUTOTUNE_ROW_MAJOR;
    args.trans_a = int32_t{kind.grouping == Grouping::K}, args.trans_b = 1 - args.trans_a;
  }
  const bool is_aligned = random.below(5) < (has_usual_layout ? 4 : 2);
  for (size_t operand = 0; operand < 3; ++operand) {
    const int element = bytes_of(operand == 2 ? args.out_dtype : args.dtype);
    variant.alignment_bytes.at(operand) = is_aligned ? 16 : std::max(element, random.pick({1, 1, 4, 8, 16, 16}));
  }
}

void draw_epilogue(Variant& variant, Random& random) {
  const Kind& kind = *variant.kind;
  autotune_gemm_args& args = variant.args;
  variant.reads_c = !kind.is_gated && random.one_in(3);
  variant.has_terms = !random.one_in(50);
  if (kind.grouping == Grouping::K) return;
  variant.has_bias = random.one_in(3);
  if (parts_of(args.dtype) == 1 && random.one_in(3)) args.activation = random.up_to(AUTOTUNE_ACT_SILU);
  if (kind.is_gated) args.activation = random.pick<int32_t>({AUTOTUNE_ACT_SWIGLU, AUTOTUNE_ACT_GEGLU});
}

void draw_sizes(Variant& variant, int64_t most_terms, Random& random) {
  const Kind& kind = *variant.kind;
  Shape& largest = variant.largest;
  Shape& multiple = variant.multiple;
  const bool is_large = random.one_in(12);
  const auto side = [&] {
    return is_large ? random.pick({1500, 4000}) : random.pick({16, 130, 500, 500, 800, 800, 2500});
  };
  const auto step = [&] { return kind.is_linear() ? random.pick({1, 8, 16, 64, 128}) : random.pick({1, 1, 1, 8, 64}); };
  largest = {side(), side(), random.pick({40, 300, 700, 700, 3000}), 1};
  multiple = {random.pick({1, 1, 1, 8}), step(), step(), 1};
  if (!is_large && random.one_in(30)) largest = {48, 48, 40000, 1};
  if (!kind.is_linear() && (random.one_in(4) || kind.form == Form::PointerArrays)) largest.count = 6;
  if (kind.grouping != Grouping::None) largest.count = random.pick({3, 8, most_groups});
  if (kind.form == Form::TinyBatch) {
    const int most = random.pick({4, 8, 16, 40});
    largest = {most, most, most, random.pick({300, 5000})};
    multiple = {};
  }
  if (kind.form == Form::Mxfp4) multiple.k = std::max(multiple.k, 32);
  if (kind.is_gated) multiple.n *= 2;

  // The reference takes longer for the wide types, but their splits need large sizes.
  const int32_t dtype = variant.args.dtype;
  const int cost = kind.math == AUTOTUNE_MATH_SPLIT ? 1 : parts_of(dtype) * (is_double(dtype) ? 2 : 1);
  // A pack serves most kinds by its slow `general` kernels.
  variant.most_terms = most_terms / (is_large && variant.way != Way::Pack ? 1 : 8) / cost;
}

/// Narrows the variant to what cuBLAS's functions can express, and cuBLASLt accepts.
void fit_to_cublas(Variant& variant, Random& random) {
  autotune_gemm_args& args = variant.args;
  const bool is_lt = variant.way == Way::BlasLt;
  for (int32_t* operation : {&args.trans_a, &args.trans_b}) *operation = std::min<int32_t>(*operation, AUTOTUNE_OP_C);
  variant.has_terms |= is_lt;
  if (args.dtype == AUTOTUNE_E4M3) {
    args.order = AUTOTUNE_ROW_MAJOR, args.trans_a = AUTOTUNE_OP_N, args.trans_b = AUTOTUNE_OP_T;
    variant.alignment_bytes = {16, 16, 16};
    variant.multiple = {variant.kind->is_linear() ? 4 : 1, 16, variant.kind->is_linear() ? 128 : 16, 1};
    variant.largest.count = 1;
  }
  if (!is_lt || is_wide(args.dtype) || (args.out_dtype != args.dtype && args.out_dtype == AUTOTUNE_F32)) {
    variant.has_bias = false, args.activation = AUTOTUNE_ACT_NONE;
  } else if (args.activation == AUTOTUNE_ACT_SILU) {
    args.activation = AUTOTUNE_ACT_GELU;
  }
  if (!is_lt || variant.has_bias || args.activation != AUTOTUNE_ACT_NONE) args.order = AUTOTUNE_ROW_MAJOR;
  if (variant.way == Way::BlasBatched) variant.largest.count = std::max(variant.largest.count, 6);
  if (variant.way == Way::Blas || variant.way == Way::BlasEx) variant.largest.count = 1;
  // cuBLASLt refuses some misaligned operands.
  if (is_lt && random.one_in(2)) variant.alignment_bytes = {16, 16, 16};
}

void fit_to_manifest(Variant& variant) {
  variant.args = AUTOTUNE_GEMM_INIT;
  variant.args.out_dtype = AUTOTUNE_F32;
  variant.has_bias = false, variant.has_terms = true, variant.has_scratch = true;
  variant.alignment_bytes = {16, 16, 16};
  variant.largest.count = 1;
}

int to_multiple(int size, int multiple) { return (std::max(size, 1) + multiple - 1) / multiple * multiple; }

}  // namespace

int bytes_of(int32_t dtype) {
  if (is_wide(dtype)) return dtype == AUTOTUNE_C128 ? 16 : 8;
  return dtype == AUTOTUNE_F32 ? 4 : dtype == AUTOTUNE_E4M3 ? 1 : 2;
}

int parts_of(int32_t dtype) { return dtype == AUTOTUNE_C64 || dtype == AUTOTUNE_C128 ? 2 : 1; }
bool is_double(int32_t dtype) { return dtype == AUTOTUNE_F64 || dtype == AUTOTUNE_C128; }
bool is_wide(int32_t dtype) { return dtype == AUTOTUNE_F64 || parts_of(dtype) == 2; }

bool Kind::is_linear() const {
  return (form >= Form::RowScales && form <= Form::Fp8Weights) || is_gated || grouping != Grouping::None;
}

bool Kind::is_reached_by(Way way) const {
  if (form == Form::Manifest) return way == Way::CApi || way == Way::Wrapper || way == Way::Graph;
  // Only these kinds have shipped calibrations, without which nothing is known to be faster.
  if (way == Way::IfFaster) return form == Form::Plain && !is_linear() && !is_wide(dtypes[0]);
  if (!is_drop_in(way)) return true;
  if (is_gated || grouping != Grouping::None) return false;
  if (form == Form::TinyBatch || form == Form::PointerArrays) return way == Way::BlasBatched;
  if (dtypes[0] == AUTOTUNE_E4M3) return way == Way::BlasLt && form != Form::MixedScales;
  return form == Form::Plain && (way != Way::Blas || bytes_of(dtypes[0]) >= 4);
}

const std::vector<Kind>& kinds() {
  constexpr int32_t fma = AUTOTUNE_MATH_FMA, split = AUTOTUNE_MATH_SPLIT;
  static const std::vector<int32_t> halves{AUTOTUNE_F16, AUTOTUNE_BF16};
  static const std::vector<int32_t> e4m3{AUTOTUNE_E4M3};
  static const std::vector<int32_t> batched{AUTOTUNE_F32, AUTOTUNE_F16, AUTOTUNE_BF16,
                                            AUTOTUNE_F64, AUTOTUNE_C64, AUTOTUNE_C128};
  static const std::vector<Kind> all{{"f32", {AUTOTUNE_F32}},
                                     {"f32-tf32", {AUTOTUNE_F32}, AUTOTUNE_MATH_TF32},
                                     {"f32-split", {AUTOTUNE_F32}, split},
                                     {"f16", {AUTOTUNE_F16}},
                                     {"bf16", {AUTOTUNE_BF16}},
                                     {"e4m3", e4m3},
                                     {"f64", {AUTOTUNE_F64}},
                                     {"f64-split", {AUTOTUNE_F64}, split},
                                     {"c64", {AUTOTUNE_C64}},
                                     {"c64-split", {AUTOTUNE_C64}, split},
                                     {"c128", {AUTOTUNE_C128}},
                                     {"c128-split", {AUTOTUNE_C128}, split},
                                     {"tiny-batch", batched, fma, Form::TinyBatch},
                                     {"pointer-arrays", batched, fma, Form::PointerArrays},
                                     {"row-scales", e4m3, fma, Form::RowScales},
                                     {"block-scales", e4m3, fma, Form::BlockScales},
                                     {"mixed-scales", e4m3, fma, Form::MixedScales},
                                     {"int4", halves, fma, Form::Int4},
                                     {"mxfp4", halves, fma, Form::Mxfp4},
                                     {"fp8-weights", halves, fma, Form::Fp8Weights},
                                     {"gated", halves, fma, Form::Plain, Grouping::None, true},
                                     {"gated-block-scales", e4m3, fma, Form::BlockScales, Grouping::None, true},
                                     {"gated-int4", halves, fma, Form::Int4, Grouping::None, true},
                                     {"grouped", halves, fma, Form::Plain, Grouping::M},
                                     {"grouped-gated", halves, fma, Form::Plain, Grouping::M, true},
                                     {"grouped-row-scales", e4m3, fma, Form::RowScales, Grouping::M},
                                     {"grouped-block-scales", e4m3, fma, Form::BlockScales, Grouping::M},
                                     {"grouped-int4", halves, fma, Form::Int4, Grouping::M},
                                     {"grouped-gated-mxfp4", halves, fma, Form::Mxfp4, Grouping::M, true},
                                     {"grouped-fp8-weights", halves, fma, Form::Fp8Weights, Grouping::M},
                                     {"grouped-along-k", halves, fma, Form::Plain, Grouping::K},
                                     {"manifest", {AUTOTUNE_F32}, fma, Form::Manifest}};
  return all;
}

bool Variant::admits(const Shape& shape) const {
  const int64_t m = shape.m, n = shape.n, k = shape.k, count = shape.count;
  const Grouping grouping = kind->grouping;
  const int64_t batch = grouping == Grouping::None ? count : 1;
  const int64_t elements = std::max(
      {m * k * batch, n * k * (grouping == Grouping::K ? 1 : count), m * n * (grouping == Grouping::M ? 1 : count)});
  // Filling and checking an element takes about as long as this many terms of the reference.
  constexpr int64_t terms_for_an_element = 64;
  return std::max(m * n * k * batch, elements * terms_for_an_element) <= most_terms &&
         elements * parts_of(args.dtype) <= most_operand_elements;
}

Variant random_variant(const Kind& kind, Way way, int64_t most_terms, Random& random) {
  Variant variant{.kind = &kind, .way = way};
  autotune_gemm_args& args = variant.args;
  args.dtype = kind.dtypes.at(random.bits() % kind.dtypes.size());
  args.out_dtype = args.dtype == AUTOTUNE_E4M3 ? AUTOTUNE_BF16 : args.dtype;
  if (bytes_of(args.dtype) <= 2 && random.one_in(3)) args.out_dtype = AUTOTUNE_F32;
  args.math = kind.math;
  args.pointer_arrays = int64_t{kind.form == Form::PointerArrays || (kind.form == Form::TinyBatch && random.one_in(3))};
  variant.has_scratch = way != Way::CApi || !random.one_in(5);
  draw_scalings(variant, random);
  if (kind.has_weights()) draw_checkpoint(variant, random);
  draw_layout(variant, random);
  draw_epilogue(variant, random);
  draw_sizes(variant, most_terms, random);
  if (is_drop_in(way)) fit_to_cublas(variant, random);
  if (kind.form == Form::Manifest) fit_to_manifest(variant);
  if (!kind.is_linear() && variant.largest.count > 1 && random.one_in(3))
    variant.is_shared.at(random.bits() % 2) = true;
  return variant;
}

Shape random_shape(const Variant& variant, Random& random) {
  Shape shape;
  for (int Shape::*size : {&Shape::m, &Shape::n, &Shape::k, &Shape::count})
    shape.*size = to_multiple(random.up_to(variant.largest.*size), variant.multiple.*size);
  return shape;
}

Shape nearby_shape(const Variant& variant, Shape shape, Random& random) {
  for (int Shape::*size : {&Shape::m, &Shape::n, &Shape::k, &Shape::count}) {
    if (random.one_in(2)) continue;
    const int multiple = variant.multiple.*size;
    const int reach = shape.*size / multiple / 6 + 1;
    const int moved = shape.*size + (random.below(2 * reach + 1) - reach) * multiple;
    const int most = variant.largest.*size;
    shape.*size = to_multiple(random.one_in(6) ? random.up_to(most) : std::min(moved, most), multiple);
  }
  return shape;
}

}  // namespace autotune::proof
