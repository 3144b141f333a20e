#include "gemm/hopper/hopper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gemm/stages/split.hpp"

namespace autotune::gemm {
namespace {

struct Pipeline {
  explicit Pipeline(const Config& config)
      : tile{integer(config, "tile_m"), integer(config, "tile_n")},
        tile_k(integer(config, "tile_k")),
        stages(integer(config, "stages")),
        cluster{integer(config, "cluster_m"), integer(config, "cluster_n")},
        raster{word(config, "raster") == "m", integer(config, "band")},
        staggers(word(config, "finish") == "staggered"),
        stores_by_tma(word(config, "store") == "tma") {}

  [[nodiscard]] int64_t consumers() const { return tile.m > 64 ? 2 : 1; }
  [[nodiscard]] int64_t cluster_size() const { return cluster.m * cluster.n; }
  [[nodiscard]] Tile cluster_tile() const { return {tile.m * cluster.m, tile.n * cluster.n}; }

  Tile tile;
  int64_t tile_k;
  int64_t stages;
  Tile cluster;
  Raster raster;
  bool staggers;
  bool stores_by_tma;
};

class Hopper final : public Family {
 public:
  using Family::Family;

  [[nodiscard]] std::string_view name() const override { return "hopper"; }

  [[nodiscard]] const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{
        {"tile_m", {64, 128, 256}},   {"tile_n", {32, 64, 96, 128, 160, 192, 224, 256}},
        {"tile_k", {32, 64}},         {"stages", {2, 3, 4, 5, 6, 8, 12}},
        {"cluster_m", {1, 2}},        {"cluster_n", {1, 2}},
        {"raster", {"m", "n"}},       {"band", {1, 4, 8, 16}},
        {"store", {"tma", "direct"}}, {"finish", {"staggered", "together"}},
    };
    return parameters;
  }

  [[nodiscard]] Objection why_unfit() const override {
    if (device().architecture != 90) return "it needs sm_90";
    if (const Objection objection = why_not_tiled(gemm().shape)) return objection;
    if (is_split())
      return gemm().math == Math::Fma ? "it serves f32 only with split or tf32 math" : why_not_split(gemm());
    if (gemm().in == ElementType::E4M3) return "it does not serve e4m3";
    if (std::min(gemm().align_a, gemm().align_b) < best_alignment)
      return "the lines of A and B must be 16-byte aligned";
    return std::nullopt;
  }

  [[nodiscard]] Objection why_invalid(const Config& config) const override {
    const Pipeline p(config);
    // With two consumers and the producer, a thread has 168 registers. Split keeps partial sums beside its sums.
    if (p.tile.m * p.tile.n / (p.consumers() * 128) * (is_split() ? 2 : 1) > 128)
      return "the sums do not fit in registers";
    if (!gemm().b_k_major() && p.tile.n % 64 != 0) return "tile_n must be a multiple of 64 unless B is transposed";
    if (shared_bytes(p) > device().shared_bytes_per_block) return "the stages do not fit in shared memory";
    if (p.staggers && lag(p) == 0) return "a staggered finish needs two consumers, 16-bit inputs and K past the stages";
    if (p.stores_by_tma && vector_width(16, gemm().out, gemm().align_c, gemm().c()) * size_of(gemm().out) < 16) {
      return "TMA stores need lines of C that start and end on 16 bytes";
    }
    return std::nullopt;
  }

  [[nodiscard]] Plan plan(const Config& config) const override {
    const Pipeline p(config);
    if (!is_split()) return {.launches = {launch(p, {given_a, given_b, Words(2)})}};
    return with_split(gemm(), device(), [&](const SplitInputs& inputs) { return launch(p, inputs); });
  }

  // A step of k is bound by the tensor cores, by their reads of shared memory, by L2, or by too few bytes in flight.
  [[nodiscard]] std::optional<Seconds> estimate(const Config& config) const override {
    const Pipeline p(config);
    const auto real = [](int64_t value) { return static_cast<double>(value); };
    const double products = is_split() ? 6 : 1;
    const double tensor = products * real(p.tile.m * p.tile.n) / 2048 * (is_split() && p.consumers() == 1 ? 1.3 : 1);
    const double shared = products * real(p.tile.m / 64 * (64 + p.tile.n)) * 2 / 112;
    const double l2 = real(terms() * (p.tile.m / p.cluster.n + p.tile.n / p.cluster.m)) * 2 / 36;
    const double latency = 1400 / real((p.stages - 1) * p.tile_k);
    const double step = std::max({tensor, shared, l2, latency}) + 0.05 * (shared + l2 + latency) + 30 / real(p.tile_k);
    const double store =
        (real(p.tile.m * p.tile.n * size_of(gemm().out)) / (p.stores_by_tma ? 32 : 12) + 600) * (p.staggers ? 0.7 : 1);

    // Clusters of four cannot use all the SMs of a GPC.
    const int64_t clusters = device().sm_count * (p.cluster_size() == 4 ? 15 : 16) / 16 / p.cluster_size();
    const int64_t waves = ceil_div(tile_count(gemm().shape, p.cluster_tile()), std::max<int64_t>(clusters, 1));
    const double start = p.cluster_size() > 1 ? 600 : 0;
    const double order = (p.raster.band == 8 ? 1 : 1.03) * (p.raster.along_m ? 1.02 : 1);
    const double clocks = (start + real(waves) * (step * real(round_up(gemm().shape.k, p.tile_k)) + store)) * order;
    return time_of(clocks) + (is_split() ? split_time(gemm(), device()) : Seconds(0));
  }

  [[nodiscard]] std::vector<Config> defaults() const override {
    const std::vector<const char*> plain{
        "tile_m=128 tile_n=256 tile_k=64 stages=4 cluster_m=2", "tile_m=128 tile_n=192 tile_k=64 stages=4 cluster_m=1",
        "tile_m=128 tile_n=128 tile_k=64 stages=6 cluster_m=1", "tile_m=64 tile_n=128 tile_k=64 stages=8 cluster_m=1",
        "tile_m=64 tile_n=64 tile_k=64 stages=12 cluster_m=1"};
    const std::vector<const char*> split{"tile_m=128 tile_n=128 tile_k=32 stages=4 cluster_m=2",
                                         "tile_m=128 tile_n=64 tile_k=32 stages=5 cluster_m=1",
                                         "tile_m=64 tile_n=64 tile_k=64 stages=4 cluster_m=1"};
    std::vector<Config> configs;
    for (const char* tiling : is_split() ? split : plain) {
      for (const char* store : {"tma", "direct"}) {
        for (const char* finish : {"together", "staggered"}) {
          configs.push_back(
              parse_settings(fmt::format("{} cluster_n=1 raster=n band=8 store={} finish={}", tiling, store, finish)));
        }
      }
    }
    return configs;
  }

 private:
  [[nodiscard]] bool is_split() const { return gemm().in == ElementType::F32; }
  [[nodiscard]] int64_t terms() const { return is_split() ? split_terms : 1; }
  [[nodiscard]] ElementType term_type() const { return is_split() ? ElementType::BF16 : gemm().in; }

  /// The stages by which the second consumer trails at a tile's end. With a whole ring it would starve the first, and
  /// with tiles no longer than the ring the first could lap it at their barrier.
  [[nodiscard]] int64_t lag(const Pipeline& p) const {
    const bool can = p.consumers() == 2 && !is_split() && gemm().shape.k > p.stages * p.tile_k;
    return p.staggers && can ? p.stages - 1 : 0;
  }

  /// The ring, two boxes for each warp that stores by TMA, and the barriers.
  [[nodiscard]] int64_t shared_bytes(const Pipeline& p) const {
    const int64_t ring = p.stages * terms() * (p.tile.m + p.tile.n) * p.tile_k * 2;
    return ring + (p.stores_by_tma ? p.consumers() * 4 * 2 * 2048 : 0) + 1024;
  }

  /// Each of the `sharers` blocks that need a tile loads a slice of its rows.
  [[nodiscard]] TensorMap input_map(const Pipeline& p, const Location& location, Storage storage, bool k_major,
                                    int64_t extent, int64_t sharers) const {
    return {.type = term_type(),
            .address = location.address,
            .extents = {storage.length, storage.lines, gemm().shape.batch * terms()},
            .strides = {location.leading, location.batch_stride},
            .box = {k_major ? p.tile_k : 64, (k_major ? extent : p.tile_k) / sharers}};
  }

  [[nodiscard]] Launch launch(const Pipeline& p, const SplitInputs& inputs) const {
    const Shape& shape = gemm().shape;
    const int64_t box_columns = size_of(gemm().out) == 2 && p.tile.n % 64 == 0 ? 64 : 32;
    const TensorMap a = input_map(p, inputs.a, gemm().a(), gemm().a_k_major(), p.tile.m, p.cluster.n);
    const TensorMap b = input_map(p, inputs.b, gemm().b(), gemm().b_k_major(), p.tile.n, p.cluster.m);
    const TensorMap c{.type = gemm().out,
                      .address = given_c.address,
                      .extents = {shape.n, shape.m, shape.batch},
                      .strides = {given_c.leading, given_c.batch_stride},
                      .box = {box_columns, 16}};
    const Words unused_map(16);

    Launch launch;
    launch.kernel = make_kernel(gemm(), "sm_90a", "gemm/hopper/hopper.cu", "gemm_hopper",
                                {{"TILE_M", p.tile.m},
                                 {"TILE_N", p.tile.n},
                                 {"TILE_K", p.tile_k},
                                 {"STAGES", p.stages},
                                 {"CLUSTER_M", p.cluster.m},
                                 {"CLUSTER_N", p.cluster.n},
                                 {"TERM_TYPE", std::string(name_of(term_type()))},
                                 {"STORES_BY_TMA", int64_t{p.stores_by_tma}},
                                 {"BOX_COLUMNS", box_columns},
                                 {"C_VECTOR", vector_width(2, gemm().out, gemm().align_c, gemm().c())},
                                 {"SHARED_BYTES", shared_bytes(p)}});
    launch.grid.x = tile_count(shape, p.cluster_tile()) * p.cluster_size();
    launch.block.x = p.consumers() * 128 + 32;
    launch.cluster = p.cluster_size();
    launch.shared_bytes = shared_bytes(p);
    launch.persistent = true;
    launch.dependent = true;
    launch.arguments = {a,
                        b,
                        p.stores_by_tma ? Argument(c) : unused_map,
                        shape_words(shape),
                        epilogue_words(),
                        schedule_words(shape, p.cluster_tile(), p.raster),
                        Words{Word::constant(lag(p))},
                        inputs.guard};
    return launch;
  }
};

}  // namespace

std::unique_ptr<const Template> make_hopper(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Hopper>(gemm, device);
}

}  // namespace autotune::gemm
