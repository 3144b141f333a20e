#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "gemm/families/family.hpp"
#include "gemm/families/ring.hpp"

namespace autotune::gemm {
namespace {

struct Slicing {
  explicit Slicing(const Config& config)
      : tile(tile_of(config)),
        thread{integer(config, "thread_m"), integer(config, "thread_n")},
        threads(integer(config, "warps") * 32),
        thread_k(integer(config, "thread_k")),
        stages(integer(config, "stages")),
        prefetch_k(integer(config, "prefetch")) {}

  int64_t slices() const { return threads * thread.m * thread.n / (tile.m * tile.n); }
  int64_t tile_k() const { return slices() * thread_k; }

  /// Sums, two sets of fragments, and addresses.
  int64_t registers() const { return thread.m * thread.n + 8 * (thread.m + thread.n) + 48; }

  /// As `Shared` in sliced.cu.
  int64_t shared_bytes() const {
    return 4 * std::max(stages * (tile.m + tile.n) * tile_k(), threads * (slices() > 1 ? thread.m * thread.n : 4));
  }

  Tile tile;
  Tile thread;
  int64_t threads;
  int64_t thread_k;
  int64_t stages;
  int64_t prefetch_k;
};

class Sliced final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "sliced"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"tile_m", {8, 16, 32, 64, 128}},
        {"tile_n", {8, 16, 32, 64, 128}},
        {"thread_m", {4, 8}},
        {"thread_n", {4, 8}},
        {"thread_k", {8, 16}},
        {"warps", {2, 4, 8, 16}},
        {"stages", {2, 3, 4, 6, 8}},
        {"prefetch", {0, 128, 256, 512}},
        split_k_parameter(),
    };
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{{"split_k", {1}}};
    return remedies;
  }

  Objection why_unfit() const override {
    if (device().architecture < 80) return "it needs sm_80 or later";
    if (gemm().input_type() != ElementType::F32) return "it serves f32 only";
    return why_not_tiled(gemm().shape);
  }

  Objection why_invalid(const Config& config) const override {
    const Slicing s(config);
    if (s.slices() == 0) return "the block has too few threads for its tile";
    if (s.tile.m < 2 * s.thread.m) return "tile_m must be at least twice thread_m";
    if (s.tile_k() > 4 * s.threads) return "the block has too few threads to copy a line of a stage";
    if (blocks_per_sm(s) == 0 || s.shared_bytes() > device().shared_bytes_per_block) {
      return "the block needs more registers or shared memory than an SM has";
    }
    if (s.prefetch_k > 0 && !device().overlaps_kernels()) return "kernels overlap only on sm_90 and later";
    return passes_of(config).why_invalid(cover(s));
  }

  Plan plan(const Config& config) const override {
    const Slicing s(config);
    const Ring ring{.tile = s.tile,
                    .tile_k = s.tile_k(),
                    .stages = s.stages,
                    .threads = s.threads,
                    .shared_bytes = s.shared_bytes(),
                    .blocks_per_sm = blocks_per_sm(s)};
    return passes_of(config).plan(cover(s), [&](const Call& call) {
      return ring.launch(call, device(), "gemm/families/sliced/sliced.cu", "gemm_sliced",
                         {{"THREAD_M", s.thread.m}, {"THREAD_N", s.thread.n}}, Words{Word::constant(s.prefetch_k)});
    });
  }

  // A step of k is bound by issuing, by shared memory, by what an SM can take in, or by too few bytes in flight.
  Cost cost(const Config& config) const override {
    const Slicing s(config);
    const Passes passes = passes_of(config);
    const KPartition k_partition = passes.k_partition(cover(s));
    const int64_t resident = std::min(ceil_div(k_partition.items(), device().sm_count), blocks_per_sm(s));
    const double warps = real(resident * s.threads / 32);

    const double products = real(s.tile.m * s.tile.n) / 32;
    const double reads = products * real(s.thread.m + s.thread.n) / real(4 * s.thread.m * s.thread.n);
    const double copies = real(s.tile.m + s.tile.n) / 128;
    const double issuing = (products + 2.5 * reads + 8 * copies) / std::min(4.0, warps) * (1.05 + 0.5 / warps);
    const double shared = 2 * reads + 4 * copies;
    const double intake = real(s.tile.m + s.tile.n) / 12 * passes.straddling();
    const double latency = 1400 / real(resident * (s.stages - 1) * s.tile_k());
    const double step = std::max({issuing, shared, intake, latency}) + 0.1 * (shared + intake + latency);
    const double ending = real(s.threads * s.thread.m * s.thread.n) / 16 + 1200 / real(resident);

    const KPartition::Load load = k_partition.load(device().sm_count);
    return cost_of({step * load.depth, ending * load.tiles}, passes, cover(s))
        .slowed_by(s.prefetch_k == usual_prefetch() ? 1 : 1.01);
  }

  Settings usual_options() const override { return {{"prefetch", 0}}; }

  std::vector<Config> fitted(const Config& config) const override {
    return with_split_counts(config, gemm().shape, cover(Slicing(config)));
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const Slicing s(config);
    return {reuse_of(config, "block", s.tile, 4), reuse_of(config, "thread", s.thread, 4)};
  }

  std::vector<Config> defaults() const override {
    std::vector<Config> configs;
    for (const char* slicing : {"tile_m=8 tile_n=16 thread_m=4 thread_n=4 thread_k=16 warps=4 stages=3",
                                "tile_m=16 tile_n=16 thread_m=4 thread_n=4 thread_k=16 warps=4 stages=4",
                                "tile_m=16 tile_n=32 thread_m=4 thread_n=8 thread_k=16 warps=4 stages=4",
                                "tile_m=32 tile_n=16 thread_m=8 thread_n=4 thread_k=16 warps=4 stages=4",
                                "tile_m=32 tile_n=32 thread_m=4 thread_n=4 thread_k=16 warps=2 stages=3",
                                "tile_m=32 tile_n=64 thread_m=8 thread_n=4 thread_k=16 warps=8 stages=4",
                                "tile_m=64 tile_n=32 thread_m=8 thread_n=4 thread_k=16 warps=8 stages=3",
                                "tile_m=64 tile_n=64 thread_m=8 thread_n=4 thread_k=16 warps=4 stages=4"}) {
      const int64_t filling = filling_split_k(gemm().shape, tile_of(parse_settings(slicing)), device().sm_count, 1024);
      for (const int64_t splits : std::set<int64_t>{1, filling}) {
        configs.push_back(parse_settings(fmt::format("{} prefetch={} split_k={}", slicing, usual_prefetch(), splits)));
      }
    }
    return configs;
  }

 private:
  int64_t usual_prefetch() const { return device().overlaps_kernels() ? 256 : 0; }

  int64_t blocks_per_sm(const Slicing& s) const {
    return resident_blocks(device(), s.threads, s.registers(), s.shared_bytes());
  }

  Cover cover(const Slicing& s) const {
    return {.tile = s.tile,
            .tile_k = s.tile_k(),
            .resident = device().sm_count * blocks_per_sm(s),
            .k_per_addition = s.slices()};
  }
};

}  // namespace

std::unique_ptr<const Template> make_sliced(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Sliced>(gemm, device);
}

}  // namespace autotune::gemm
