#include "gemm/problem/measures.hpp"

#include <algorithm>
#include <cmath>

#include "gemm/problem/batch_kinds.hpp"

namespace autotune::gemm {
namespace {

Resource unit_for(const Gemm& gemm) {
  if (gemm.input_type() == ElementType::F16) return Resource::F16;
  if (gemm.input_type() == ElementType::BF16) return Resource::Bf16;
  if (gemm.input_type() == ElementType::E4M3) return Resource::E4m3;
  if (real_type_of(gemm.input_type()) == ElementType::F64) return Resource::F64;
  return gemm.math == Math::Tf32 ? Resource::Tf32 : Resource::Fma;
}

/// Of one matrix with `extent` rows of A or columns of B. A single factor is not counted.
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
Position size_coordinates(const Gemm& gemm) {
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
  // A multiply-add takes at least three of f16 in f32. In int8 it takes 14 in f64 and c64, and 30 in c128, and a
  // complex one counts as four.
  if (real_type_of(type) == ElementType::F32) least.units.push_back({Resource::F16, 3});
  if (is_wide(type))
    least.units.push_back({Resource::I8, (type == ElementType::C128 ? 30.0 : 14.0) / (is_complex(type) ? 4 : 1)});
  return least;
}

// Products that need different configs lie at least 8 apart: those with other kinds of arithmetic, scales or weights,
// and those that are plain from the rest. f16 is next to bf16.
Position position(const Gemm& given) {
  const Gemm gemm = batch_kind_of(given) ? without_run_time_options(given) : given;
  Position place = size_coordinates(gemm);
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
                                                            {!gemm.is_plain(), 8},
                                                            {gemm.grouping == Grouping::K, 8},
                                                            {gemm.epilogue.is_gated(), 1},
                                                            {weights.code == WeightCode::Int4, 8},
                                                            {weights.code == WeightCode::Mxfp4, 8},
                                                            {weights.code == WeightCode::E4m3, 8},
                                                            {weights.has_zeros, 0.25},
                                                            {gemm.input_type() == ElementType::F64, 8},
                                                            {gemm.input_type() == ElementType::C64, 8},
                                                            {gemm.input_type() == ElementType::C128, 8},
                                                            {gemm.has_pointer_arrays, 8}};
  for (const auto& [is_set, weight] : flags) place.push_back(is_set ? weight : 0);
  place.push_back(weights.is_quantized() ? 16.0F / static_cast<float>(weights.group) : 0);
  place.push_back(scaling_coordinate(gemm.a.scaling));
  place.push_back(scaling_coordinate(gemm.b.scaling));
  return place;
}

}  // namespace autotune::gemm
