// Random problems and configs for the wide `mma` and `simt`.
#pragma once

#include <stdexcept>

#include "support/problems.hpp"

namespace autotune::test {

struct TiledKind {
  std::string family;
  ElementType type;

  std::string label() const { return family + "_" + std::string(name_of(type)); }
  bool is_on(const DeviceFacts& device) const {
    return family == "simt" || device.architecture == 80 || device.architecture == 90;
  }
};

inline const std::vector<TiledKind> tiled_kinds{
    {"mma", ElementType::F64},   {"mma", ElementType::C128}, {"simt", ElementType::F64}, {"simt", ElementType::C64},
    {"simt", ElementType::C128}, {"simt", ElementType::F32}, {"simt", ElementType::F16}, {"simt", ElementType::BF16}};

/// Thin and ragged sizes, any layout and epilogue, and batches of both kinds. A narrow type has pointer arrays.
inline gemm::Gemm random_tiled_problem(ElementType type, int64_t least_k, std::mt19937& random) {
  const auto size = [&](int64_t most) {
    const auto drawn = static_cast<int64_t>(random() % pick<uint32_t>(random, {2, 40, 150, 400, 400}));
    return round_up(1 + drawn % most, pick<int64_t>(random, {1, 2, 2, 16}));
  };
  const int64_t widest = least_k > 10000 ? 16 : 400;
  const gemm::Shape shape{size(widest), size(widest), least_k - 1 + size(400), pick<int64_t>(random, {1, 1, 3})};
  gemm::Gemm problem = gemm::plain_product(shape, type, type);
  problem.set_layout(gemm::layout_names[random() % 4]);
  problem.has_pointer_arrays = !is_wide(type) || random() % 5 == 0;
  if (random() % 3 != 0) {
    problem.epilogue.bias = pick<gemm::Bias>(random, {gemm::Bias::None, gemm::Bias::Column, gemm::Bias::Row});
    if (!is_complex(type) && random() % 2 == 0)
      problem.epilogue.activation = static_cast<gemm::Activation>(1 + random() % 3);
    problem.epilogue.reads_c = random() % 2 == 0;
  }
  if (shape.batch > 1 && !problem.has_pointer_arrays)
    (random() % 2 == 0 ? problem.a : problem.b).is_shared = random() % 2 == 0;
  problem.align_as_contiguous();
  return problem;
}

struct TiledCase {
  gemm::Gemm problem;
  Config config;
  Plan plan;
};

inline TiledCase random_tiled_case(const TiledKind& kind, std::string_view fixed, int64_t least_k,
                                   const DeviceFacts& device, std::mt19937& random) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    const gemm::Gemm problem = random_tiled_problem(kind.type, least_k, random);
    const Templates templates = templates_of(problem, device);
    const Template& source = *find_template(templates, kind.family);
    if (const auto config = random_config(source, parse_settings(fixed), random))
      return {problem, *config, source.plan(*config)};
  }
  throw std::runtime_error(kind.label() + " serves next to nothing with " + std::string(fixed));
}

}  // namespace autotune::test
