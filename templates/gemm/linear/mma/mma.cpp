#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/architecture.hpp"
#include "gemm/linear/family.hpp"

namespace autotune::gemm::linear {
namespace {

/// A config of mma.cu, applied to a problem.
struct MmaBlock {
  MmaBlock(const Gemm& problem, const Config& config)
      : gemm(problem),
        tile(tile_of(config)),
        warp{integer(config, "warp_m"), integer(config, "warp_n")},
        warps_k(integer(config, "warps_k")),
        stages(integer(config, "stages")),
        scales_weights(linear::scales_weights(config)) {}

  int64_t threads() const { return tile.m / warp.m * (tile.n / warp.n) * warps_k * 32; }
  int64_t stage_k() const { return warps_k * (gemm.weights.is_quantized() || size_of(gemm.a.type) == 1 ? 128 : 64); }
  bool promotes() const { return has_block_scales(gemm) || (gemm.weights.is_quantized() && !scales_weights); }
  Tiling tiling() const { return {gemm, {tile.m, tile.n / halves(gemm)}, warp.m}; }

  /// The sums, any partial sums, a lane's quantized values, and the tokens' fragments.
  int64_t registers() const {
    const int64_t values = gemm.weights.is_quantized() ? warp.n / unit_rows * gemm.weights.unit_bytes() / 112 : 0;
    return warp.m * warp.n / 32 * (promotes() ? 2 : 1) + values + warp.m / 2 + 48;
  }

  /// As `Shared` in mma.cu.
  int64_t shared_bytes() const {
    const auto padded = [&](bool k_major, int64_t extent) {
      return 2 * (k_major ? extent * (stage_k() + 8) : stage_k() * (extent == 8 ? 8 : extent + 8));
    };
    const int64_t weights = gemm.weights.is_quantized() ? warps_k * tile.n / unit_rows * gemm.weights.unit_bytes()
                                                        : halves(gemm) * padded(gemm.b.k_major, tile.n / halves(gemm));
    return std::max(stages * (padded(gemm.a.k_major, tile.m) + weights), (warps_k - 1) * tile.m * tile.n * 4);
  }

  /// Whether A can be read in aligned vectors of 8 elements. It cannot if groups divide its contiguous dimension,
  /// since a group may start anywhere.
  bool is_a_aligned() const {
    return gemm.a.alignment >= 8 * size_of(gemm.a.type) &&
           gemm.grouping != (gemm.a.k_major ? Grouping::K : Grouping::M);
  }
  bool is_b_aligned() const {
    return gemm.b.alignment >= 8 * size_of(gemm.b.type) &&
           (gemm.b.k_major ? gemm.grouping != Grouping::K : halves(gemm) == 1 || gemm.c_columns() % 8 == 0);
  }

  const Gemm& gemm;
  Tile tile;
  Tile warp;
  int64_t warps_k;
  int64_t stages;
  bool scales_weights;
};

class LinearMma final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "mma"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{{"tile_m", {8, 16, 32, 64, 128}},
                                                   {"tile_n", {16, 32, 64, 128, 256}},
                                                   {"warp_m", {8, 16, 32, 64}},
                                                   {"warp_n", {16, 32, 64}},
                                                   {"warps_k", {1, 2, 4, 8}},
                                                   {"stages", {2, 3, 4, 6}},
                                                   scale_parameter(),
                                                   {"dependent", {0, 1}}};
    return parameters;
  }

  Objection why_unfit() const override {
    if (device().architecture < 80) return "it needs sm_80 or later";
    if (gemm().weights.is_quantized() && halves(gemm()) == 2 && gemm().c_columns() % unit_rows != 0)
      return "a gate on quantized weights needs halves of a multiple of 16 columns";
    return why_not_tiled(gemm().shape);
  }

  Objection why_invalid(const Config& config) const override {
    const MmaBlock block(gemm(), config);
    if (block.warp.m > block.tile.m || block.warp.n > block.tile.n) return "a warp's tile must fit in the block's";
    if (block.warp.n < 16 * halves(gemm())) return "a warp needs 16 columns of each half of a gated B";
    if (block.threads() > 512) return "a block has at most 16 warps";
    if (block.registers() > std::min<int64_t>(registers_per_sm / block.threads(), 240))
      return "the sums do not fit in registers";
    if (block.shared_bytes() > device().shared_bytes_per_block) return "the stages do not fit in shared memory";
    if (block.scales_weights && !can_scale_weights(gemm())) return "only weights with scales of A's type are scaled";
    if (integer(config, "dependent") != 0 && !device().overlaps_kernels()) return "a dependent launch needs sm_90";
    return block.tiling().why_too_many();
  }

  Plan plan(const Config& config) const override {
    const MmaBlock block(gemm(), config);
    const Settings macros{{"TILE_M", block.tile.m},
                          {"TILE_N", block.tile.n},
                          {"WARP_M", block.warp.m},
                          {"WARP_N", block.warp.n},
                          {"WARPS_K", block.warps_k},
                          {"STAGES", block.stages},
                          {"THREADS", block.threads()},
                          {"SCALES_WEIGHTS", int64_t{block.scales_weights}},
                          {"A_ALIGNED", int64_t{block.is_a_aligned()}},
                          {"B_ALIGNED", int64_t{block.is_b_aligned()}},
                          {"SHARED_BYTES", block.shared_bytes()}};
    Launch launch{linear::make_kernel(gemm(), architecture_name(device()), "gemm/linear/mma/mma.cu", "linear_mma",
                                      macros, Output::Transposed)};
    launch.grid.x = block.tiling().most;
    launch.is_grid_a_bound = gemm().grouping == Grouping::M;
    launch.block.x = block.threads();
    launch.shared_bytes = block.shared_bytes();
    launch.dependent = integer(config, "dependent") != 0;
    launch.arguments = {product_words(gemm())};
    return {{launch}};
  }

  // A stage is bound by the tensor cores, by decoding weights, by the SM's intake, or by the loads' latency.
  Cost cost(const Config& config) const override {
    const MmaBlock block(gemm(), config);
    const Tiling tiling = block.tiling();
    const double on_busiest = std::ceil(tiling.count / real(device().sm_count));
    const double resident = std::min(
        on_busiest, real(std::max<int64_t>(
                        resident_blocks(device(), block.threads(), block.registers(), block.shared_bytes()), 1)));
    const double k = real(block.stage_k());
    const double weights = real(block.tile.n) * k;
    const double tensor =
        weights * tiling.tokens * 2 / nearest_architecture(device().architecture).mma_sync_bytes_per_clock;
    const double decoding = weights * tiling.tokens / real(block.warp.m) / (gemm().weights.is_quantized() ? 50 : 64);
    const bool is_async = block.is_a_aligned() && block.is_b_aligned() && size_of(gemm().a.type) == 2;
    const double intake = (weights * weight_bytes(gemm()) + tiling.tokens * k * 2) / (is_async ? 32 : 8);
    const double starved = std::max(8 / (resident * real(block.threads() / 32)), 1.0);
    const double latency = (is_async ? 1200 / real(block.stages - 1) : 3000) / resident;
    const double stage =
        std::max({(std::max(tensor, decoding) + 0.3 * std::min(tensor, decoding)) * starved, intake, latency});

    Cost made = cost_of({on_busiest * std::ceil(tiling.depth / k) * stage,
                         on_busiest / resident * 1500 + on_busiest * tiling.tokens * real(block.tile.n) / 4});
    made.memory = linear::memory_time(gemm(), device()) * 1.1;
    made.busy_share = tiling.count / real(device().sm_count) / on_busiest;
    made.has_misaligned_loads = !is_async;
    return made.slowed_by(integer(config, "dependent") != 0 ? 1.004 : 1);
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const MmaBlock block(gemm(), config);
    return {reuse_of(config, "block", block.tile, 2), reuse_of(config, "warp", block.warp, 2)};
  }

  std::vector<Config> defaults() const override {
    struct Default {
      Tile tile, warp;
      int64_t warps_k, stages;
    };
    constexpr auto blocks = std::to_array<Default>({{{8, 32}, {8, 16}, 8, 4},
                                                    {{8, 32}, {8, 16}, 4, 4},
                                                    {{8, 32}, {8, 32}, 4, 3},
                                                    {{16, 64}, {16, 32}, 2, 4},
                                                    {{32, 64}, {32, 32}, 2, 3},
                                                    {{32, 64}, {16, 32}, 1, 2},
                                                    {{64, 128}, {64, 32}, 1, 3},
                                                    {{128, 128}, {64, 32}, 1, 2},
                                                    {{128, 128}, {64, 64}, 1, 2}});
    std::vector<Config> configs;
    configs.reserve(blocks.size());
    for (const auto& [tile, warp, warps_k, stages] : blocks) {
      configs.push_back(parse_settings(fmt::format(
          "tile_m={} tile_n={} warp_m={} warp_n={} warps_k={} stages={} scale={} dependent=0", tile.m, tile.n, warp.m,
          warp.n, warps_k, stages, warp.m > 32 && can_scale_weights(gemm()) ? "weights" : "sums")));
    }
    return configs;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{{"scale", {"sums"}}, {"stages", {3, 2}}};
    return remedies;
  }

  Settings usual_options() const override { return {{"dependent", 0}}; }
};

}  // namespace

std::unique_ptr<const Template> make_mma(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<LinearMma>(gemm, device);
}

}  // namespace autotune::gemm::linear
