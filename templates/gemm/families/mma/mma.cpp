#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/architecture.hpp"
#include "gemm/families/family.hpp"
#include "gemm/families/ring.hpp"
#include "gemm/passes/split.hpp"

namespace autotune::gemm {
namespace {

struct WarpTiling {
  explicit WarpTiling(const Config& config)
      : tile(tile_of(config)),
        tile_k(integer(config, "tile_k")),
        warp{integer(config, "warp_m"), integer(config, "warp_n")},
        stages(integer(config, "stages")),
        band(integer(config, "band")) {}

  int64_t warps() const { return tile.m / warp.m * (tile.n / warp.n); }

  Tile tile;
  int64_t tile_k;
  Tile warp;
  int64_t stages;
  int64_t band;
};

class Mma final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "mma"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"tile_m", {16, 32, 64, 128, 256}},
        {"tile_n", {16, 32, 64, 128, 256}},
        {"tile_k", {16, 32, 64}},
        {"warp_m", {16, 32, 64}},
        {"warp_n", {16, 32, 64}},
        {"stages", {2, 3, 4, 5, 6, 8}},
        {"band", {1, 4, 8, 16}},
        repack_parameter(),
        split_k_parameter(),
    };
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{repack_parameter(), {"split_k", {1}}};
    return remedies;
  }

  Objection why_unfit() const override {
    if (device().architecture < 80) return "it needs sm_80 or later";
    if (gemm().input_type() == ElementType::E4M3) return "it does not serve e4m3";
    return why_not_on_tensor_cores(gemm());
  }

  Objection why_invalid(const Config& config) const override {
    const WarpTiling t(config);
    if (const int64_t bytes = t.tile_k * term_bytes(); bytes != 64 && bytes != 128)
      return "tile_k elements must take 64 or 128 bytes";
    if (t.warp.m > t.tile.m || t.warp.n > t.tile.n) return "a warp's tile is larger than the block's";
    if (t.warps() < 2 || t.warps() > 16) return "a block has 2 to 16 warps";
    if (registers(t) > 255 || blocks_per_sm(t) == 0 || shared_bytes(t) > device().shared_bytes_per_block) {
      return "the block needs more registers or shared memory than an SM has";
    }
    const Passes passes = tensor_passes(config);
    if ((!passes.view().a.k_major && t.tile.m < 32) || (!passes.view().b.k_major && t.tile.n < 32)) {
      return "a tile must span at least 32 elements of its operand's lines";
    }
    return passes.why_invalid(cover(t));
  }

  Plan plan(const Config& config) const override {
    const WarpTiling t(config);
    return tensor_passes(config).plan(cover(t), [&](const Call& call) { return launch(t, call); });
  }

  // As for hopper, but the warps' reads of shared memory and their copies compete with the products.
  Cost cost(const Config& config) const override {
    const WarpTiling t(config);
    const Passes passes = tensor_passes(config);
    const KPartition k_partition = passes.k_partition(cover(t));
    const int64_t resident = std::min(ceil_div(k_partition.items(), device().sm_count), blocks_per_sm(t));
    const double warps = real(resident * t.warps());
    const double bytes = real(terms() * term_bytes());
    const int64_t alignment = std::min(passes.view().a.alignment, passes.view().b.alignment);

    const double tensor = real((terms() == 1 ? 1 : 6) * t.tile.m * t.tile.n * term_bytes()) /
                          nearest_architecture(device().architecture).mma_sync_bytes_per_clock /
                          std::min(1.0, warps / 4);
    const double shared = real(t.warps() * (t.warp.m + t.warp.n) + t.tile.m + t.tile.n) * bytes / 128;
    const double l2 = real(t.tile.m + t.tile.n) * bytes / 32 * passes.straddling() *
                      (alignment == 2   ? 4
                       : alignment == 4 ? 1.5
                                        : 1);
    const double latency = 1400 / real(resident * (t.stages - 1) * t.tile_k);
    const double step = (std::max({tensor, shared, l2, latency}) + 0.1 * (shared + l2 + latency)) * (1 + 0.6 / warps) +
                        20 / real(t.tile_k);
    const double store = real(t.tile.m * t.tile.n * size_of(gemm().c.type)) / 20 + 1500 / real(resident);

    const KPartition::Load load = k_partition.load(device().sm_count);
    const double banding = t.band == 8 ? 1 : 1.02;
    Cost made = cost_of({step * load.depth * banding, store * load.tiles * banding}, passes, cover(t));
    made.launch += Seconds(0.5e-6);
    return made;
  }

  Settings usual_options() const override { return {{"band", 8}}; }

  std::vector<Config> fitted(const Config& given) const override {
    Config config = given;
    fit_repack(config, gemm(), tensor_needs(gemm()));
    return with_split_counts(std::move(config), gemm().shape, cover(WarpTiling(given)));
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const WarpTiling t(config);
    return {reuse_of(config, "block", t.tile, terms() * term_bytes()),
            reuse_of(config, "warp", t.warp, terms() * term_bytes())};
  }

  std::vector<Config> defaults() const override {
    const std::vector<const char*> plain{
        "tile_m=128 tile_n=256 warp_m=64 warp_n=64 stages=4", "tile_m=128 tile_n=128 warp_m=64 warp_n=64 stages=5",
        "tile_m=64 tile_n=128 warp_m=32 warp_n=64 stages=4", "tile_m=64 tile_n=64 warp_m=32 warp_n=32 stages=6",
        "tile_m=16 tile_n=128 warp_m=16 warp_n=32 stages=8"};
    const std::vector<const char*> split{"tile_m=64 tile_n=128 warp_m=32 warp_n=32 stages=4",
                                         "tile_m=128 tile_n=64 warp_m=32 warp_n=32 stages=2",
                                         "tile_m=64 tile_n=64 warp_m=32 warp_n=32 stages=3"};
    std::vector<Config> configs;
    for (const char* tiling : terms() == 1 ? plain : split) {
      const int64_t filling =
          filling_split_k(gemm().shape, tile_of(parse_settings(tiling)), 2 * device().sm_count, 256);
      // Unaligned operands may be read as they are, which needs no scratch, or from a copy.
      for (const auto repack : std::set{least_repack(gemm(), tensor_needs(gemm())),
                                        least_repack(gemm(), tensor_needs(gemm()).and_aligned())}) {
        for (const int64_t splits : std::set<int64_t>{1, filling}) {
          configs.push_back(parse_settings(
              fmt::format("{} tile_k={} band=8 repack={} split_k={}", tiling, 64 / term_bytes(), repack, splits)));
        }
      }
    }
    add_thin_defaults(configs);
    return configs;
  }

 private:
  /// A thin product reads its large operand about once, so to repack that would triple the traffic. It is read as it
  /// is, if it is aligned well enough for cp.async.
  void add_thin_defaults(std::vector<Config>& configs) const {
    const Shape& shape = gemm().shape;
    const bool is_tall = shape.m > shape.n;
    const auto [large, small] =
        is_tall ? std::pair(gemm().a.alignment, gemm().b.alignment) : std::pair(gemm().b.alignment, gemm().a.alignment);
    if (size_of(gemm().input_type()) != 2 || std::min(shape.m, shape.n) > 128 || large < 4 || large == best_alignment)
      return;
    const char* repack = small == best_alignment ? "none" : is_tall ? "b" : "a";
    for (const Tile tile : {is_tall ? Tile{256, 64} : Tile{64, 256}, Tile{128, 128}}) {
      for (const int64_t waves : {1, 3}) {
        configs.push_back(parse_settings(
            fmt::format("tile_m={} tile_n={} tile_k=64 warp_m=32 warp_n=32 stages=3 band=8 repack={} split_k={}",
                        tile.m, tile.n, repack, filling_split_k(shape, tile, waves * device().sm_count, 256))));
      }
    }
  }

  int64_t terms() const { return tensor_needs(gemm()).terms ? split_terms : 1; }
  int64_t term_bytes() const { return size_of(term_type(gemm())); }
  Passes tensor_passes(const Config& config) const { return {gemm(), device(), tensor_needs(gemm()), config}; }

  Cover cover(const WarpTiling& t) const {
    return {.tile = t.tile,
            .tile_k = t.tile_k,
            .resident = device().sm_count * blocks_per_sm(t),
            .raster = {.band = t.band},
            .k_per_addition = terms() > 1 ? 16 : 1,
            .truncates = terms() == 1};
  }

  /// Sums, two sets of fragments, the partial sums of split terms, and addresses.
  int64_t registers(const WarpTiling& t) const {
    return t.warp.m * t.warp.n / 32 + terms() * (t.warp.m + t.warp.n) / 2 + (terms() > 1 ? t.warp.n / 2 : 0) + 48;
  }

  int64_t shared_bytes(const WarpTiling& t) const {
    return std::max(t.stages * terms() * (t.tile.m + t.tile.n) * t.tile_k * term_bytes(),
                    t.warps() * 8 * (t.warp.n + 8) * 4);
  }

  int64_t blocks_per_sm(const WarpTiling& t) const {
    return resident_blocks(device(), t.warps() * 32, registers(t), shared_bytes(t));
  }

  Launch launch(const WarpTiling& t, const Call& call) const {
    const Ring ring{.tile = t.tile,
                    .tile_k = t.tile_k,
                    .stages = t.stages,
                    .threads = t.warps() * 32,
                    .shared_bytes = shared_bytes(t),
                    .blocks_per_sm = blocks_per_sm(t)};
    return ring.launch(call, device(), "gemm/families/mma/mma.cu", "gemm_mma",
                       {{"WARP_M", t.warp.m}, {"WARP_N", t.warp.n}}, guard_words(call.inputs.guard));
  }
};

}  // namespace

std::unique_ptr<const Template> make_mma(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Mma>(gemm, device);
}

}  // namespace autotune::gemm
