#include "gemm/families/family.hpp"
#include "gemm/families/hopper/defaults.hpp"
#include "gemm/families/hopper/estimate.hpp"
#include "gemm/families/hopper/pipeline.hpp"

namespace autotune::gemm {
namespace {

std::vector<Value> tile_widths() {
  std::vector<Value> widths;
  for (int64_t width = 8; width <= 256; width += 8) widths.emplace_back(width);
  return widths;
}

class Hopper final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "hopper"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"tile_m", {64, 128, 192, 256}},
        {"tile_n", tile_widths()},
        {"tile_k", {16, 32, 64, 128}},
        {"stages", {2, 3, 4, 5, 6, 7, 8, 10, 12, 16}},
        {"cluster_m", {1, 2, 4}},
        {"cluster_n", {1, 2, 4}},
        {"multicast", {"slices", "turns"}},
        {"cluster_k", {1, 2, 3, 4, 6, 8}},
        {"raster", {"m", "n"}},
        {"band", {1, 4, 8, 16}},
        {"store", {"tma", "shared", "direct"}},
        {"finish", {"staggered", "together"}},
        {"prefetch", {0, 128, 256, 512, 1024}},
        swap_parameter(),
        repack_parameter(),
        split_k_parameter(),
        {"dependent", {1, 0}},
        {"ping_pong", {0, 1}},
        {"products", {6, 3}},
    };
    return parameters;
  }

  Settings added_parameters() const override { return {{"dependent", 1}, {"ping_pong", 0}, {"products", 6}}; }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{repack_parameter(),       {"store", {"tma", "shared", "direct"}},
                                                 {"finish", {"together"}}, {"split_k", {1}},
                                                 {"cluster_k", {1}},       {"ping_pong", {0}}};
    return remedies;
  }

  Objection why_unfit() const override {
    if (device().architecture != 90) return "it needs sm_90";
    return why_not_on_tensor_cores(gemm());
  }

  Objection why_invalid(const Config& config) const override {
    if (gemm().math != Math::Split && integer(config, "products") != 6) return "only split has a choice of products";
    return pipeline(config).why_invalid();
  }

  Plan plan(const Config& config) const override { return pipeline(config).plan(); }

  Cost cost(const Config& config) const override {
    const Pipeline p = pipeline(config);
    Cost made = cost_of(busy_clocks(p), p.passes, p.cover());
    made.memory = operand_time(p);
    return made.slowed_by(launch_option_penalty(p));
  }

  Settings usual_options() const override {
    return {{"raster", "n"}, {"band", 8}, {"store", "tma"}, {"finish", "together"}, {"prefetch", 0}, {"dependent", 0}};
  }

  std::vector<Config> fitted(const Config& given) const override {
    Config config = given;
    const Needs needs = Pipeline::needs(gemm());
    fit_repack(config, gemm(), needs);
    if (splits_evenly(config)) {
      set_value(config, "store", "direct");
    } else if (!Pipeline::can_store_by_tma(gemm())) {
      const bool can_share = integer(config, "swap") == 0 && integer(config, "tile_n") % 16 == 0;
      set_value(config, "store", can_share ? "shared" : "direct");
    }
    const Pipeline p = pipeline(config);
    if (p.why_not_shifted()) fit_repack(config, gemm(), needs.and_not_shifting());
    // After an ordinary kernel, a dependent launch costs a lone kernel 0.3 us, and gains a little for one with passes.
    const bool has_passes =
        needs.terms || splits_evenly(config) || p.passes.streams() || word(config, "repack") != "none";
    set_value(config, "dependent", int64_t{has_passes});
    return with_split_counts(std::move(config), p.passes.view().shape, p.cover());
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const Pipeline p = pipeline(config);
    const int64_t bytes = p.terms() * size_of(p.term);
    // A wgmma has 64 rows, and reads all of its B again however many of them a warpgroup issues.
    std::vector<Reuse> levels{reuse_of(config, "block", p.tile, bytes),
                              reuse_of(config, "warpgroup", {64, p.tile.n}, bytes)};
    if (p.cluster.m * p.cluster.n > 1)
      levels.insert(levels.begin(), reuse_of(config, "cluster", p.cover().tile, bytes));
    return levels;
  }

  std::vector<Config> defaults() const override { return hopper_defaults(gemm(), device()); }

 private:
  Pipeline pipeline(const Config& config) const { return {gemm(), device(), config}; }
};

}  // namespace

std::unique_ptr<const Template> make_hopper(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Hopper>(gemm, device);
}

}  // namespace autotune::gemm
