#include "gemm/linear/family.hpp"

#include <cmath>

#include "gemm/linear/linear.hpp"
#include "gemm/problem/measures.hpp"

namespace autotune::gemm::linear {
namespace {

/// The expected number of pieces of `size` that the rows of a busy group fill or begin.
double pieces_of_group(const Gemm& gemm, int64_t size) {
  if (gemm.grouping != Grouping::M || gemm.shape.batch == 1) return real(ceil_div(gemm.shape.m, size));
  const double mean = real(gemm.shape.m) / busy_groups(gemm);
  const double spread = std::sqrt(2 * real(gemm.shape.m) / real(gemm.shape.batch));
  if (spread > real(size)) return mean / real(size) + 0.5;
  const double sure = std::max(std::floor(mean / real(size)) - 1, 0.0);
  double pieces = sure + 1;
  for (int more = 1; more <= 4; ++more) pieces += std::erfc(((sure + more) * real(size) + 0.5 - mean) / spread) / 2;
  return pieces;
}

}  // namespace

Kernel make_kernel(const Gemm& gemm, std::string architecture, std::string_view path, std::string entry,
                   Settings macros, Output output) {
  constexpr std::array sharings{"none", "tensor", "row", "row_block", "block"};
  const WeightFormat& weights = gemm.weights;
  macros.insert(macros.end(), {{"GROUPING", std::string(grouping_names.at(static_cast<size_t>(gemm.grouping)))},
                               {"A_SHARING", sharings.at(static_cast<size_t>(gemm.a.scaling))},
                               {"B_SHARING", sharings.at(static_cast<size_t>(gemm.b.scaling))},
                               {"GATED", int64_t{gemm.epilogue.is_gated()}},
                               {"WEIGHT_CODE", std::string(weight_code_names.at(static_cast<size_t>(weights.code)))},
                               {"WEIGHT_GROUP", weights.is_quantized() ? int64_t{weights.group} : unit_k},
                               {"SCALE_TYPE", std::string(name_of(weights.scale_type))},
                               {"HAS_ZEROS", int64_t{weights.has_zeros}}});
  // The shared headers know only the activation of a gate. C's alignment changes none of these kernels.
  Gemm form = gemm;
  form.c.alignment = alignment_of(gemm.c.type);
  if (gemm.epilogue.is_gated())
    form.epilogue.activation = gemm.epilogue.activation == Activation::Swiglu ? Activation::Silu : Activation::Gelu;
  return gemm::make_kernel(form, std::move(architecture), path, std::move(entry), std::move(macros), output);
}

Words product_words(const Gemm& gemm) {
  Words words = shape_words(gemm.shape);
  for (const Words& part : {given_a.words(), given_b.words(), epilogue_words()})
    words.insert(words.end(), part.begin(), part.end());
  for (size_t slot = ScaleAStrideM; slot <= AddressEnds; ++slot) words.push_back(Word::slot(slot));
  return words;
}

Parameter scale_parameter() { return {"scale", {"sums", "weights"}}; }

bool scales_weights(const Config& config) { return word(config, "scale") == "weights"; }

bool can_scale_weights(const Gemm& gemm) {
  if (gemm.weights.code == WeightCode::Mxfp4) return gemm.input_type() == ElementType::BF16;
  return gemm.weights.is_quantized() && gemm.weights.scale_type == gemm.input_type();
}

Tiling::Tiling(const Gemm& gemm, Tile tile, int64_t token_step) {
  const auto& [m, n, k, groups] = gemm.shape;
  const int64_t across = ceil_div(gemm.c_columns(), tile.n);
  // Each group, and the rows past the last, may begin a tile of its own.
  const int64_t down =
      gemm.grouping == Grouping::M ? std::min(m, m / tile.m + groups + 1) : groups * ceil_div(m, tile.m);
  most = down * across;
  const double in_group = pieces_of_group(gemm, tile.m);
  count = busy_groups(gemm) * in_group * real(across);
  tokens = std::min(real(token_step) * pieces_of_group(gemm, token_step) / in_group, real(tile.m));
  depth = gemm.grouping == Grouping::K ? real(k) / real(groups) : real(k);
}

Objection Tiling::why_too_many() const { return most > int64_t{1} << 28 ? "there are over 2^28 tiles" : Objection(); }

double weight_bytes(const Gemm& gemm) {
  return gemm.weights.is_quantized() ? real(gemm.weights.unit_bytes()) / real(unit_rows * unit_k)
                                     : real(size_of(gemm.b.type));
}

Seconds memory_time(const Gemm& gemm, const DeviceFacts& device) {
  const double matrices = gemm.grouping == Grouping::M ? busy_groups(gemm) : 1;
  return device.transfer_time(gemm.stored_a().bytes() + gemm.stored_c().bytes() * (gemm.epilogue.reads_c ? 2 : 1) +
                              matrices * real(gemm.shape.n) * real(gemm.shape.k) * weight_bytes(gemm));
}

}  // namespace autotune::gemm::linear

namespace autotune::gemm {

Templates linear_templates(const Gemm& gemm, const DeviceFacts& device) {
  Templates all;
  for (const auto make : {linear::make_hopper, linear::make_mma, linear::make_direct})
    all.push_back(make(gemm, device));
  return all;
}

}  // namespace autotune::gemm
