#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "gemm/families/family.hpp"

namespace autotune::gemm {
namespace {

constexpr int64_t usual_prefetch_k = 256;

struct Patches {
  explicit Patches(const Config& config)
      : thread_m(integer(config, "thread_m")),
        thread_k(integer(config, "thread_k")),
        lanes_k(integer(config, "lanes_k")),
        warps(integer(config, "warps")),
        tile{32 / lanes_k * thread_m, integer(config, "tile_n")},
        prefetch_k(integer(config, "prefetch")) {}

  int64_t tile_k() const { return warps * lanes_k * thread_k; }
  int64_t shared_bytes() const { return warps * tile.n * (tile.m + 1) * 4; }

  int64_t thread_m;
  int64_t thread_k;
  int64_t lanes_k;
  int64_t warps;
  Tile tile;
  int64_t prefetch_k;
};

class Gemv final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "gemv"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"thread_m", {1, 2, 4, 8}},
        {"tile_n", {1, 2, 4, 8, 16, 32}},
        {"thread_k", {1, 2, 4, 8, 16}},
        {"lanes_k", {1, 2, 4, 8, 16, 32}},
        {"warps", {2, 4, 8, 16}},
        {"prefetch", {0, 128, 256, 512, 1024}},
        swap_parameter(),
        split_k_parameter(),
    };
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{swap_parameter(), {"tile_n", {8, 4, 2, 1}}, {"split_k", {1}}};
    return remedies;
  }

  Objection why_unfit() const override {
    if (std::min(gemm().shape.m, gemm().shape.n) > 128) return "it needs M or N of at most 128";
    return why_not_tiled(gemm().shape);
  }

  Objection why_invalid(const Config& config) const override {
    const Patches p(config);
    const Passes passes = passes_of(config);
    if (passes.view().shape.n > passes.view().shape.m) return "the operands must be swapped so that N is the thin side";
    if (p.tile.n >= 2 * passes.view().shape.n) return "tile_n is twice the thin side or more";
    if (registers(p, passes.view()) > 255 || blocks_per_sm(p, passes.view()) == 0 || p.shared_bytes() > 48 << 10) {
      return "the block needs more registers or shared memory than it can have";
    }
    return passes.why_invalid(cover(p, passes.view()));
  }

  Plan plan(const Config& config) const override {
    const Patches p(config);
    const Passes passes = passes_of(config);
    return passes.plan(cover(p, passes.view()), [&](const Call& call) { return launch(p, call); });
  }

  // A step is bound by issuing, by the lines that L1 looks up, by L2, or by the wait for one step's loads.
  Cost cost(const Config& config) const override {
    const Patches p(config);
    const Passes passes = passes_of(config);
    const Gemm& view = passes.view();
    const KPartition k_partition = passes.k_partition(cover(p, view));
    const int64_t resident = std::min(ceil_div(k_partition.items(), device().sm_count), blocks_per_sm(p, view));
    const int64_t size = size_of(view.input_type());

    const int64_t a_loads = p.thread_m * p.thread_k / a_vector(p, view);
    const int64_t b_loads = p.tile.n * p.thread_k / b_vector(p, view);
    const int64_t widening = size == 4 ? 0 : (p.thread_m + p.tile.n) * p.thread_k * (size == 1 ? 5 : 1);
    const double issuing =
        real(p.warps * (p.thread_m * p.tile.n * p.thread_k + widening + 4 * (a_loads + b_loads) + 10)) /
        std::min(4.0, real(resident * p.warps));
    const int64_t run_bytes = (view.a.k_major ? p.lanes_k * p.thread_k : p.tile.m) * size;
    const int64_t lanes_along = view.a.k_major ? p.lanes_k : 32 / p.lanes_k;
    const int64_t a_lines = 32 / lanes_along * ceil_div(lanes_along * a_vector(p, view) * size, 128);
    const int64_t b_lines = view.b.k_major ? ceil_div(p.lanes_k * run_k(p, view) * size, 128) : p.lanes_k;
    const double l1 = real(p.warps * (a_loads * a_lines + b_loads * std::max<int64_t>(b_lines, 2))) * 1.5;
    const double l2 =
        real((p.tile.m + p.tile.n) * p.tile_k() * size) / 32 * (run_bytes < 64 ? 64 / real(run_bytes) : 1);
    const double latency = 1100 / real(resident);
    const double step = std::max({issuing, l1, l2, latency}) + 0.2 * (issuing + l1 + latency);
    const double ending =
        real(p.warps * p.thread_m * p.tile.n * (std::countr_zero(static_cast<uint64_t>(p.lanes_k)) + 1)) +
        1200 / real(resident);

    const KPartition::Load load = k_partition.load(device().sm_count);
    const double prefetching = p.prefetch_k == usual_prefetch_k ? 1 : 1.01;
    return cost_of({step * load.depth / real(p.tile_k()), ending * load.tiles}, passes, cover(p, view))
        .slowed_by(prefetching);
  }

  std::vector<Config> fitted(const Config& config) const override {
    const Passes passes = passes_of(config);
    return with_split_counts(config, passes.view().shape, cover(Patches(config), passes.view()));
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const Patches p(config);
    return {reuse_of(config, "block", p.tile, size_of(gemm().input_type())),
            reuse_of(config, "thread", {p.thread_m, p.tile.n}, size_of(gemm().input_type()))};
  }

  std::vector<Config> defaults() const override {
    const bool swaps = gemm().shape.m < gemm().shape.n;
    const auto [thin, wide] = std::minmax(gemm().shape.m, gemm().shape.n);
    const int64_t tile_n = std::bit_ceil(static_cast<uint32_t>(std::min<int64_t>(thin, 8)));
    const int64_t vector = 16 / size_of(gemm().input_type());
    const bool k_major = swaps ? gemm().b.k_major : gemm().a.k_major;
    const int64_t thread_m = k_major ? 4 : std::min<int64_t>(vector, 8);
    const int64_t lanes_k = k_major ? (tile_n > 2 ? 8 : 32) : 4;
    const Tile tile{32 / lanes_k * thread_m, tile_n};
    const int64_t filling =
        filling_split_k({wide, thin, gemm().shape.k, gemm().shape.batch}, tile, 2 * device().sm_count, 1024);

    std::vector<Config> configs;
    for (const int64_t splits : std::set<int64_t>{1, filling}) {
      configs.push_back(parse_settings(fmt::format(
          "thread_m={} tile_n={} thread_k={} lanes_k={} warps={} prefetch={} swap={:d} split_k={}", thread_m, tile_n,
          k_major ? vector : 4, lanes_k, lanes_k == 32 ? 4 : 8, usual_prefetch_k, swaps, splits)));
    }
    return configs;
  }

 private:
  static int64_t a_vector(const Patches& p, const Gemm& view) {
    return vector_width(view.a.k_major ? p.thread_k : p.thread_m, view.stored_a());
  }
  static int64_t b_vector(const Patches& p, const Gemm& view) {
    return vector_width(view.b.k_major ? run_k(p, view) : p.tile.n, view.stored_b());
  }
  /// The consecutive values of k that a thread has.
  static int64_t run_k(const Patches& p, const Gemm& view) { return view.a.k_major ? a_vector(p, view) : p.thread_k; }

  /// Sums, two patches of A and one of B, and their addresses.
  static int64_t registers(const Patches& p, const Gemm& view) {
    const auto held = [&](int64_t count, int64_t vector) {
      return count * p.thread_k / vector * ceil_div(vector * size_of(view.input_type()), 4);
    };
    const int64_t lines =
        p.thread_m / (view.a.k_major ? 1 : a_vector(p, view)) + p.tile.n / (view.b.k_major ? 1 : b_vector(p, view));
    return p.thread_m * p.tile.n + 2 * held(p.thread_m, a_vector(p, view)) + held(p.tile.n, b_vector(p, view)) +
           2 * lines + 32;
  }

  int64_t blocks_per_sm(const Patches& p, const Gemm& view) const {
    return resident_blocks(device(), p.warps * 32, registers(p, view), p.shared_bytes());
  }

  Cover cover(const Patches& p, const Gemm& view) const {
    // Blocks that share rows of A run together.
    return {.tile = p.tile,
            .tile_k = p.tile_k(),
            .resident = device().sm_count * blocks_per_sm(p, view),
            .raster = {.band = 1},
            .k_per_addition = p.warps * p.lanes_k};
  }

  Launch launch(const Patches& p, const Call& call) const {
    const Settings macros{
        {"THREAD_M", p.thread_m},
        {"TILE_N", p.tile.n},
        {"THREAD_K", p.thread_k},
        {"LANES_K", p.lanes_k},
        {"WARPS", p.warps},
        {"A_VECTOR", a_vector(p, call.gemm)},
        {"B_VECTOR", b_vector(p, call.gemm)},
        {"BLOCKS_PER_SM", blocks_per_sm(p, call.gemm)},
    };
    Launch launch = call.launch(device(), "gemm/families/gemv/gemv.cu", "gemm_gemv", macros, p.warps * 32,
                                {Words{Word::constant(p.prefetch_k)}});
    spread_evenly(launch, device(), p.shared_bytes());
    return launch;
  }
};

}  // namespace

std::unique_ptr<const Template> make_gemv(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Gemv>(gemm, device);
}

}  // namespace autotune::gemm
