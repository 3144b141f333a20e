#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "core/element.hpp"
#include "core/operation.hpp"
#include "gemm/problem/weights.hpp"

namespace autotune::gemm {

inline constexpr std::string_view operation_name = "gemm";
inline constexpr std::string_view grouped_name = "grouped";

/// The largest stride that TMA takes. The limit also keeps every index far from overflow.
inline constexpr int64_t most_operand_bytes = int64_t{1} << 40;

/// No kernel gains from a larger alignment.
inline constexpr int64_t best_alignment = 16;

inline constexpr std::array<std::string_view, 7> type_names{"f32", "f16", "bf16", "e4m3", "f64", "c64", "c128"};

/// The type with one of those names. `field` is for the error message.
ElementType type_named(std::string_view field, std::string_view name);

/// Whether products of these inputs have a choice of `Math`.
constexpr bool has_math(ElementType in) { return in == ElementType::F32 || is_wide(in); }

enum class Math : uint8_t { Fma, Split, Tf32 };
inline constexpr std::array<std::string_view, 3> math_names{"fma", "split", "tf32"};

/// A column-major call's bias runs along the rows once the call has been turned row-major.
enum class Bias : uint8_t { None, Column, Row };
inline constexpr std::array<std::string_view, 3> bias_names{"none", "column", "row"};

/// The last two are gated: C is the activation of the first half of the product's columns, times the second half.
enum class Activation : uint8_t { None, Relu, Gelu, Silu, Swiglu, Geglu };
inline constexpr std::array<std::string_view, 6> activation_names{"none", "relu", "gelu", "silu", "swiglu", "geglu"};
inline constexpr std::array<std::string_view, 8> epilogue_steps{"none",   "relu",  "gelu", "silu",
                                                                "swiglu", "geglu", "bias", "row_bias"};

/// The size that a grouped product's groups divide among them. With `M`, each group of A's rows has a B of its own.
/// With `K`, as in a weight gradient, each group of A's columns and B's rows gives a C of its own.
enum class Grouping : uint8_t { None, M, K };
inline constexpr std::array<std::string_view, 3> grouping_names{"none", "m", "k"};

inline constexpr std::array<std::string_view, 4> layout_names{"nn", "nt", "tn", "tt"};

struct Shape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;  // Or a grouped product's number of groups.

  bool operator==(const Shape&) const = default;
};

/// The largest power of two, up to `best_alignment` bytes, that every line of a matrix starts on.
using Alignment = uint8_t;

/// The elements of an e4m3 operand that share a factor: all, a row of A or column of B, 128 of K in such a row or
/// column, or 128 of K in 128 of them.
enum class Scaling : uint8_t { None, Tensor, Row, RowBlock, Block };
inline constexpr std::array<std::string_view, 5> scaling_names{"none", "tensor", "row", "1x128", "128x128"};
inline constexpr int64_t scale_block = 128;

constexpr bool varies_along_k(Scaling scaling) { return scaling >= Scaling::RowBlock; }

/// How many scales an operand has across its `extent` rows of A or columns of B, and along K.
constexpr int64_t scales_across(Scaling scaling, int64_t extent) {
  return scaling <= Scaling::Tensor ? 1 : scaling == Scaling::Block ? ceil_div(extent, scale_block) : extent;
}
constexpr int64_t scales_along_k(Scaling scaling, int64_t k) {
  return varies_along_k(scaling) ? ceil_div(k, scale_block) : 1;
}

/// A or B. Both are described alike, so a column-major call or a swap exchanges them whole.
struct Operand {
  ElementType type = ElementType::F32;
  bool k_major = false;  // K is the contiguous dimension.
  Alignment alignment = best_alignment;
  Scaling scaling = Scaling::None;
  bool is_shared = false;  // One matrix serves all the batches.

  bool operator==(const Operand&) const = default;
};

struct Result {
  ElementType type = ElementType::F32;
  Alignment alignment = best_alignment;

  bool operator==(const Result&) const = default;
};

/// What is done to each sum before it is stored.
struct Epilogue {
  Bias bias = Bias::None;
  Activation activation = Activation::None;
  bool reads_c = false;

  bool operator==(const Epilogue&) const = default;

  bool is_gated() const { return activation >= Activation::Swiglu; }

  /// `none`, or `bias` or `row_bias` and an activation joined by `+`.
  std::string name() const;
  void set_steps(std::string_view text);
};

/// A matrix and its batches as they lie in memory.
struct Storage {
  int64_t lines = 0;
  int64_t length = 0;
  int64_t matrices = 1;
  ElementType type = ElementType::F32;
  int64_t alignment = best_alignment;

  int64_t line_bytes() const { return length * size_of(type); }

  /// The size without padding, as a double so that it cannot overflow.
  double bytes() const {
    return static_cast<double>(matrices) * static_cast<double>(lines) * static_cast<double>(length) *
           static_cast<double>(size_of(type));
  }
};

/// A row-major GEMM problem. Its bytes identify it in the route cache, so it must have no padding.
struct Gemm {
  Shape shape;
  Operand a{.k_major = true};
  Operand b;
  Result c;
  Math math = Math::Fma;  // Always Fma for 8-bit and 16-bit inputs, and never Tf32 for wide ones.
  Epilogue epilogue;
  Grouping grouping = Grouping::None;
  WeightFormat weights;  // If B is quantized. It then has A's type here, and is aligned and K-major.
  /// The address slots of A, B and C hold device arrays with a pointer for each matrix, and the strides are 0. Each
  /// alignment is that of one element, and no operand is shared.
  bool has_pointer_arrays = false;

  bool operator==(const Gemm&) const = default;

  /// A product that is not plain runs on the kernels in gemm/linear/. It has no batches and no f32 inputs.
  bool is_plain() const {
    return grouping == Grouping::None && !weights.is_quantized() && !epilogue.is_gated() &&
           std::max(a.scaling, b.scaling) <= Scaling::Tensor;
  }

  /// A plain product of a wide type, or with pointer arrays, runs on the templates in gemm/wide/.
  bool needs_wide_templates() const { return is_wide(a.type) || has_pointer_arrays; }

  int64_t c_columns() const { return epilogue.is_gated() ? shape.n / 2 : shape.n; }

  Storage stored_a() const { return stored(a, shape.m, grouping != Grouping::None); }
  /// For quantized weights, as it would be if they were not.
  Storage stored_b() const { return stored(b, shape.n, grouping == Grouping::K); }
  Storage stored_c() const {
    return {shape.m, c_columns(), grouping == Grouping::M ? 1 : shape.batch, c.type, c.alignment};
  }
  /// A complex multiply-add counts as 8.
  double flops() const;

  /// Assumes that A and B have the same type.
  ElementType input_type() const { return a.type; }
  void set_input_type(ElementType type) {
    a.type = b.type = type;
    a.scaling = b.scaling = type == ElementType::E4M3 ? Scaling::Tensor : Scaling::None;
  }

  /// `nn`, `nt`, `tn` or `tt`.
  std::string layout() const;
  void set_layout(std::string_view text);

  /// `tensor`, `row`, `block` (1x128 for A and 128x128 for B), or A's and B's scalings joined by `+`.
  std::string scaling() const;
  void set_scaling(std::string_view text);

  /// Gives each matrix the alignment that it has without padding between its lines, or with pointer arrays the least.
  void align_as_contiguous();

  /// The problem whose result is the transpose of this one's: C^T = op(B)^T op(A)^T.
  Gemm swapped() const {
    Gemm other = *this;
    std::swap(other.shape.m, other.shape.n);
    std::swap(other.a, other.b);
    if (epilogue.bias != Bias::None) other.epilogue.bias = epilogue.bias == Bias::Row ? Bias::Column : Bias::Row;
    return other;
  }

 private:
  Storage stored(const Operand& operand, int64_t extent, bool is_one_matrix) const {
    return {operand.k_major ? extent : shape.k, operand.k_major ? shape.k : extent,
            is_one_matrix || operand.is_shared ? 1 : shape.batch, operand.type, operand.alignment};
  }
};

/// An aligned `nn` product without an epilogue.
Gemm plain_product(Shape shape, ElementType in, ElementType out);

constexpr ElementType default_output(ElementType in) { return in == ElementType::E4M3 ? ElementType::BF16 : in; }

/// The alignment class of an address, a stride in bytes, or several of them or-ed together.
constexpr Alignment alignment_of(uint64_t bits) {
  return static_cast<Alignment>(1 << std::countr_zero(bits | static_cast<uint64_t>(best_alignment)));
}

/// The smallest alignment that a matrix of this type can have.
constexpr Alignment alignment_of(ElementType type) { return static_cast<Alignment>(size_of(type)); }

/// Why no kernel computes such a product, in a user's terms.
Objection why_not_a_product(const Gemm& gemm);

/// These serve both operations, gemm and grouped.
Problem to_problem(const Gemm& gemm);
Gemm from_problem(const Problem& problem);

/// What a GEMM call puts in its slots. Leading dimensions and strides are in elements.
enum Slot : size_t {
  AddressA,
  LeadingA,
  StrideA,
  AddressB,
  LeadingB,
  StrideB,
  AddressC,
  LeadingC,
  StrideC,
  Alpha,  // A float, or for a wide type the real part as a double.
  Beta,
  AddressBias,
  AddressScaleA,
  AddressScaleB,
  // Only products that are not plain have the rest. These strides lead from one scale to the next.
  ScaleAStrideM,
  ScaleAStrideK,
  ScaleBStrideN,
  ScaleBStrideK,
  ScaleBStrideGroup,
  AddressEnds,
  // Only complex products have the rest.
  AlphaImaginary,  // A double.
  BetaImaginary,
  Conjugates,  // `conjugate_a` and `conjugate_b`, for the operands of the row-major problem.
  SlotCount
};

inline constexpr uint64_t conjugate_a = 1;
inline constexpr uint64_t conjugate_b = 2;

/// The bits of alpha's or beta's slot in a product of these inputs.
constexpr uint64_t scalar_bits(ElementType in, double value) {
  return is_wide(in) ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(static_cast<float>(value));
}

constexpr double scalar_value(ElementType in, uint64_t bits) {
  return is_wide(in) ? std::bit_cast<double>(bits) : double{std::bit_cast<float>(static_cast<uint32_t>(bits))};
}

const Operation& operation();

}  // namespace autotune::gemm
