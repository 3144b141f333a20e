#include "gemm/families/family.hpp"

#include <algorithm>

namespace autotune::gemm {

bool Family::splits_evenly(const Config& config) {
  const auto* count = std::get_if<int64_t>(find_value(config, "split_k"));
  return count != nullptr && *count > 1;
}

Config Family::portfolio_form(Config config) const {
  if (splits_evenly(config)) set_value(config, "split_k", 2);
  for (const auto& [name, value] : usual_options()) set_value(config, name, value);
  return config;
}

Reuse Family::reuse_of(const Config& config, std::string_view level, Tile tile, int64_t element_bytes) const {
  const Value* swap = find_value(config, "swap");
  const bool swaps = swap != nullptr && *swap == Value(1);
  const int64_t rows = std::min(tile.m, swaps ? gemm().shape.n : gemm().shape.m);
  const int64_t columns = std::min(tile.n, swaps ? gemm().shape.m : gemm().shape.n);
  const double flops_per_term = is_complex(gemm().input_type()) ? 8 : 2;
  return {level, tile.m, tile.n, flops_per_term * real(rows * columns) / real((rows + columns) * element_bytes)};
}

Cost Family::cost_of(Clocks clocks) const {
  const Seconds clock(1 / real(device_.clock_hz));
  return {.launch = Seconds(2e-6),
          .loop = clocks.loop * clock,
          .finish = clocks.finish * clock,
          .memory = memory_time(gemm_, device_),
          .has_misaligned_stores = gemm_.c.alignment < best_alignment};
}

Cost Family::cost_of(Clocks clocks, const Passes& passes, const Cover& cover) const {
  const KPartition k_partition = passes.k_partition(cover);
  const Gemm& view = passes.view();
  Cost made = cost_of(clocks);
  made.add(passes.cost(k_partition));
  const int64_t workers = std::min(device_.sm_count / clocks.sms_per_tile, cover.resident);
  const double depth = real(tile_count(view.shape, cover.tile)) * real(round_up(view.shape.k, cover.tile_k));
  made.busy_share = depth * real(clocks.sms_per_tile) / real(device_.sm_count) /
                    k_partition.load(std::max<int64_t>(workers, 1)).depth;
  made.has_misaligned_loads = std::min(view.a.alignment, view.b.alignment) < best_alignment;
  return made;
}

std::vector<Config> Family::with_split_counts(Config config, const Shape& shape, const Cover& cover) const {
  std::vector<Config> valid;
  if (!splits_evenly(config)) {
    if (!why_invalid(config)) valid.push_back(std::move(config));
    return valid;
  }
  const int64_t least_depth = std::max<int64_t>(cover.tile_k * cover.cluster_k, 64);
  int64_t count = std::max<int64_t>(filling_split_k(shape, cover.tile, cover.resident, least_depth), 2);
  for (int tries = 0; tries < 3 && count > 1; ++tries, count = split_count_within(count / 2)) {
    set_value(config, "split_k", count);
    if (!why_invalid(config)) valid.push_back(config);
  }
  return valid;
}

}  // namespace autotune::gemm
