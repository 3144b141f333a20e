#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "gemm/families/hopper/pipeline.hpp"
#include "gemm/families/soft_maximum.hpp"
#include "gemm/linear/hopper/block.hpp"

namespace autotune::gemm::linear {
namespace {

constexpr std::array<int64_t, 10> stage_counts{2, 3, 4, 5, 6, 7, 8, 10, 12, 16};

/// What an SM spends on one k of one tile, while it holds `resident` blocks. That is bound by the tensor cores, by
/// decoding weights, by one consumer's chain of waits, by what the SM and L2 deliver, or by too few bytes in flight.
double clocks_for_k(const HopperBlock& block, const Tiling& tiling, double resident, double busy_share) {
  const Gemm& gemm = block.gemm;
  const double bytes = real(size_of(gemm.a.type));
  const double width = block.swaps ? tiling.tokens : real(block.tile.n);
  const double slab = std::max(width + 10, gemm.weights.is_quantized() ? 26.0 : 40.0) * bytes / 60;
  const double group_k = gemm.weights.is_quantized() ? real(gemm.weights.group) : 128;
  const double promoting =
      block.promotes() ? (width * (block.swaps && has_block_scales(gemm) ? 1.5 : 0.6) + 70) / group_k : 0;
  const double decoding = !gemm.weights.is_quantized() ? 0 : block.scales_weights ? 1.2 : 1;
  const double slabs = real(block.tile.m / 64);
  const double chain =
      real(block.slabs()) * (slab + promoting + (block.promotes() ? decoding : 0)) + 120 / real(block.tile_k);

  const double weights = real(block.weights()) * weight_bytes(gemm);
  const double tokens = std::min(tiling.tokens, real(gemm.shape.m)) * bytes;
  const double l2 = (weights + tokens / real(block.cluster)) / 42 * busy_share;
  const double latency = 1300 / real((block.stages - 1) * block.tile_k);
  return soft_maximum<6>({slabs * slab, slabs * (decoding + promoting / 2), std::max(chain, latency) / resident,
                          (weights + tokens) / 64, l2});
}

class LinearHopper final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "hopper"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"tile_m", {64, 128, 256}},
        {"tile_n", {8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256}},
        {"tile_k", {64, 128, 256}},
        {"stages", {stage_counts.begin(), stage_counts.end()}},
        {"cluster", {1, 2}},
        {"cluster_k", {1, 2, 4, 8}},
        {"swap", {1, 0}},
        scale_parameter(),
        {"store", {"tma", "direct"}},
        {"schedule", {"static", "dynamic"}},
        {"band", {8, 4, 16}},
        {"dependent", {0, 1}}};
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{{"store", {"direct"}},
                                                 {"scale", {"sums"}},
                                                 {"cluster_k", {1}},
                                                 {"schedule", {"static"}},
                                                 {"tile_k", {128, 64}}};
    return remedies;
  }

  Objection why_unfit() const override {
    return device().architecture != 90 ? "it needs sm_90" : HopperBlock::why_unfit(gemm());
  }

  Objection why_invalid(const Config& config) const override { return block_of(config).why_invalid(); }
  Plan plan(const Config& config) const override { return block_of(config).plan(); }

  Cost cost(const Config& config) const override {
    const HopperBlock block = block_of(config);
    const Tiling tiling = block.tiling();
    const int64_t size = block.cluster * block.cluster_k;
    const double share = tiling.count / real(Pipeline::resident_clusters(device(), size));
    // A grouped product's tiles differ in size, so its time does not grow in whole waves.
    const double on_busiest = gemm().grouping != Grouping::None && share > 1 ? share + 0.5 : std::ceil(share);
    const double resident = std::min(real(block.blocks_per_sm()), on_busiest);
    const double busy_share = tiling.count * real(size) / real(device().sm_count) / on_busiest;
    const double depth = std::ceil(tiling.depth / real(block.tile_k * block.cluster_k)) * real(block.tile_k);

    const double results = tiling.tokens * real(block.weights() / halves(gemm()) * size_of(gemm().c.type));
    const double merging = block.cluster_k > 1 ? 400 + 80 * real(block.cluster_k) + results / 4 : 0;
    const double finishing = 250 + results / (block.stores_by_tma ? 33 : 4) / real(block.cluster_k) + merging +
                             450 * real(block.promotes() ? block.store_waits() : 0);
    const double starting = 300 + (block.cluster > 1 ? 800 : 0) + (block.stores_by_tma ? 300 : 0);
    // Blocks that divide K are not persistent, so each wave of them waits for its first loads.
    const double restarting = block.cluster_k > 1 ? (std::ceil(on_busiest / resident) - 1) * 3000 : 0;
    Cost made = cost_of({on_busiest * depth * clocks_for_k(block, tiling, resident, busy_share),
                         starting + restarting + finishing * on_busiest / resident});
    made.memory = linear::memory_time(gemm(), device());
    made.busy_share = busy_share;
    // Clearing a dynamic schedule's counter takes a launch. Without one, some blocks get more of the larger tiles.
    if (block.is_dynamic) made.pass_launches += Seconds(1.5e-6);
    const bool is_uneven = gemm().grouping != Grouping::None && share > 1 && !block.is_dynamic;
    return made.slowed_by((is_uneven ? 1.03 : 1) * (block.band == 8 ? 1 : 1.004) * (block.is_dependent ? 1.004 : 1));
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const int64_t bytes = size_of(gemm().a.type);
    return {reuse_of(config, "block", tile_of(config), bytes),
            reuse_of(config, "warpgroup", {64, tile_of(config).n}, bytes)};
  }

  Settings usual_options() const override { return {{"schedule", "static"}, {"band", 8}, {"dependent", 0}}; }

  std::vector<Config> fitted(const Config& given) const override {
    Config config = given;
    if (!HopperBlock::can_store_by_tma(gemm())) set_value(config, "store", "direct");
    if (!can_scale_weights(gemm())) set_value(config, "scale", "sums");
    set_value(config, "schedule", "static");
    return with_dynamic_schedules(Template::fitted(config));
  }

  std::vector<Config> defaults() const override {
    std::vector<Config> configs;
    const int64_t groups = gemm().grouping == Grouping::M ? gemm().shape.batch : 1;
    // Tiles are sized for 1.5 times a group's mean rows, since a second tile would read the group's weights again.
    const int64_t rows = groups > 1 ? gemm().shape.m * 3 / 2 / groups + 4 : gemm().shape.m;
    if (rows <= 128 && gemm().grouping != Grouping::K) {
      const int64_t width = std::max<int64_t>(std::bit_ceil(static_cast<uint32_t>(rows)), groups > 1 ? 16 : 8);
      for (const int64_t height : {64, 128, 256}) {
        add(configs, {height, width}, 1, 1, true, 1);
        add(configs, {height, width}, 1, 1, true, 2);
        for (const int64_t cluster_k : {2, 4}) add(configs, {height, width}, 1, cluster_k, true, 2);
        add(configs, {height, width}, 1, 2, true, 4);
      }
      if (rows <= 16 && !configs.empty()) return with_dynamic_schedules(configs);
    }
    for (const Tile tile :
         {Tile{128, 256}, {256, 160}, {256, 144}, {256, 128}, {128, 192}, {128, 128}, {128, 64}, {64, 64}}) {
      for (const int64_t cluster : {2, 1})
        add(configs, tile, cluster, 1, size_of(gemm().a.type) == 2 || halves(gemm()) == 2, 1);
    }
    return with_dynamic_schedules(configs);
  }

 private:
  HopperBlock block_of(const Config& config) const { return {gemm(), device(), config}; }

  /// Adds a dynamic form of each config that is expected to gain by it. The static ones stay, as they need no scratch.
  std::vector<Config> with_dynamic_schedules(std::vector<Config> configs) const {
    for (size_t i = 0, count = gemm().grouping == Grouping::None ? 0 : configs.size(); i < count; ++i) {
      Config dynamic = configs[i];
      set_value(dynamic, "schedule", "dynamic");
      if (!why_invalid(dynamic) && cost(dynamic).total() < cost(configs[i]).total())
        configs.push_back(std::move(dynamic));
    }
    return configs;
  }

  /// Adds the config with the most stages that let this many blocks share an SM, if there is one.
  void add(std::vector<Config>& configs, Tile tile, int64_t cluster, int64_t cluster_k, bool swaps,
           int64_t blocks) const {
    const bool is_wide = tile.n >= 64;
    const int64_t chunk_k = HopperBlock::chunk_k(gemm());
    const bool has_two_chunks = !is_wide && ceil_div(gemm().shape.k, chunk_k) % 2 == 0;  // That halves the waits.
    const bool by_tma = is_wide && cluster_k == 1 && HopperBlock::can_store_by_tma(gemm());
    Config config = parse_settings(
        fmt::format("tile_m={} tile_n={} tile_k={} stages=2 cluster={} cluster_k={} swap={:d} scale={} store={} "
                    "schedule=static band=8 dependent=0",
                    tile.m, tile.n, chunk_k * (has_two_chunks ? 2 : 1), cluster, cluster_k, swaps,
                    is_wide && can_scale_weights(gemm()) ? "weights" : "sums", by_tma ? "tma" : "direct"));
    if (why_invalid(config)) return;
    HopperBlock block = block_of(config);
    for (const int64_t stages : stage_counts) {
      block.stages = stages;
      if ((block.shared_bytes(by_tma ? 1 : 0) + 1024) * blocks <= device().shared_bytes_per_sm)
        set_value(config, "stages", stages);
    }
    if (std::ranges::count(configs, config) > 0) return;
    configs.push_back(config);
    // With one stage fewer, shared memory has room for all the output boxes.
    if (const HopperBlock full = block_of(config); full.promotes() && full.store_waits() > 1 && full.stages == 4) {
      set_value(config, "stages", 3);
      configs.push_back(std::move(config));
    }
  }
};

}  // namespace

std::unique_ptr<const Template> make_hopper(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<LinearHopper>(gemm, device);
}

}  // namespace autotune::gemm::linear
