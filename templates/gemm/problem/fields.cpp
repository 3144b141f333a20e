#include "gemm/problem/fields.hpp"

#include <fmt/core.h>

namespace autotune::gemm {

std::span<const Field> fields() {
  using enum Field::Kind;
  static constexpr std::array<std::string_view, 5> scaling_choices{"tensor", "row", "block", "1x128", "128x128"};
  static const std::vector<Field> all{
      {"m"},
      {"n"},
      {"k"},
      {.name = "dtype",
       .kind = Option,
       .value_name = "TYPE",
       .help = "f32 (default), f16, bf16, e4m3, f64, c64 or c128",
       .choices = type_names,
       .foreign_columns = "precision datatype elementtype intype inputtype atype btype typea typeb routine function",
       .advice = "write the type of A and B in one column, dtype"},
      {"math", Option, "MATH", "fma, split or (f32 only) tf32; left out: fma and split", math_names,
       Setting{"dtype", "f32,f64,c64,c128"}, "", "computetype compute tf32 allowtf32 mathmode",
       "write fma, split or tf32 in the column math"},
      {.name = "layout",
       .kind = Option,
       .value_name = "LAYOUT",
       .help = "nn (default), nt, tn or tt; row-major; nt: B is stored NxK; c means t",
       .choices = layout_names,
       .foreign_columns =
           "at bt ta tb opa opb trans transa transb atrans btrans transpose transposea transposeb atranspose "
           "btranspose "
           "transposed transposeda transposedb atransposed btransposed order major rowmajor colmajor columnmajor",
       .advice = "write transposes in one column, layout, as nn, nt, tn or tt: A's letter and then B's, for row-major "
                 "matrices. "
                 "For a column-major list, as BLAS and cuBLAS calls are, exchange m and n and put B's letter first: "
                 "m=512, n=8 "
                 "with only A transposed becomes m=8, n=512 with layout nt"},
      {.name = "batch",
       .kind = Option,
       .value_name = "N",
       .help = "strided batches (default 1)",
       .synonyms = "b batches batch_count",
       .foreign_columns = "bs bsz",
       .advice = "write the number of batched products in the column batch"},
      {.name = "epilogue",
       .kind = Option,
       .value_name = "STEPS",
       .help = "bias, and relu, gelu, silu or the gated swiglu or geglu, as in bias+gelu",
       .choices = epilogue_steps,
       .foreign_columns = "bias hasbias act activation",
       .advice = "write it in the column epilogue, as in bias+gelu",
       .if_absent = "none"},
      {.name = "scaling",
       .kind = Option,
       .value_name = "SCALING",
       .help = "e4m3's scales: tensor, row, block, or A's and B's, as in 1x128+row",
       .choices = scaling_choices,
       .applies_with = Setting{"dtype", "e4m3"},
       .foreign_columns = "rowwise blockwise scalemode",
       .advice = "write tensor, row or block in the column scaling",
       .if_absent = "tensor"},
      {.name = "weights",
       .kind = Option,
       .value_name = "FORMAT",
       .help = "B is quantized: int4[+g64][+f16][+zeros], mxfp4 or e4m3",
       .choices = weight_code_names,
       .foreign_columns = "quant quantization wbits weightbits weighttype groupsize",
       .advice = "write the format of B in the column weights, as in int4+g64+zeros",
       .if_absent = "none"},
      {.name = "out_dtype",
       .kind = Option,
       .value_name = "TYPE",
       .help = "f32, if C is not of the usual type",
       .foreign_columns = "outtype outputtype ctype typec",
       .advice = "write the type of C in the column out_dtype"},
      {.name = "reads_c",
       .kind = Switch,
       .help = "the calls have a beta that is not 0",
       .foreign_columns = "beta",
       .advice = "write yes in the column reads_c where beta is not 0"},
      {.name = "pointer_arrays",
       .kind = Switch,
       .help = "the batches are given as arrays of pointers, as to cublasGemmBatchedEx",
       .foreign_columns = "pointers pointerarray",
       .advice = "write yes in the column pointer_arrays for such batches"},
      {"align", Option, "A,B,C", "bytes that the operands' rows start on (default: as when contiguous)"},
      {"align_a", Column},
      {"align_b", Column},
      {"align_c", Column}};
  return all;
}

ProblemName printed_name(const Gemm& gemm) {
  const auto& [m, n, k, batch] = gemm.shape;
  std::string shape = fmt::format("{}x{}x{} {}", m, n, k, gemm.layout());
  if (gemm.grouping != Grouping::None) {
    shape += fmt::format(" groups {}{}", batch, gemm.grouping == Grouping::K ? " along k" : "");
  } else if (batch > 1) {
    shape += fmt::format(" batch {}", batch);
  }
  if (gemm.epilogue.name() != "none") shape += " " + gemm.epilogue.name();
  if (gemm.epilogue.reads_c) shape += " reads-c";
  if (gemm.has_pointer_arrays) shape += " pointer-arrays";
  if (!gemm.has_pointer_arrays && std::min({gemm.a.alignment, gemm.b.alignment, gemm.c.alignment}) < best_alignment)
    shape += fmt::format(" align {},{},{}", gemm.a.alignment, gemm.b.alignment, gemm.c.alignment);

  std::string inputs(name_of(gemm.input_type()));
  if (has_math(gemm.input_type())) inputs += fmt::format(" {}", math_names[static_cast<size_t>(gemm.math)]);
  if (std::max(gemm.a.scaling, gemm.b.scaling) > Scaling::Tensor) inputs += " " + gemm.scaling();
  std::string type = inputs;
  if (gemm.c.type != default_output(gemm.input_type())) type += fmt::format("->{}", name_of(gemm.c.type));
  if (gemm.weights.is_quantized()) {
    type += " " + gemm.weights.name();
    inputs += fmt::format(" {}", weight_code_names[static_cast<size_t>(gemm.weights.code)]);
  }
  // Such products share no kernel with the plain ones of their type.
  if (!gemm.is_plain()) inputs += gemm.grouping != Grouping::None ? " grouped" : " linear";
  if (gemm.has_pointer_arrays) inputs += " pointer-arrays";
  return {type, shape, inputs};
}

}  // namespace autotune::gemm
