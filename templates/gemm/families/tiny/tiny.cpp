#include "gemm/families/tiny/tiny.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/architecture.hpp"
#include "core/occupancy.hpp"
#include "gemm/families/soft_maximum.hpp"
#include "gemm/families/tiny/layout.hpp"
#include "gemm/wide/family.hpp"

namespace autotune::gemm::tiny {
namespace {

constexpr int64_t most_side = 48;
constexpr int64_t least_batch = 64;
constexpr int64_t most_threads = 256;

/// Untuned calls choose among these, so they bound the number of binaries.
constexpr auto usual_tilings = std::to_array<Tiling>({{false, {4, 4}},
                                                      {false, {4, 2}},
                                                      {false, {3, 3}},
                                                      {false, {2, 2}},
                                                      {false, {1, 1}},
                                                      {true, {4, 4}},
                                                      {true, {2, 4}},
                                                      {true, {2, 2}}});

bool compiles_sizes(const Config& config) { return word(config, "sizes") == "compiled"; }

Tiling tiling_of(const Config& config) {
  return {word(config, "unit") == "mma", {integer(config, "thread_m"), integer(config, "thread_n")}};
}

/// A config's options that are given at launch.
struct BlockSize {
  int64_t warps = 0;
  int64_t shared_kib = 0;
};

Config config_of(const Tiling& tiling, BlockSize size) {
  return {{"unit", tiling.uses_tensor_cores ? "mma" : "fma"},
          {"thread_m", tiling.thread.m},
          {"thread_n", tiling.thread.n},
          {"warps", size.warps},
          {"shared_kib", size.shared_kib},
          {"sizes", "launch"}};
}

struct Block {
  /// The group is cut to one whose tiles keep all threads busy in the last round too.
  Block(const Layout& layout, BlockSize size, int64_t batch) : threads(32 * size.warps) {
    const int64_t workers = threads / layout.tiling().threads();
    group = std::min(layout.group_within(size.shared_kib * 1024), batch);
    if (const int64_t whole_rounds = group * layout.tile_count() / workers; whole_rounds > 0)
      group = std::max<int64_t>(whole_rounds * workers / layout.tile_count(), 1);
    rounds = ceil_div(group * layout.tile_count(), workers);
    shared_bytes = layout.shared_bytes(group);
    count = ceil_div(batch, group);
  }

  int64_t threads;
  int64_t group = 0;
  int64_t rounds = 0;  // The tiles of the busiest thread or warp.
  int64_t shared_bytes = 0;
  int64_t count = 0;  // In the grid.
};

/// What one warp asks of an SM.
struct Demand {
  double instructions = 0;
  double wavefronts = 0;
  double arithmetic_clocks = 0;
};

class Tiny final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "tiny"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{{"unit", {"fma", "mma"}},
                                                   {"thread_m", {1, 2, 3, 4, 6, 8}},
                                                   {"thread_n", {1, 2, 3, 4, 6, 8}},
                                                   {"warps", {1, 2, 4, 8}},
                                                   {"shared_kib", {3, 4, 6, 8, 12, 17, 24, 36, 55}},
                                                   {"sizes", {"launch", "compiled"}}};
    return parameters;
  }

  bool is_specialist() const override { return !why_unfit(); }

  Objection why_unfit() const override {
    const auto& [m, n, k, batch] = gemm().shape;
    if (batch < least_batch) return "it needs a batch of 64 or more";
    if (std::max({m, n, k}) > most_side || std::min({m, n, k}) < 1) return "M, N and K must be from 1 to 48";
    return std::nullopt;
  }

  Objection why_invalid(const Config& config) const override {
    if (const Objection objection = why_not(tiling_of(config))) return objection;
    return why_not(block_of(layout_of(config), config));
  }

  Plan plan(const Config& config) const override {
    const Layout layout = layout_of(config);
    const Tiling& tiling = layout.tiling();
    const Block block = block_of(layout, config);
    Gemm form = wide::types_of(gemm());
    form.epilogue.activation = gemm().epilogue.activation;
    Settings macros{{"USES_TENSOR_CORES", int64_t{tiling.uses_tensor_cores}},
                    {"THREAD_M", tiling.thread.m},
                    {"THREAD_N", tiling.thread.n},
                    {"UNROLL", compiles_sizes(config) ? (is_fp64() ? 2 : 8) : 1},
                    {"BLOCKS_PER_SM", largest_blocks_per_sm(tiling)}};
    const std::vector<int64_t> fields = layout.fields(block.threads, block.group);
    if (compiles_sizes(config)) macros.push_back({"LAYOUT", fmt::format("{}", fmt::join(fields, ","))});
    Words layout_words;
    for (const int64_t field : fields) layout_words.push_back(Word::constant(field));
    const Words options{Word::constant(gemm().shape.batch), Word::constant(static_cast<int64_t>(gemm().epilogue.bias)),
                        Word::constant(int64_t{gemm().epilogue.reads_c}), wide::conjugates_words()[0]};
    Launch launch;
    launch.kernel =
        make_kernel(form, architecture_name(device()), "gemm/families/tiny/tiny.cu", "gemm_tiny", std::move(macros));
    launch.grid.x = block.count;
    launch.block.x = block.threads;
    launch.shared_bytes = block.shared_bytes;
    launch.arguments = {layout_words, given_a.words(), given_b.words(), wide::epilogue_words(), options};
    return {.launches = {launch}};
  }

  Cost cost(const Config& config) const override {
    const Layout layout = layout_of(config);
    return cost_with(layout, block_of(layout, config), compiles_sizes(config));
  }

  Settings usual_options() const override { return {{"warps", 4}, {"shared_kib", 17}, {"sizes", "launch"}}; }

  std::vector<Config> fitted(const Config& config) const override {
    std::vector<Config> configs;
    add_best(tiling_of(config), configs);
    return configs;
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const Tiling tiling = tiling_of(config);
    const int64_t bytes = size_of(gemm().input_type());
    return {reuse_of(config, "block", {gemm().shape.m, gemm().shape.n}, bytes),
            reuse_of(config, tiling.uses_tensor_cores ? "warp" : "thread", tiling.tile(), bytes)};
  }

  std::vector<Config> defaults() const override {
    std::vector<Config> configs;
    if (why_unfit()) return configs;
    for (const Tiling& tiling : usual_tilings) add_best(tiling, configs);
    return configs;
  }

 private:
  ElementType type() const { return gemm().input_type(); }
  bool is_fp64() const { return real_type_of(type()) == ElementType::F64; }
  int64_t registers_per_sum() const { return std::max<int64_t>(size_of(type()) / 4, 1); }

  Layout layout_of(const Config& config) const { return {gemm(), tiling_of(config)}; }

  Block block_of(const Layout& layout, const Config& config) const {
    return {layout, {integer(config, "warps"), integer(config, "shared_kib")}, gemm().shape.batch};
  }

  /// Sums, factors with their addresses, and the rest.
  int64_t registers(const Tiling& tiling) const {
    const auto [m, n] = tiling.thread;
    return std::max<int64_t>(round_up((m * n + m + n) * registers_per_sum() + 2 * (m + n) + 24, 8), 48);
  }

  /// For the launch bounds, which are those of a block of `most_threads`.
  int64_t largest_blocks_per_sm(const Tiling& tiling) const {
    return std::min(registers_per_sm / registers(tiling), device().threads_per_sm) / most_threads;
  }

  int64_t blocks_per_sm(const Tiling& tiling, const Block& block) const {
    const int64_t allowed = registers_per_sm / (most_threads * largest_blocks_per_sm(tiling)) / 8 * 8;
    const int64_t used = std::min(allowed, registers(tiling) + 16);
    return std::max<int64_t>(block_limits(device(), {block.threads, used, block.shared_bytes}).least(), 1);
  }

  Objection why_not(const Tiling& tiling) const {
    if (registers(tiling) > 232) return "a thread's tile needs too many registers";
    if (!tiling.uses_tensor_cores) return std::nullopt;
    if (device().architecture < 80) return "unit=mma needs sm_80 or later";
    if (real_type_of(type()) == ElementType::F32) return "unit=mma does not serve f32 or c64";
    if (tiling.thread.n % 2 != 0) return "unit=mma needs an even thread_n";
    if (tiling.thread.m % 2 != 0 && !is_fp64()) return "unit=mma needs an even thread_m, except in f64 and c128";
    return std::nullopt;
  }

  Objection why_not(const Block& block) const {
    if (block.shared_bytes > device().shared_bytes_per_block)
      return "one product needs more shared memory than a block has";
    if (block.count > std::numeric_limits<int32_t>::max()) return "the grid would have 2^31 blocks or more";
    return std::nullopt;
  }

  /// Adds the tiling's config with the best estimate, if it has a valid one.
  void add_best(const Tiling& tiling, std::vector<Config>& configs) const {
    if (why_not(tiling)) return;
    const Layout layout(gemm(), tiling);
    std::optional<BlockSize> best;
    Seconds least{};
    for (const int64_t warps : {1, 2, 4, 8}) {
      for (const int64_t shared_kib : {4, 6, 8, 12, 17, 24, 36, 55}) {
        const Block block(layout, {warps, shared_kib}, gemm().shape.batch);
        if (why_not(block)) continue;
        const Seconds time = cost_with(layout, block, false).total();
        if (best && time >= least) continue;
        best = {warps, shared_kib};
        least = time;
      }
    }
    if (best) configs.push_back(config_of(tiling, *best));
  }

  /// A warp's demand for one round of tiles.
  Demand multiplying(const Layout& layout) const {
    const Architecture& architecture = nearest_architecture(device().architecture);
    const auto [m, n] = layout.tiling().thread;
    const int64_t k = gemm().shape.k;
    const int64_t terms = wide::multiply_adds_per_term(gemm());
    const int64_t c_accesses = m * n * (gemm().epilogue.reads_c ? 2 : 1);
    Demand demand{real(70 + c_accesses * (4 + terms)), real(c_accesses * layout.c().wavefronts)};
    if (layout.tiling().uses_tensor_cores) {
      const int64_t loads = is_fp64() ? ceil_div(k, 4) : 4 * ceil_div(k, 16);
      const double multiply_adds = real(32 * m * n * 4 * loads * terms);
      demand.instructions += real(5 * loads * (m + n / 2)) + multiply_adds / (is_fp64() ? 256 : 2048);
      demand.wavefronts += real(loads * (m * layout.a().wavefronts + n / 2 * layout.b().wavefronts));
      demand.arithmetic_clocks = multiply_adds / architecture.rate_of(is_fp64() ? Resource::Fma64 : Resource::F16);
    } else {
      const int64_t per_factor = std::max<int64_t>(4 - size_of(type()), 1);
      demand.instructions += real(k * (m * n * terms + (m + n) * per_factor + 3));
      demand.wavefronts += real(k * (m * layout.a().wavefronts + n * layout.b().wavefronts));
      demand.arithmetic_clocks =
          real(32 * k * m * n * terms) / architecture.rate_of(is_fp64() ? Resource::Fma64 : Resource::Fma);
    }
    return demand;
  }

  // An SM is bound by issuing, by shared memory, by arithmetic, or by too few blocks to cover a block's own latency.
  // The constants were fitted to times on an H200.
  Cost cost_with(const Layout& layout, const Block& block, bool has_compiled_sizes) const {
    const Demand round = multiplying(layout);
    const double warp_rounds = real(ceil_div(block.group * layout.tile_count() * layout.tiling().threads(), 32));
    const double warps = real(block.threads / 32);
    double copying = 0;
    double wavefronts = round.wavefronts * warp_rounds;
    double traffic = 0;
    double padding_loss = 0;
    for (const Region& region : layout.regions()) {
      const double times = &region == &layout.c() && gemm().epilogue.reads_c ? 2 : 1;
      const double bytes = times * real(region.matrix_bytes() * (region.is_shared ? 1 : block.group));
      const double piece_bytes = alignment_of(static_cast<uint64_t>(region.matrix_bytes()));
      copying += bytes / 32 * (gemm().has_pointer_arrays ? 32 / piece_bytes : 1.5);
      wavefronts += bytes / 128;
      traffic += times * region.storage.bytes();
      if (region.is_padded())
        padding_loss += 1.3 / real(region.line_padding > 0 ? region.storage.line_bytes() : region.matrix_bytes());
    }
    const double kept = has_compiled_sizes ? 0.75 : 1;  // Of the instructions.
    const double issuing = kept * (round.instructions * warp_rounds + 170 * warps + copying) / 4;
    const double busy = soft_maximum<4>({issuing, 0.66 * wavefronts, 1.3 * round.arithmetic_clocks * warp_rounds});
    const double latency = (gemm().has_pointer_arrays ? 5100 : 2700) +
                           2.8 * kept * (copying / warps + round.instructions * real(block.rounds));
    const double blocks = real(ceil_div(block.count, device().sm_count));
    const double waiting = latency * std::max(blocks / real(blocks_per_sm(layout.tiling(), block)), 1.0);
    Cost made = cost_of({busy * blocks, soft_maximum<2>({busy * blocks, waiting}) - busy * blocks});
    // Memory idles while a block computes, and through the end of the last wave.
    const double idle_clocks = 0.2 * waiting + 0.3 * latency + real(block.shared_bytes) / 17;
    made.memory = device().transfer_time(traffic * (1 + padding_loss)) + Seconds(idle_clocks / real(device().clock_hz));
    made.has_misaligned_stores = false;
    return made;
  }
};

}  // namespace
}  // namespace autotune::gemm::tiny

namespace autotune::gemm {

std::unique_ptr<const Template> make_tiny(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<tiny::Tiny>(gemm, device);
}

}  // namespace autotune::gemm
