#include "gemm/problem/measures.hpp"

#include <algorithm>
#include <cmath>

#include "gemm/problem/batch_kinds.hpp"
#include "gemm/wide/split/int8/moduli.hpp"

namespace autotune::gemm {
namespace {

Resource unit_for(const Gemm& gemm) {
  if (gemm.input_type() == ElementType::F16) return Resource::F16;
  if (gemm.input_type() == ElementType::BF16) return Resource::Bf16;
  if (gemm.input_type() == ElementType::E4M3) return Resource::E4m3;
  if (real_type_of(gemm.input_type()) == ElementType::F64) return Resource::F64;
  return gemm.math == Math::Tf32 ? Resource::Tf32 : Resource::Fma;
}

/// The scales of one matrix with `extent` rows of A or columns of B. A single factor is not counted.
double scale_bytes(Scaling scaling, int64_t extent, int64_t k) {
  if (scaling <= Scaling::Tensor) return 0;
  return static_cast<double>(scales_across(scaling, extent)) * static_cast<double>(scales_along_k(scaling, k)) * 4;
}

double bytes_moved(Gemm gemm) {
  auto& [m, n, k, batch] = gemm.shape;
  // A group without rows reads neither its B nor its bias.
  if (gemm.grouping == Grouping::M) batch = std::llround(busy_groups(gemm));
  const double groups = gemm.grouping == Grouping::M ? static_cast<double>(batch) : 1;
  const Epilogue& epilogue = gemm.epilogue;
  const int64_t biases = epilogue.bias == Bias::None ? 0 : epilogue.bias == Bias::Row ? m : n;
  const double b =
      gemm.weights.is_quantized() ? groups * static_cast<double>(gemm.weights.bytes(n, k)) : gemm.stored_b().bytes();
  return gemm.stored_a().bytes() + b + gemm.stored_c().bytes() * (epilogue.reads_c ? 2 : 1) +
         groups * (static_cast<double>(biases * size_of(gemm.c.type)) + scale_bytes(gemm.b.scaling, n, k)) +
         scale_bytes(gemm.a.scaling, m, k);
}

/// The mean size of a group decides a grouped product's tile, so it counts twice as much as the other sizes.
std::array<float, 4> size_coordinates(const Gemm& gemm) {
  const auto doublings = [](int64_t size) { return std::log2(static_cast<float>(size)); };
  const float m = doublings(gemm.shape.m);
  const float n = doublings(gemm.shape.n);
  const float k = doublings(gemm.shape.k);
  const float batch = doublings(gemm.shape.batch);
  if (gemm.grouping == Grouping::M) return {m - batch, n / 2, k / 2, batch / 4};
  if (gemm.grouping == Grouping::K) return {m / 2, n / 2, k - batch, batch / 4};
  return {m, n, k, batch};
}

/// Scales that vary along K change the main loop. The others change only the epilogue.
float scaling_coordinate(Scaling scaling) {
  constexpr std::array<float, scaling_names.size()> coordinates{0, 0, 0.25, 4, 8};
  return coordinates.at(static_cast<size_t>(scaling));
}

/// Equal for two products unless they differ in the templates that serve them, in a wide type, in the code of their
/// weights, or in being grouped along K.
size_t class_of(const Gemm& gemm) {
  const size_t type = is_wide(gemm.input_type()) ? static_cast<size_t>(gemm.input_type()) : 0;
  const size_t form = gemm.has_pointer_arrays ? 1 : gemm.grouping == Grouping::K ? 2 : gemm.is_plain() ? 0 : 3;
  return (type * 4 + form) * weight_code_names.size() + static_cast<size_t>(gemm.weights.code);
}

/// One calibration serves such batches in every layout, alignment and math.
Gemm without_run_time_options(const Gemm& batch) {
  Gemm bare = plain_product(batch.shape, batch.input_type(), batch.c.type);
  bare.epilogue = batch.epilogue;
  bare.has_pointer_arrays = batch.has_pointer_arrays;
  return bare;
}

}  // namespace

double busy_groups(const Gemm& gemm) {
  const auto groups = static_cast<double>(gemm.shape.batch);
  if (gemm.grouping != Grouping::M) return groups;
  return groups * (1 - std::pow(1 - 1 / groups, static_cast<double>(gemm.shape.m)));
}

Work work(const Gemm& gemm) {
  Work least{gemm.flops(), bytes_moved(gemm), {{unit_for(gemm)}}};
  const ElementType type = gemm.input_type();
  if (real_type_of(type) == ElementType::F64) least.units.push_back({Resource::Fma64});
  // Split is only a permission, so the units above may still be used.
  if (gemm.math != Math::Split) return least;
  // An f32 multiply-add takes at least three of f16.
  if (real_type_of(type) == ElementType::F32) least.units.push_back({Resource::F16, 3});
  // Each plane is one product of bytes, and the problem's FLOPs count a complex product as four real ones.
  if (is_wide(type)) {
    const auto planes = static_cast<double>(wide::ResidueSystem::of(type).planes());
    least.units.push_back({Resource::I8, planes / (is_complex(type) ? 4 : 1)});
  }
  return least;
}

// Products with other kinds of arithmetic, scales or weights need other configs, and lie at least 8 apart. f16 is next
// to bf16.
Position position(const Gemm& given) {
  const Gemm gemm = batch_kind_of(given) ? without_run_time_options(given) : given;
  const std::array<float, 4> sizes = size_coordinates(gemm);
  Position place;
  place.reserve(32);
  place.assign(sizes.begin(), sizes.end());
  for (const int64_t bytes : {gemm.a.alignment, gemm.b.alignment, gemm.c.alignment}) {
    place.push_back(bytes == best_alignment ? 1.0F : std::log2(static_cast<float>(bytes)) / 16);
  }
  const bool is_f32 = gemm.input_type() == ElementType::F32;
  const WeightFormat& weights = gemm.weights;
  const std::initializer_list<std::pair<bool, float>> flags{{!gemm.a.k_major, 1},
                                                            {gemm.b.k_major, 1},
                                                            {gemm.input_type() == ElementType::F16, 0.125},
                                                            {gemm.c.type == ElementType::F32 && !is_f32, 0.5},
                                                            {gemm.epilogue.reads_c, 0.25},
                                                            {gemm.epilogue.bias == Bias::Column, 0.125},
                                                            {gemm.epilogue.bias == Bias::Row, 0.125},
                                                            {gemm.epilogue.activation == Activation::Relu, 0.125},
                                                            {gemm.epilogue.activation == Activation::Gelu, 0.25},
                                                            {gemm.epilogue.activation == Activation::Silu, 0.25},
                                                            {size_of(gemm.input_type()) == 2, 4},
                                                            {gemm.input_type() == ElementType::E4M3, 4},
                                                            {has_math(gemm.input_type()) && gemm.math == Math::Fma, 4},
                                                            {gemm.math == Math::Split, 4},
                                                            {gemm.math == Math::Tf32, 4},
                                                            {gemm.epilogue.is_gated(), 1},
                                                            {weights.has_zeros, 0.25}};
  for (const auto& [is_set, weight] : flags) place.push_back(is_set ? weight : 0);
  place.push_back(weights.is_quantized() ? 16.0F / static_cast<float>(weights.group) : 0);
  place.push_back(scaling_coordinate(gemm.a.scaling));
  place.push_back(scaling_coordinate(gemm.b.scaling));
  place.push_back(8 * static_cast<float>(class_of(gemm)));
  return place;
}

}  // namespace autotune::gemm
