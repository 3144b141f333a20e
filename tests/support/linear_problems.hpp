// Random scaled, quantized, gated and grouped problems, each with a random valid config.
#pragma once

#include <fmt/core.h>

#include "gemm/linear/linear.hpp"
#include "support/problems.hpp"

namespace autotune::test {

struct LinearKind {
  const char* label;
  const char* operands;  // 16-bit, or `scaling=...` or `weights=...`.
  gemm::Grouping grouping = gemm::Grouping::None;
  bool is_gated = false;
};

inline const std::vector<LinearKind> linear_kinds{{"row_scales", "scaling=row"},
                                                  {"block_scales", "scaling=block"},
                                                  {"int4", "weights=int4"},
                                                  {"mxfp4", "weights=mxfp4"},
                                                  {"e4m3_weights", "weights=e4m3"},
                                                  {"gated", "", gemm::Grouping::None, true},
                                                  {"gated_block_scales", "scaling=block", gemm::Grouping::None, true},
                                                  {"gated_int4", "weights=int4", gemm::Grouping::None, true},
                                                  {"grouped", "", gemm::Grouping::M},
                                                  {"grouped_row_scales", "scaling=row", gemm::Grouping::M},
                                                  {"grouped_block_scales", "scaling=block", gemm::Grouping::M},
                                                  {"grouped_int4", "weights=int4", gemm::Grouping::M},
                                                  {"grouped_gated", "", gemm::Grouping::M, true},
                                                  {"grouped_gated_mxfp4", "weights=mxfp4", gemm::Grouping::M, true},
                                                  {"weight_gradient", "", gemm::Grouping::K}};

inline void set_random_operands(gemm::Gemm& problem, const Settings& operands, std::mt19937& random) {
  problem.set_input_type(pick<ElementType>(random, {ElementType::F16, ElementType::BF16}));
  if (find_value(operands, "scaling") != nullptr) {
    problem.set_input_type(ElementType::E4M3);
    problem.set_scaling(word(operands, "scaling") == "row"
                            ? pick<std::string>(random, {"row", "row", "tensor+row", "row+tensor"})
                            : pick<std::string>(random, {"block", "block", "block", "1x128+row", "tensor+128x128",
                                                         "1x128", "128x128+1x128"}));
  } else if (find_value(operands, "weights") != nullptr) {
    std::string format = word(operands, "weights");
    if (format != "mxfp4") format += pick<std::string>(random, {"", "", "+g64", "+g32"});
    if (format.starts_with("int4")) format += pick<std::string>(random, {"", "", "+zeros", "+f16+zeros", "+f32"});
    problem.weights = gemm::WeightFormat::read(format, problem.input_type());
  }
}

inline gemm::Gemm random_linear_problem(const LinearKind& kind, std::mt19937& random) {
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  const auto size = [&](const std::vector<int64_t>& limits) {
    const int64_t length = 1 + static_cast<int64_t>(random()) % pick(random, limits);
    return round_up(length, pick<int64_t>(random, {1, 8, 16, 16, 64, 128}));
  };
  gemm::Gemm problem{.grouping = kind.grouping};
  set_random_operands(problem, parse_settings(kind.operands), random);
  problem.shape = {one_in(2) ? size({150, 1200}) : 1 + static_cast<int64_t>(random() % (one_in(2) ? 20 : 700)),
                   size({150, 700}) * (kind.is_gated ? 2 : 1), size({200, 1500})};
  if (kind.grouping != gemm::Grouping::None) problem.shape.batch = pick<int64_t>(random, {1, 3, 8, 32, 70});
  problem.c.type = one_in(5) ? ElementType::F32 : gemm::default_output(problem.input_type());

  problem.set_layout(kind.grouping == gemm::Grouping::K ? "tn" : "nt");
  if (one_in(5)) problem.a.k_major = !problem.a.k_major;
  if (one_in(3) && !problem.weights.is_quantized()) problem.b.k_major = !problem.b.k_major;
  if (kind.grouping != gemm::Grouping::K) {
    problem.epilogue.set_steps(kind.is_gated
                                   ? pick<std::string>(random, {"swiglu", "bias+swiglu", "geglu"})
                                   : pick<std::string>(random, {"none", "none", "bias", "bias+gelu", "relu"}));
    const bool may_be_column_major = kind.grouping == gemm::Grouping::None && size_of(problem.a.type) == 1;
    if (may_be_column_major && !kind.is_gated && one_in(4)) problem.epilogue.bias = gemm::Bias::Row;
  }
  problem.epilogue.reads_c = !kind.is_gated && one_in(4);
  if (one_in(2)) problem.align_as_contiguous();
  return problem;
}

struct LinearCase {
  gemm::Gemm problem;
  Plan plan;
  std::string description;
};

/// Throws if the template serves next to no such problem.
inline LinearCase random_linear_case(const LinearKind& kind, std::string_view family, const char* fixed,
                                     const DeviceFacts& device, std::mt19937& random) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    const gemm::Gemm problem = random_linear_problem(kind, random);
    const Templates templates = gemm::linear_templates(problem, device);
    const Template& source = *find_template(templates, family);
    if (const auto config = random_config(source, parse_settings(fixed), random)) {
      const Problem key = gemm::to_problem(problem);
      return {problem, source.plan(*config),
              fmt::format("{} {}: {} {}", to_text(key.variant), to_text(key.sizes), family, to_text(*config))};
    }
  }
  throw std::logic_error(fmt::format("{} has no config with {} for {}", family, fixed, kind.label));
}

/// What the cases of a kind are to reach: a template, and some of its settings.
inline std::vector<std::pair<std::string_view, const char*>> linear_aims(const LinearKind& kind) {
  std::vector<std::pair<std::string_view, const char*>> aims{{"direct", ""},
                                                             {"mma", "warps_k=1"},
                                                             {"mma", ""},
                                                             {"mma", "tile_m=8"},
                                                             {"hopper", "store=tma"},
                                                             {"hopper", "store=tma cluster=2"},
                                                             {"hopper", "tile_m=256"},
                                                             {"hopper", "store=direct cluster_k=1"}};
  const std::string_view operands = kind.operands;
  if (kind.grouping == gemm::Grouping::None)
    aims.insert(aims.end(), {{"hopper", "cluster_k=2"}, {"hopper", "cluster_k=8"}});
  if (kind.grouping == gemm::Grouping::M) aims.emplace_back("hopper", "tile_n=16");
  if (kind.grouping != gemm::Grouping::None)
    aims.insert(aims.end(), {{"hopper", "schedule=dynamic cluster=1"}, {"hopper", "schedule=dynamic cluster=2"}});
  // These hold boxes of results in registers.
  if (operands.empty()) aims.emplace_back("hopper", "store=tma tile_m=256 tile_n=128 tile_k=64 stages=4 cluster=2");
  if (operands.empty() && kind.grouping != gemm::Grouping::K)
    aims.emplace_back("hopper", "store=tma tile_m=256 tile_n=144 tile_k=64 stages=4");
  if (operands.starts_with("scaling") && !kind.is_gated)
    aims.insert(aims.end(), {{"hopper", "swap=0 store=tma"}, {"hopper", "swap=0 tile_m=256 tile_n=128"}});
  if (operands.ends_with("4")) aims.insert(aims.end(), {{"hopper", "scale=weights"}, {"mma", "scale=weights"}});
  return aims;
}

}  // namespace autotune::test
