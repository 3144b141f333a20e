#include "gemm/hopper/hopper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "gemm/hopper/pipeline.hpp"

namespace autotune::gemm {
namespace {

class Hopper final : public Family {
 public:
  using Family::Family;

  [[nodiscard]] std::string_view name() const override { return "hopper"; }

  [[nodiscard]] const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{{"tile_m", {64, 128, 256}},
                                                   {"tile_n", {8, 16, 32, 48, 64, 96, 128, 144, 160, 192, 224, 256}},
                                                   {"tile_k", {16, 32, 64, 128}},
                                                   {"stages", {2, 3, 4, 5, 6, 8, 10, 12, 16}},
                                                   {"cluster_m", {1, 2}},
                                                   {"cluster_n", {1, 2}},
                                                   {"cluster_k", {1, 2, 4, 8}},
                                                   {"raster", {"m", "n"}},
                                                   {"band", {1, 4, 8, 16}},
                                                   {"store", {"tma", "shared", "direct"}},
                                                   {"finish", {"staggered", "together"}},
                                                   {"prefetch", {0, 128, 256, 512, 1024}},
                                                   swap_parameter(),
                                                   repack_parameter(),
                                                   split_k_parameter()};
    return parameters;
  }

  [[nodiscard]] Objection why_unfit() const override {
    if (device().architecture != 90) return "it needs sm_90";
    return why_not_on_tensor_cores(gemm());
  }

  [[nodiscard]] Objection why_invalid(const Config& config) const override { return pipeline(config).why_invalid(); }

  [[nodiscard]] Plan plan(const Config& config) const override { return pipeline(config).plan(); }

  // A step of k is bound by the tensor cores, by their reads of shared memory, by L2, or by too few bytes in flight.
  [[nodiscard]] std::optional<Seconds> estimate(const Config& config) const override {
    const Pipeline p = pipeline(config);
    const Shape& shape = p.around.view().shape;
    const Division division = p.around.division(p.cover());
    const double bytes = real(size_of(p.term));
    const double products = p.terms() == 1 ? 1 : 6;
    const double alone = p.promotes() && p.consumers() == 1 ? 1.3 : 1;
    const double tensor = products * real(p.tile.m * p.tile.n) * bytes / 4096 * alone;
    const double shared = products * real(p.tile.m / 64 * (64 + p.tile.n)) * bytes / 112;
    const int64_t loaded = std::min(p.tile.m, shape.m) / p.cluster.n + std::min(p.tile.n, shape.n) / p.cluster.m;
    const double l2 = real(p.terms() * loaded) * bytes / 38 * p.around.straddling();
    const double latency = 1500 / real((p.stages - 1) * p.tile_k);
    const double issue = (p.promotes() ? 250 : 130) / real(p.tile_k);
    const double step = std::max({tensor, shared, l2, latency, issue}) + 0.05 * (shared + l2 + latency + 3 * issue);

    const Division::Load load = division.load(p.cover().resident);
    const double tiles = step * load.depth / real(p.cluster_k) + load.tiles * store_clocks(p, division);
    const double start = p.cluster_size() > 1 ? 300 : 0;
    const double order = (p.raster.band == 8 ? 1 : 1.02) * (p.raster.along_m ? 1.01 : 1);
    const double prefetching = 1 + 0.01 * std::abs(std::log2(real(p.prefetch_k + 64) / real(usual_prefetch() + 64)));
    return time_of((start + tiles) * order) * prefetching + p.around.time(p.cover());
  }

  [[nodiscard]] std::vector<Config> defaults() const override {
    const bool is_split = tensor_needs(gemm()).terms;
    const int64_t line_k = 128 / size_of(term_type(gemm()));
    std::vector<Config> configs;
    const auto add = [&](Tile tile, int64_t tile_k, int64_t stages, const std::string& rest) {
      configs.push_back(parse_settings(
          fmt::format("tile_m={} tile_n={} tile_k={} stages={} raster=n band=8 prefetch={} repack={} cluster_n=1 {}",
                      tile.m, tile.n, tile_k, stages, usual_prefetch(), least_repack(gemm(), needs(gemm())), rest)));
    };

    const std::vector<Tiling> plain{{{128, 256}, 4, 2}, {{256, 128}, 4, 1}, {{128, 192}, 4, 1}, {{128, 128}, 6, 1},
                                    {{64, 128}, 8, 1},  {{64, 64}, 12, 1},  {{64, 32}, 8, 1}};
    const std::vector<Tiling> split{{{128, 128}, 4, 2}, {{128, 64}, 5, 1}, {{64, 64}, 8, 1}};
    const int64_t tile_k = is_split ? line_k / 2 : line_k;
    const bool can_tma = Pipeline::can_store_by_tma(gemm());
    for (const auto& [tile, stages, cluster_m] : is_split ? split : plain) {
      const std::string common = fmt::format("cluster_m={} cluster_k=1 swap=0", cluster_m);
      for (const char* finish : {"together", "staggered"}) {
        add(tile, tile_k, stages,
            fmt::format("{} store={} finish={} split_k=1", common, can_tma ? "tma" : "shared", finish));
      }
      if (const int64_t splits = filling_split_k(gemm().shape, tile, device().sm_count, 256); splits > 1) {
        add(tile, tile_k, stages, fmt::format("{} store=direct finish=together split_k={}", common, splits));
      }
    }

    // The long side of a thin product takes the tensor cores' 64 rows.
    const int64_t thin = std::min(gemm().shape.m, gemm().shape.n);
    if (thin <= 64 && !is_split) {
      const Tile tile{64, std::max<int64_t>(8, std::bit_ceil(static_cast<uint32_t>(thin)))};
      for (const int64_t cluster_k : {1, 2, 4, 8}) {
        add(tile, tile_k, thin <= 32 ? 8 : 6,
            fmt::format("cluster_m=1 cluster_k={} swap={:d} store=direct finish=together split_k=1", cluster_k,
                        gemm().shape.m < gemm().shape.n));
      }
    }
    return configs;
  }

 private:
  struct Tiling {
    Tile tile;
    int64_t stages;
    int64_t cluster_m;
  };

  static Needs needs(const Gemm& gemm) {
    Needs needs = tensor_needs(gemm);
    needs.aligned = true;
    return needs;
  }

  [[nodiscard]] Pipeline pipeline(const Config& config) const { return {gemm(), device(), needs(gemm()), config}; }

  /// A thin product is bound by memory, which should not rest between two kernels.
  [[nodiscard]] int64_t usual_prefetch() const {
    if (tensor_needs(gemm()).terms) return 0;
    return std::min(gemm().shape.m, gemm().shape.n) <= 128 ? 512 : 256;
  }

  [[nodiscard]] double store_clocks(const Pipeline& p, const Division& division) const {
    const double sums = real(p.tile.m * p.tile.n);
    const double merging = p.cluster_k > 1 ? 500 + sums / 6 : 0;
    const double per_clock = p.store == "tma" ? 32 : p.store == "shared" ? 14 : 10;
    const double bytes = sums * real(size_of(gemm().out));
    const bool is_scattered = p.store == "direct" && (p.around.output() == Output::Transposed || gemm().align_c < 4);
    const double writing =
        division.divides_k() && !p.around.streams() ? sums / 6 : bytes / per_clock * (is_scattered ? 2 : 1);
    return merging + (writing / real(p.cluster_k) + 600) * (p.staggers ? 0.7 : 1);
  }
};

}  // namespace

std::unique_ptr<const Template> make_hopper(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Hopper>(gemm, device);
}

}  // namespace autotune::gemm
