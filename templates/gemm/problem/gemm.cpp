#include "gemm/problem/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::gemm {
namespace {

/// The rules for wide types and pointer arrays.
Objection why_not_wide(const Gemm& gemm) {
  const ElementType in = gemm.input_type();
  if ((is_wide(in) || is_wide(gemm.c.type)) && gemm.c.type != in)
    return "with f64, c64 or c128, the inputs and C must have the same type";
  if (is_wide(in) && !gemm.is_plain()) return "f64, c64 and c128 take no scales, quantized weights, gate or groups";
  if (is_wide(in) && gemm.math == Math::Tf32) return "the math of f64, c64 and c128 is fma or split";
  if (is_complex(in) && gemm.epilogue.activation != Activation::None) return "a complex product has no activation";
  if (gemm.has_pointer_arrays && (in == ElementType::E4M3 || !gemm.is_plain()))
    return "pointer arrays take no e4m3 inputs, quantized weights, gate or groups";
  return std::nullopt;
}

}  // namespace

ElementType type_named(std::string_view field, std::string_view name) {
  const std::string_view known = type_names.at(index_of_name(field, name, type_names));
  return static_cast<ElementType>(std::ranges::find(element_types, known, &ElementTypeInfo::name) -
                                  element_types.begin());
}

double Gemm::flops() const {
  const int64_t products = grouping == Grouping::None ? shape.batch : 1;
  return (is_complex(a.type) ? 8.0 : 2.0) * static_cast<double>(products * shape.m * shape.n) *
         static_cast<double>(shape.k);
}

std::string Gemm::layout() const { return std::string(layout_names[(a.k_major ? 0 : 2) + (b.k_major ? 1 : 0)]); }

void Gemm::set_layout(std::string_view text) {
  const size_t index = index_of_name("layout", text, layout_names);
  a.k_major = index / 2 == 0;
  b.k_major = index % 2 == 1;
}

std::string Gemm::scaling() const {
  const auto name = [](Scaling each) { return std::string(scaling_names[static_cast<size_t>(each)]); };
  if (a.scaling == Scaling::RowBlock && b.scaling == Scaling::Block) return "block";
  return a.scaling == b.scaling ? name(a.scaling) : name(a.scaling) + "+" + name(b.scaling);
}

void Gemm::set_scaling(std::string_view text) {
  constexpr std::array<std::string_view, 6> names{"tensor", "row", "1x128", "128x128", "column", "block"};
  const std::vector<std::string> parts = split(text, "+, ");
  if (parts.empty() || parts.size() > 2)
    refuse_input(fmt::format("scaling '{}' must be tensor, row, block, or A's and B's, as in 1x128+row", text));
  const auto read = [&](const std::string& part, Scaling for_block) {
    const std::array values{Scaling::Tensor, Scaling::Row, Scaling::RowBlock, Scaling::Block, Scaling::Row, for_block};
    return values.at(index_of_name("scaling", part, names));
  };
  a.scaling = read(parts.front(), Scaling::RowBlock);
  b.scaling = read(parts.back(), Scaling::Block);
}

void Gemm::align_as_contiguous() {
  if (has_pointer_arrays) {
    a.alignment = b.alignment = alignment_of(input_type());
    c.alignment = alignment_of(c.type);
    return;
  }
  a.alignment = alignment_of(static_cast<uint64_t>(stored_a().line_bytes()));
  b.alignment = alignment_of(static_cast<uint64_t>(weights.is_quantized() ? 0 : stored_b().line_bytes()));
  c.alignment = alignment_of(static_cast<uint64_t>(stored_c().line_bytes()));
}

Gemm plain_product(Shape shape, ElementType in, ElementType out) {
  Gemm gemm{.shape = shape, .c = {out}};
  gemm.set_input_type(in);
  return gemm;
}

std::string Epilogue::name() const {
  std::string activation_name(activation_names[static_cast<size_t>(activation)]);
  if (bias == Bias::None) return activation_name;
  const std::string bias_name = bias == Bias::Row ? "row_bias" : "bias";
  return activation == Activation::None ? bias_name : bias_name + "+" + activation_name;
}

void Epilogue::set_steps(std::string_view text) {
  bias = Bias::None;
  activation = Activation::None;
  for (const std::string& step : split(text, "+ ")) {
    const size_t index = index_of_name("epilogue", step, epilogue_steps);
    const bool is_bias = index >= activation_names.size();
    if (activation != Activation::None || (is_bias && bias != Bias::None)) {
      throw Failure(Cause::BadInput,
                    fmt::format("epilogue '{}' must be at most a bias and then an activation, as in bias+gelu", text));
    }
    if (is_bias) {
      bias = epilogue_steps[index] == "bias" ? Bias::Column : Bias::Row;
    } else {
      activation = static_cast<Activation>(index);
    }
  }
}

Objection why_not_a_product(const Gemm& gemm) {
  if (const Objection objection = why_not_wide(gemm)) return objection;
  if (gemm.is_plain()) return std::nullopt;
  const bool is_16_bit = size_of(gemm.input_type()) == 2;
  if (std::max(gemm.a.scaling, gemm.b.scaling) > Scaling::None && gemm.input_type() != ElementType::E4M3)
    return "scales are for e4m3 inputs only";
  if (gemm.weights.is_quantized() && !is_16_bit) return "quantized weights need f16 or bf16 activations";
  if (gemm.weights.is_quantized() && !gemm.b.k_major) return "quantized weights are stored NxK, as in the layout nt";
  if (gemm.epilogue.is_gated() && gemm.epilogue.reads_c) return "a gated product cannot add to C; beta must be 0";
  if (gemm.epilogue.bias == Bias::Row &&
      (gemm.weights.is_quantized() || gemm.epilogue.is_gated() || gemm.grouping != Grouping::None))
    return "row_bias is for column-major calls, which take no quantized weights, gate or groups";
  if (gemm.input_type() == ElementType::F32) return "grouped and gated products need f16, bf16 or e4m3 inputs";
  if (gemm.grouping == Grouping::None && gemm.shape.batch > 1)
    return "a product with row or block scales, quantized weights or a gate has no batches; use a grouped one";
  if (gemm.epilogue.is_gated() && gemm.shape.n % 2 != 0) return "a gated product needs an even N";
  if (gemm.grouping == Grouping::K && (!is_16_bit || gemm.weights.is_quantized() || gemm.epilogue.name() != "none"))
    return "groups along K need f16 or bf16 inputs, and no bias or activation";
  if (gemm.grouping != Grouping::None && std::max({gemm.shape.m, gemm.shape.k, gemm.shape.batch}) > INT32_MAX)
    return "a grouped product's M, K and number of groups must be below 2^31, as its ends are";
  return std::nullopt;
}

Problem to_problem(const Gemm& gemm) {
  const bool is_grouped = gemm.grouping != Grouping::None;
  const auto& [m, n, k, batch] = gemm.shape;
  Problem problem{.operation = std::string(is_grouped ? grouped_name : operation_name),
                  .variant = {{"dtype", std::string(name_of(gemm.input_type()))},
                              {"out_dtype", std::string(name_of(gemm.c.type))},
                              {"math", std::string(math_names[static_cast<size_t>(gemm.math)])},
                              {"layout", gemm.layout()},
                              {"epilogue", gemm.epilogue.name()},
                              {"reads_c", int64_t{gemm.epilogue.reads_c}},
                              {"align_a", gemm.a.alignment},
                              {"align_b", gemm.b.alignment},
                              {"align_c", gemm.c.alignment}},
                  .sizes = {{"m", m}, {"n", n}, {"k", k}, {is_grouped ? "groups" : "batch", batch}}};
  if (gemm.a.is_shared) problem.details.push_back({"shares_a", 1});
  if (gemm.b.is_shared) problem.details.push_back({"shares_b", 1});
  // A grouped product has no f32 inputs, and so no math.
  if (is_grouped) problem.variant[2] = {"along", std::string(grouping_names[static_cast<size_t>(gemm.grouping)])};
  if (std::max(gemm.a.scaling, gemm.b.scaling) > Scaling::Tensor)
    problem.variant.push_back({"scaling", gemm.scaling()});
  if (gemm.weights.is_quantized()) problem.variant.push_back({"weights", gemm.weights.name()});
  if (gemm.has_pointer_arrays) problem.variant.push_back({"pointer_arrays", 1});
  return problem;
}

Gemm from_problem(const Problem& problem) {
  const Settings& variant = problem.variant;
  const Settings& sizes = problem.sizes;
  const bool is_grouped = problem.operation == grouped_name;
  Gemm gemm;
  gemm.shape = {integer(sizes, "m"), integer(sizes, "n"), integer(sizes, "k"),
                integer(sizes, is_grouped ? "groups" : "batch")};
  gemm.set_input_type(type_named("dtype", word(variant, "dtype")));
  gemm.c.type = type_named("dtype", word(variant, "out_dtype"));
  if (is_grouped) {
    gemm.grouping = static_cast<Grouping>(index_of_name("along", word(variant, "along"), grouping_names));
  } else {
    gemm.math = static_cast<Math>(index_of_name("math", word(variant, "math"), math_names));
  }
  gemm.set_layout(word(variant, "layout"));
  gemm.epilogue.set_steps(word(variant, "epilogue"));
  gemm.epilogue.reads_c = integer(variant, "reads_c") != 0;
  for (const auto& [key, alignment] :
       {std::pair{"align_a", &gemm.a.alignment}, {"align_b", &gemm.b.alignment}, {"align_c", &gemm.c.alignment}}) {
    const int64_t bytes = integer(variant, key);
    *alignment = alignment_of(static_cast<uint64_t>(bytes));
    if (*alignment != bytes) refuse_input("the problem has an alignment that this release does not know");
  }
  gemm.a.is_shared = find_value(problem.details, "shares_a") != nullptr;
  gemm.b.is_shared = find_value(problem.details, "shares_b") != nullptr;

  const bool has_scaling = find_value(variant, "scaling") != nullptr;
  const bool has_weights = find_value(variant, "weights") != nullptr;
  if (has_scaling) gemm.set_scaling(word(variant, "scaling"));
  if (has_weights) gemm.weights = WeightFormat::read(word(variant, "weights"), gemm.input_type());
  gemm.has_pointer_arrays = find_value(variant, "pointer_arrays") != nullptr;
  // Each key that this release knows has been read, so any other is a later release's.
  if (variant.size() > 9U + size_t{has_scaling} + size_t{has_weights} + size_t{gemm.has_pointer_arrays} ||
      sizes.size() > 4)
    refuse_input("the problem has a key that this release does not know");
  if (const Objection objection = why_not_a_product(gemm)) refuse_input(std::string(*objection));
  return gemm;
}

}  // namespace autotune::gemm
