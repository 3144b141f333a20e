// Kernels that, without their proxy fence, free a pipeline stage for TMA while a read of it is in flight.
#pragma once

#include <fmt/core.h>

#include <stdexcept>

#include "support/problems.hpp"

namespace autotune::test {

struct StageReader {
  gemm::Gemm problem;
  Plan plan;
  std::string description;
};

/// For an sm_90 device. The tiles are small, so that other kernels fit on the SM too, and K wraps around the ring.
inline std::vector<StageReader> stage_readers(const DeviceFacts& device) {
  const auto product = [](ElementType type) {
    gemm::Gemm problem = gemm::plain_product({752, 840, 1408}, type, gemm::default_output(type));
    problem.set_layout("nt");
    return problem;
  };
  gemm::Gemm block_scaled = product(ElementType::E4M3);
  block_scaled.set_scaling("block");
  gemm::Gemm int4 = product(ElementType::BF16);
  int4.weights = gemm::WeightFormat::read("int4+g64+f32", ElementType::BF16);

  std::vector<StageReader> readers;
  const auto add = [&](const gemm::Gemm& problem, std::string_view family, const std::string& config) {
    const Templates templates = templates_of(problem, device);
    const Template& source = *find_template(templates, family);
    if (const auto reason = source.why_invalid(parse_settings(config)))
      throw std::logic_error(fmt::format("{}: {}", config, *reason));
    readers.push_back(
        {problem, source.plan(parse_settings(config)), to_text(gemm::to_problem(problem).variant) + " " + config});
  };
  const std::string linear =
      " tile_k=128 stages=4 cluster=1 cluster_k=1 swap=1 scale=sums store=direct schedule=static band=4 dependent=0";
  add(block_scaled, "hopper", "tile_m=64 tile_n=16" + linear);
  add(int4, "hopper", "tile_m=128 tile_n=8" + linear);
  add(product(ElementType::F64), "mma",
      "tile_m=32 tile_n=64 tile_k=32 warps_m=2 warps_n=1 warps_k=4 stages=2 loads=tma cluster_k=1 split_k=1");
  return readers;
}

}  // namespace autotune::test
