#include "core/architecture.hpp"
#include "gemm/wide/tiled/tiled.hpp"

namespace autotune::gemm::wide {
namespace {

class TiledSimt final : public TiledFamily {
 public:
  using TiledFamily::TiledFamily;

  std::string_view name() const override { return "simt"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters =
        with_tiling({2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 256}, {"lanes_m", {1, 2, 4, 8, 16, 32}});
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{{"split_k", {1}}, {"cluster_k", {1}}};
    return remedies;
  }

  Objection why_unfit() const override {
    if (gemm().input_type() == ElementType::E4M3) return "it does not serve e4m3";
    return why_not_tiled(gemm().shape);
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    std::vector<Reuse> levels = TiledFamily::reuse(config);
    levels.push_back(reuse_of(config, "thread", thread_of(BlockTiling(config), config), element_bytes()));
    return levels;
  }

 private:
  static Tile lanes_of(const Config& config) { return {integer(config, "lanes_m"), 32 / integer(config, "lanes_m")}; }

  static Tile thread_of(const BlockTiling& t, const Config& config) {
    const Tile lanes = lanes_of(config);
    return {t.warp().m / lanes.m, t.warp().n / lanes.n};
  }

  Objection why_not_shared(const BlockTiling& t, const Config& config) const override {
    const Tile lanes = lanes_of(config);
    if (t.tile.m % (t.warps.m * lanes.m) != 0 || t.tile.n % (t.warps.n * lanes.n) != 0)
      return "the threads do not divide the tile evenly";
    if (std::min(t.tile.m, t.tile.n) * element_bytes() < 16) return "a tile must span at least 16 bytes";
    const Tile thread = thread_of(t, config);
    if (t.slice_k() * thread.m * thread.n * multiply_adds_per_term(gemm()) > 2048)
      return "the loop would not fit in the instruction cache";
    return std::nullopt;
  }

  MainLoop main_loop(const BlockTiling& t, const Config& config) const override {
    const Tile thread = thread_of(t, config);
    const int64_t padding = 16 / element_bytes();
    const auto loads = [&](int64_t count) { return real(count) / real(std::min(count & -count, padding)); };
    const double warps = real(t.warps.m * t.warps.n);
    const double reads = warps * (loads(thread.m) + loads(thread.n));
    const double conversions = element_bytes() == 2 ? warps * real(thread.m + thread.n) : 0;
    const bool is_fp64 = real_type_of(gemm().input_type()) == ElementType::F64;
    const double rate = nearest_architecture(device().architecture).rate_of(is_fp64 ? Resource::Fma64 : Resource::Fma);
    const double products = real(t.tile.m * t.tile.n * multiply_adds_per_term(gemm()));
    // Loads and register bank conflicts cost about a fifth, and more where a thread has more columns than rows.
    const double slack = thread.n > thread.m ? 1.28 : 1.2;
    const double arithmetic = std::max(slack * products / rate, slack * products / 128 + conversions / 4);
    return {.transposes = true,
            .a_pitch = t.tile.m + padding,
            .b_pitch = t.tile.n + padding,
            .sums_pitch = t.tile.n + 16 / sum_bytes(),
            .run = std::min(thread.n & -thread.n, 16 / sum_bytes()),
            .registers =
                std::max<int64_t>((thread.m * thread.n + 3 * (thread.m + thread.n) / 2) * sum_bytes() / 4 + 28, 64),
            .arithmetic_clocks = arithmetic + 10.8 * real(t.warp_count()) / real(t.tile_k),
            .read_clocks = 2 * reads,
            .copy_clocks = 2.4,
            .lone_slowdown = 0.07};
  }

  Settings own_macros(const Config& config) const override { return {{"LANES_M", integer(config, "lanes_m")}}; }

  std::vector<Config> default_tilings() const override {
    static const std::vector<Config> tilings = configs_of({{128, 64, 16, 4, 2, 1, 3, 4},
                                                           {64, 64, 8, 2, 2, 1, 3, 4},
                                                           {64, 48, 16, 2, 1, 2, 3, 4},
                                                           {64, 32, 16, 2, 1, 2, 3, 4},
                                                           {32, 32, 32, 2, 1, 4, 3, 4},
                                                           {16, 16, 32, 1, 1, 4, 2, 4},
                                                           {8, 64, 16, 1, 2, 2, 3, 2},
                                                           {64, 8, 16, 2, 1, 2, 3, 16},
                                                           {2, 64, 16, 1, 2, 2, 3, 1},
                                                           {64, 2, 16, 2, 1, 2, 3, 32}});
    return tilings;
  }
};

}  // namespace

std::unique_ptr<const TiledFamily> make_tiled_simt(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<TiledSimt>(gemm, device);
}

std::unique_ptr<const Template> make_simt(const Gemm& gemm, const DeviceFacts& device) {
  return make_tiled_simt(gemm, device);
}

}  // namespace autotune::gemm::wide
