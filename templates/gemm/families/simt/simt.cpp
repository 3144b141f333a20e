#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "gemm/families/family.hpp"

namespace autotune::gemm {
namespace {

struct Tiling {
  explicit Tiling(const Config& config)
      : tile(tile_of(config)),
        tile_k(integer(config, "tile_k")),
        thread{integer(config, "thread_m"), integer(config, "thread_n")},
        lanes{integer(config, "lanes_m"), 32 / integer(config, "lanes_m")},
        vector(integer(config, "vector")),
        pad(integer(config, "pad")),
        grid_stride(word(config, "grid") == "stride"),
        staging(word(config, "staging")),
        stages(integer(config, "stages")),
        unroll(integer(config, "unroll")),
        prefetch_k(integer(config, "prefetch")) {}

  int64_t threads() const { return tile.m / thread.m * (tile.n / thread.n); }

  Tile tile;
  int64_t tile_k;
  Tile thread;
  Tile lanes;
  int64_t vector;
  int64_t pad;
  bool grid_stride;
  std::string_view staging;
  int64_t stages;
  int64_t unroll;
  int64_t prefetch_k;
};

class Simt final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "simt"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"tile_m", {16, 32, 64, 128, 256}},
        {"tile_n", {16, 32, 64, 128, 256}},
        {"tile_k", {8, 16, 32}},
        {"thread_m", {4, 8, 16}},
        {"thread_n", {4, 8, 16}},
        {"lanes_m", {2, 4, 8}},
        {"vector", {1, 2, 4}},
        {"pad", {0, 4}},
        {"grid", {"tiles", "stride"}},
        {"staging", {"l1", "shared", "double_buffer", "async"}},
        {"stages", {1, 2, 3, 4}},
        {"unroll", {8, 16, 32}},
        {"prefetch", {0, 64, 128, 256}},
        split_k_parameter(),
    };
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{{"pad", {0, 4}}, {"vector", {4, 2, 1}}, {"split_k", {1}}};
    return remedies;
  }

  Objection why_unfit() const override { return why_not_tiled(gemm().shape); }

  Objection why_invalid(const Config& config) const override {
    const Tiling t(config);
    if (t.tile.m % (t.lanes.m * t.thread.m) != 0 || t.tile.n % (t.lanes.n * t.thread.n) != 0) {
      return "the tile is not a whole number of warp tiles";
    }
    if (t.thread.m * t.thread.n > 128) return "a thread has registers for at most 128 sums";
    if (t.threads() * registers(t) > registers_per_sm) return "the block needs more registers than an SM has";
    if (t.prefetch_k > 0 && !device().overlaps_kernels()) return "kernels overlap only on sm_90 and later";
    if (t.unroll > t.tile_k) return "unroll is larger than tile_k";
    if (t.vector > 1 && t.vector > std::max(a_vector(t), b_vector(t))) return "neither input allows so wide a vector";
    if (t.pad != 0 && (t.staging == "l1" || !(gemm().a.k_major || gemm().b.k_major))) {
      return "padding applies only to tiles that are transposed into shared memory";
    }
    if (shared_bytes(t) > device().shared_bytes_per_block) return "the stages do not fit in shared memory";
    if (const Objection objection = why_not_staged(t)) return objection;
    return passes_of(config).why_invalid(cover(t));
  }

  Plan plan(const Config& config) const override {
    const Tiling t(config);
    return passes_of(config).plan(cover(t), [&](const Call& call) { return launch(t, call, {}); });
  }

  Launch fallback(const Config& config, const Words& guard) const {
    Tiling t(config);
    t.grid_stride = true;  // The blocks usually just exit, so launch few.
    return passes_of(config).plan(cover(t), [&](const Call& call) { return launch(t, call, guard); }).launches[0];
  }

  // An SM issues four instructions a clock. `stalls` accounts for the latency that it cannot hide.
  Cost cost(const Config& config) const override {
    const Tiling t(config);
    const Passes passes = passes_of(config);
    const KPartition k_partition = passes.k_partition(cover(t));
    const int64_t tiles_per_sm = ceil_div(k_partition.items(), device().sm_count);
    const double warps = real(std::min(tiles_per_sm, blocks_per_sm(t)) * t.threads() / 32);

    const double reads = real(t.thread.m + t.thread.n) / 4;
    const double copies = (real(t.tile.m) / real(a_vector(t)) + real(t.tile.n) / real(b_vector(t))) / real(t.threads());
    const double step = real(t.thread.m * t.thread.n) + 2.5 * reads + 3 * copies + 24 / real(t.tile_k);

    double stalls = 1 + 0.5 / warps + (t.grid_stride ? 0.01 : 0) + (t.lanes.m == 2 ? 0.02 : 0);
    if (t.staging == "l1") stalls += 1 + 4 / real(t.vector);
    if (t.staging == "shared") stalls += 3 / warps;
    if (t.staging == "double_buffer") stalls += 0.03;
    if (t.staging == "async") stalls += t.stages == 3 ? 0 : 0.005;
    if (t.pad == 0 && (gemm().a.k_major || gemm().b.k_major)) stalls += 0.1;
    if (t.unroll * t.thread.m * t.thread.n > 1024) stalls += 0.04;  // The loop outgrows the nearest instruction cache.

    const int64_t resident = std::min(tiles_per_sm, blocks_per_sm(t));
    const KPartition::Load load = k_partition.load(device().sm_count);
    const double issuing = real(t.threads() / 32) / std::min(4.0, warps) * step * stalls;
    const double waiting = load.depth / real(resident * std::max<int64_t>(t.stages - 1, 1) * t.tile_k) * 900;
    const double ending = issuing * 16 * load.tiles;
    return cost_of({std::max(issuing * load.depth, waiting - ending), ending}, passes, cover(t))
        .slowed_by(t.prefetch_k == usual_prefetch(k_partition.divides_k()) ? 1 : 1.01);
  }

  Settings usual_options() const override { return {{"prefetch", 0}}; }

  std::vector<Config> fitted(const Config& given) const override {
    const Tiling t(given);
    Config config = given;
    set_value(config, "vector", std::max(a_vector(t), b_vector(t)));
    return with_split_counts(std::move(config), gemm().shape, cover(t));
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const Tiling t(config);
    const int64_t staged_bytes = t.staging == "l1" ? size_of(gemm().input_type()) : 4;
    return {reuse_of(config, "block", t.tile, size_of(gemm().input_type())),
            reuse_of(config, "warp", {t.lanes.m * t.thread.m, t.lanes.n * t.thread.n}, staged_bytes),
            reuse_of(config, "thread", t.thread, staged_bytes)};
  }

  std::vector<Config> defaults() const override {
    const bool async = device().architecture >= 80 && gemm().input_type() == ElementType::F32;
    const bool transposes = gemm().a.k_major || gemm().b.k_major;
    std::vector<Config> configs;
    for (const char* tiling : {"tile_m=128 tile_n=256 tile_k=8 thread_m=16 thread_n=8 lanes_m=4",
                               "tile_m=128 tile_n=128 tile_k=8 thread_m=8 thread_n=8 lanes_m=4",
                               "tile_m=64 tile_n=128 tile_k=16 thread_m=8 thread_n=8 lanes_m=4",
                               "tile_m=64 tile_n=64 tile_k=16 thread_m=4 thread_n=4 lanes_m=4",
                               "tile_m=32 tile_n=32 tile_k=32 thread_m=4 thread_n=4 lanes_m=4",
                               "tile_m=32 tile_n=128 tile_k=16 thread_m=8 thread_n=4 lanes_m=4",
                               "tile_m=16 tile_n=128 tile_k=32 thread_m=4 thread_n=4 lanes_m=4",
                               "tile_m=128 tile_n=16 tile_k=32 thread_m=4 thread_n=4 lanes_m=8"}) {
      const int64_t filling =
          filling_split_k(gemm().shape, tile_of(parse_settings(tiling)), 2 * device().sm_count, 128);
      for (const int vector : {4, 1}) {
        for (const int64_t splits : std::set<int64_t>{1, filling}) {
          configs.push_back(parse_settings(
              fmt::format("{} vector={} pad={} grid=tiles staging={} stages={} unroll=8 prefetch={} split_k={}", tiling,
                          vector, transposes ? 4 : 0, async ? "async" : "double_buffer", async ? 3 : 2,
                          usual_prefetch(splits > 1), splits)));
        }
      }
    }
    return configs;
  }

 private:
  /// Memory is idle while the previous call's partial sums are added up.
  int64_t usual_prefetch(bool divides_k) const { return divides_k && device().overlaps_kernels() ? 128 : 0; }

  Cover cover(const Tiling& t) const {
    return {.tile = t.tile, .tile_k = t.tile_k, .resident = device().sm_count * blocks_per_sm(t)};
  }

  Launch launch(const Tiling& t, const Call& call, const Words& guard) const {
    const Settings macros{
        {"TILE_M", t.tile.m},
        {"TILE_N", t.tile.n},
        {"TILE_K", t.tile_k},
        {"THREAD_M", t.thread.m},
        {"THREAD_N", t.thread.n},
        {"LANES_M", t.lanes.m},
        {"A_VECTOR", a_vector(t)},
        {"B_VECTOR", b_vector(t)},
        {"PAD", t.pad},
        {"GRID_STRIDE", int64_t{t.grid_stride}},
        {"STAGING", std::string(t.staging)},
        {"STAGES", t.stages},
        {"UNROLL", t.unroll},
        {"PREFETCHES", int64_t{t.prefetch_k > 0}},
        {"SHARED_BYTES", shared_bytes(t)},
        {"BLOCKS_PER_SM", blocks_per_sm(t)},
        {"GUARDED", int64_t{!guard.empty()}},
    };
    Launch launch = call.launch(device(), "gemm/families/simt/simt.cu", "gemm_simt", macros, t.threads(),
                                {guard_words(guard), Words{Word::constant(t.prefetch_k)}});
    launch.shared_bytes = shared_bytes(t);
    launch.persistent = t.grid_stride;
    spread_evenly(launch, device());
    return launch;
  }

  Objection why_not_staged(const Tiling& t) const {
    if (t.staging == "async") {
      if (device().architecture < 80) return "async staging needs sm_80 or later";
      if (gemm().input_type() != ElementType::F32) return "async staging cannot convert, so it needs f32";
      if (t.stages < 2) return "async staging has 2 to 4 stages";
    } else if (t.stages != (t.staging == "double_buffer" ? 2 : 1)) {
      return "double_buffer staging has 2 stages; l1 and shared have 1";
    }
    if (t.staging == "l1") return t.unroll == t.tile_k ? Objection() : "l1 staging unrolls all of tile_k";
    if (copied_per_thread(t) > 64) return "a thread would copy more than 64 elements of a tile";
    return std::nullopt;
  }

  // cp.async cannot transpose more than one element at a time.
  int64_t a_vector(const Tiling& t) const {
    return vector_width(t.staging == "async" && gemm().a.k_major ? 1 : t.vector, gemm().stored_a());
  }
  int64_t b_vector(const Tiling& t) const {
    return vector_width(t.staging == "async" && gemm().b.k_major ? 1 : t.vector, gemm().stored_b());
  }

  static int64_t copied_per_thread(const Tiling& t) { return ceil_div((t.tile.m + t.tile.n) * t.tile_k, t.threads()); }

  /// Sums, two sets of fragments, a tile in flight, and addresses.
  static int64_t registers(const Tiling& t) {
    const int64_t held = t.staging == "async" ? 0 : t.staging == "l1" ? 64 : copied_per_thread(t) - 8;
    return std::min<int64_t>(t.thread.m * t.thread.n + 2 * (t.thread.m + t.thread.n) + std::max<int64_t>(held, 0) + 32,
                             255);
  }

  int64_t shared_bytes(const Tiling& t) const {
    if (t.staging == "l1") return 0;
    const int64_t padding = t.pad * (int64_t{gemm().a.k_major} + int64_t{gemm().b.k_major});
    return t.stages * t.tile_k * (t.tile.m + t.tile.n + padding) * 4;
  }

  /// How many blocks the compiler is asked to leave registers for.
  int64_t blocks_per_sm(const Tiling& t) const {
    return std::max<int64_t>(resident_blocks(device(), t.threads(), registers(t), shared_bytes(t)), 1);
  }
};

}  // namespace

std::unique_ptr<const Template> make_simt(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Simt>(gemm, device);
}

Launch fma_fallback(const Gemm& gemm, const DeviceFacts& device, const Words& guard) {
  const Simt simt(gemm, device);
  std::vector<Config> configs = simt.defaults();
  std::erase_if(configs,
                [&](const Config& config) { return integer(config, "split_k") > 1 || simt.why_invalid(config); });
  return simt.fallback(
      *std::ranges::min_element(configs, {}, [&](const Config& config) { return simt.estimate(config); }), guard);
}

}  // namespace autotune::gemm
