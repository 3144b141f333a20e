#include "gemm/wide/tiled/tiled.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "gemm/families/hopper/pipeline.hpp"
#include "gemm/families/soft_maximum.hpp"

namespace autotune::gemm::wide {
namespace {

constexpr int64_t most_slot_bytes = int64_t{63} << 20;
constexpr int64_t barrier_bytes = 64;
constexpr std::array<int64_t, 6> cluster_sizes{1, 2, 3, 4, 6, 8};

/// These kernels do not use C_VECTOR, so it is fixed.
Kernel tiled_kernel(Gemm gemm, const DeviceFacts& device, std::string_view path, std::string entry, Settings macros) {
  gemm.c.alignment = alignment_of(gemm.c.type);
  macros.push_back({"DIVIDES_K", 1});
  return make_kernel(gemm, architecture_name(device), path, std::move(entry), std::move(macros));
}

Launch slot_reduction(const Gemm& gemm, const DeviceFacts& device, Tile tile, const KPartition& partition,
                      int64_t slots, const Words& schedule) {
  constexpr int64_t threads = 256;
  const int64_t tiles = partition.divided_tiles();
  // With few sums, more threads share each, so that their loads are in flight together.
  const bool shares_sums = slots >= 8 * tiles && tiles * tile.m * tile.n < 512 * device.sm_count;
  const int64_t ways = shares_sums ? 8 : 1;
  const int64_t run = shares_sums ? 1 : gemm.input_type() == ElementType::C128 ? 2 : 4;
  const int64_t blocks_per_tile = ceil_div(tile.m * tile.n, threads / ways * run);
  Gemm form = gemm;
  form.a.k_major = form.b.k_major = false;
  return {.kernel = tiled_kernel(form, device, "gemm/wide/tiled/reduce.cu", "gemm_wide_reduce",
                                 {{"THREADS", threads}, {"WAYS", ways}, {"RUN", run}}),
          .grid = {tiles * blocks_per_tile},
          .block = {threads},
          .dependent = device.overlaps_kernels(),
          .arguments = {shape_words(gemm.shape), epilogue_words(), schedule,
                        Words{Word::constant(tile.m), Word::constant(tile.n), Word::constant(blocks_per_tile)}}};
}

/// A map of doubles, whose box has `box.m` lines of `box.n` elements.
TensorMap tile_map(const Location& given, Storage storage, int64_t batch, bool is_swizzled, Tile box) {
  const int64_t parts = parts_of(storage.type);
  const auto in_doubles = [&](Word stride) { return Word{.offset = {.terms = {{{stride.value, parts}}}}}; };
  return {.type = ElementType::F64,
          .address = given.address,
          .extents = {storage.length * parts, storage.lines, batch},
          .strides = {in_doubles(given.leading), in_doubles(given.batch_stride)},
          .box = {box.n * parts, box.m},
          .swizzle_bytes = is_swizzled ? 128 : 0};
}

Config with_division(Config config, int64_t cluster_k, const Value& split_k) {
  set_value(config, "cluster_k", cluster_k);
  set_value(config, "split_k", split_k);
  return config;
}

/// Keeps the `count` configs with the least estimates, the least first.
void keep_fastest(std::vector<Config>& configs, const Template& source, size_t count) {
  std::vector<std::pair<Seconds, size_t>> order;
  order.reserve(configs.size());
  for (const Config& config : configs) order.emplace_back(source.cost(config).total(), order.size());
  std::ranges::sort(order);
  order.resize(std::min(order.size(), count));
  std::vector<Config> fastest;
  fastest.reserve(order.size());
  for (const auto& [time, index] : order) fastest.push_back(std::move(configs[index]));
  configs = std::move(fastest);
}

}  // namespace

BlockTiling::BlockTiling(const Config& config)
    : tile(tile_of(config)),
      tile_k(integer(config, "tile_k")),
      warps{integer(config, "warps_m"), integer(config, "warps_n")},
      warps_k(integer(config, "warps_k")),
      stages(integer(config, "stages")),
      cluster_k(integer(config, "cluster_k")),
      uses_tma(find_value(config, "loads") != nullptr && word(config, "loads") == "tma") {
  const auto* count = std::get_if<int64_t>(find_value(config, "split_k"));
  splits = count != nullptr ? *count : stream_k;
}

struct TiledFamily::Block {
  BlockTiling tiling;
  MainLoop loop;
  int64_t shared_bytes;
  int64_t per_sm;
  KPartition partition;

  /// KPartition counts four bytes a sum.
  int64_t slots() const { return partition.partial_bytes() / (4 * tiling.tile.m * tiling.tile.n); }
};

std::vector<Parameter> TiledFamily::with_tiling(const std::vector<Value>& sizes, const Parameter& own) {
  std::vector<Parameter> all{{"tile_m", sizes},         {"tile_n", sizes},         {"tile_k", {8, 16, 32, 64}},
                             {"warps_m", {1, 2, 4, 8}}, {"warps_n", {1, 2, 4, 8}}, {"warps_k", {1, 2, 4}},
                             {"stages", {2, 3, 4, 6}}};
  all.push_back(own);
  all.push_back({"cluster_k", {cluster_sizes.begin(), cluster_sizes.end()}});
  all.push_back(split_k_parameter());
  return all;
}

std::vector<Config> TiledFamily::configs_of(std::initializer_list<std::initializer_list<int64_t>> rows) const {
  std::vector<Config> configs;
  for (const std::initializer_list<int64_t>& row : rows) {
    Config& config = configs.emplace_back();
    for (const auto& [name, values] : parameters())
      config.push_back({name, config.size() < row.size() ? Value(row.begin()[config.size()]) : values[0]});
  }
  return configs;
}

TiledFamily::Block TiledFamily::block_of(const Config& config) const {
  const BlockTiling t(config);
  const MainLoop loop = main_loop(t, config);
  const int64_t alignment = t.uses_tma ? 1024 : 16;
  const auto tile_bytes = [&](const Operand& operand, int64_t extent, int64_t pitch) {
    return round_up((operand.k_major && !loop.transposes ? extent : t.tile_k) * pitch * element_bytes(), alignment);
  };
  const int64_t stage = tile_bytes(gemm().a, t.tile.m, loop.a_pitch) + tile_bytes(gemm().b, t.tile.n, loop.b_pitch);
  const int64_t sums = round_up(t.warps_k * t.tile.m * loop.sums_pitch * sum_bytes(), 16);
  const int64_t shared_bytes =
      round_up(round_up(std::max(t.stages * stage, sums), alignment) + barrier_bytes, alignment);
  const int64_t per_sm = resident_blocks(device(), t.threads(), loop.registers, shared_bytes);
  const Cover cover{.tile = t.tile,
                    .tile_k = t.tile_k,
                    .resident = device().sm_count * std::max<int64_t>(per_sm, 1),
                    .cluster_k = t.cluster_k,
                    .k_per_addition = t.warps_k};
  return {t, loop, shared_bytes, per_sm, KPartition(gemm().shape, cover, t.splits)};
}

int64_t TiledFamily::piece(const MainLoop& loop, const Operand& operand, Storage storage) const {
  if (loop.transposes && operand.k_major) return 1;
  const int64_t whole = best_alignment / element_bytes();
  return vector_width(whole, storage) == whole ? whole : 1;
}

// Stores of single elements from registers would each write part of a sector, at a third of the speed. An activation
// would be unrolled for every sum.
bool TiledFamily::stores_directly(const Block& block) const {
  const int64_t run = block.loop.run;
  return is_wide(gemm().input_type()) && block.tiling.warps_k == 1 && gemm().epilogue.activation == Activation::None &&
         vector_width(run, gemm().stored_c()) == run;
}

Objection TiledFamily::why_invalid(const Config& config) const {
  const BlockTiling t(config);
  if (t.warp_count() < 2 || t.warp_count() > 16) return "a block has 2 to 16 warps";
  if (t.cluster_k > 1) {
    if (device().architecture < 90) return "clusters need sm_90 or later";
    if (t.splits != 1) return "K is divided either in a cluster or by split_k";
    if ((t.cluster_k - 1) * t.tile_k >= gemm().shape.k) return "K is too short to divide so finely";
  }
  if (const Objection objection = why_not_shared(t, config)) return objection;
  const Block block = block_of(config);
  if (block.loop.registers > 256 || block.per_sm == 0 || block.shared_bytes > device().shared_bytes_per_block)
    return "the block needs more registers or shared memory than an SM has";
  if (const Objection objection = block.partition.why_invalid()) return objection;
  if (block.slots() * t.tile.m * t.tile.n * sum_bytes() > most_slot_bytes)
    return "the partial sums would take more than 63 MiB";
  return std::nullopt;
}

Launch TiledFamily::launch(const Config& config, const Block& block, const Words& schedule, Word flag) const {
  const BlockTiling& t = block.tiling;
  const bool sums_in_fp64 = real_type_of(gemm().input_type()) == ElementType::F64;
  Settings macros{{"TILE_M", t.tile.m},
                  {"TILE_N", t.tile.n},
                  {"TILE_K", t.tile_k},
                  {"WARPS_M", t.warps.m},
                  {"WARPS_N", t.warps.n},
                  {"WARPS_K", t.warps_k},
                  {"STAGES", t.stages},
                  {"TRANSPOSES", int64_t{block.loop.transposes}},
                  {"A_PITCH", block.loop.a_pitch},
                  {"B_PITCH", block.loop.b_pitch},
                  {"SUMS_PITCH", block.loop.sums_pitch},
                  {"USES_TMA", int64_t{t.uses_tma}},
                  {"STORES_DIRECTLY", int64_t{stores_directly(block)}},
                  {"A_PIECE", t.uses_tma ? 1 : piece(block.loop, gemm().a, gemm().stored_a())},
                  {"B_PIECE", t.uses_tma ? 1 : piece(block.loop, gemm().b, gemm().stored_b())},
                  {"SEGMENTS_K", int64_t{!sums_in_fp64 && block.partition.segments_k()}},
                  {"SHARED_BYTES", block.shared_bytes},
                  {"BLOCKS_PER_SM", block.per_sm}};
  for (Setting& macro : own_macros(config)) macros.push_back(std::move(macro));
  const auto source = [&](const Location& given, const Operand& operand, Storage storage, int64_t extent,
                          int64_t pitch) {
    if (!t.uses_tma) return Argument(given.words());
    return Argument(tile_map(given, storage, gemm().shape.batch, operand.k_major,
                             operand.k_major ? Tile{extent, 128 / element_bytes()} : Tile{t.tile_k, pitch}));
  };
  return {.kernel = tiled_kernel(gemm(), device(), fmt::format("gemm/wide/{0}/{0}.cu", name()),
                                 fmt::format("gemm_wide_{}", name()), std::move(macros)),
          .grid = {block.partition.items() * t.cluster_k},
          .block = {t.threads()},
          .cluster = t.cluster_k,
          .shared_bytes = block.shared_bytes,
          .dependent = device().overlaps_kernels(),
          .arguments = {source(given_a, gemm().a, gemm().stored_a(), t.tile.m, block.loop.a_pitch),
                        source(given_b, gemm().b, gemm().stored_b(), t.tile.n, block.loop.b_pitch),
                        shape_words(gemm().shape), epilogue_words(), schedule, conjugates_words(), Words{flag}}};
}

Plan TiledFamily::plan(const Config& config) const {
  const Block block = block_of(config);
  const Tile tile = block.tiling.tile;
  const bool has_slots = block.partition.divides_k();
  Plan made;
  const Words schedule = block.partition.schedule(
      has_slots ? made.reserve_scratch(block.slots() * tile.m * tile.n * sum_bytes()) : Word());
  made.launches.push_back(launch(config, block, schedule, Word()));
  if (block.tiling.cluster_k == 1) spread_evenly(made.launches.back(), device());
  if (has_slots)
    made.launches.push_back(slot_reduction(gemm(), device(), tile, block.partition, block.slots(), schedule));
  return made;
}

Launch TiledFamily::standby(Word flag) const {
  std::vector<Config> configs;
  for (const Config& tiling : default_tilings()) {
    for (Config& config : ways_to_load(tiling)) configs.push_back(std::move(config));
  }
  keep_fastest(configs, *this, 1);
  const Block block = block_of(configs.at(0));
  Launch made = launch(configs[0], block, block.partition.schedule(Word()), flag);
  made.persistent = true;
  return made;
}

// A value of k is bound by arithmetic, by shared memory, by what an SM can take in, or by too few bytes in flight. The
// constants were fitted to timings on an H200.
double TiledFamily::clocks_per_k(const Block& block, int64_t resident) const {
  const BlockTiling& t = block.tiling;
  // 8-byte copies go through L1, which has what shared memory leaves.
  const double l1_shortage = raised_to<4>(real(block.shared_bytes * block.per_sm) / real(device().shared_bytes_per_sm));
  double copies = 0;
  double intake = 0;
  const auto add = [&](const Operand& operand, Storage storage, int64_t extent, int64_t size) {
    const double bytes = real(std::min(extent, size) * element_bytes());
    if (t.uses_tma) {
      // TMA fills what lies outside a tensor more slowly than it copies.
      intake += (bytes + 3 * (real(extent * element_bytes()) - bytes)) / 48;
      return;
    }
    const int64_t elements = piece(block.loop, operand, storage);
    copies += real(extent) / real(32 * elements);
    intake += bytes / 40 * (elements * element_bytes() == 16 ? 1 : 1 + 0.6 * l1_shortage);
  };
  add(gemm().a, gemm().stored_a(), t.tile.m, gemm().shape.m);
  add(gemm().b, gemm().stored_b(), t.tile.n, gemm().shape.n);

  const int64_t warps = ceil_div(resident * t.warp_count(), 4);  // On the busiest scheduler.
  const int64_t register_limit = std::min<int64_t>(512 / ceil_div(block.per_sm * t.warp_count(), 4) / 8 * 8, 255);
  const int64_t spilled = std::max<int64_t>(block.loop.registers + block.loop.spare_registers - register_limit, 0);
  const double arithmetic = (block.loop.arithmetic_clocks + copies * block.loop.copy_clocks) * real(4 * warps) /
                            real(resident * t.warp_count()) * (1 + block.loop.lone_slowdown / real(warps * warps)) *
                            (1 + 0.0023 * real(spilled));
  const double shared = 0.97 * (block.loop.read_clocks + real((t.tile.m + t.tile.n) * element_bytes()) / 128);
  const double latency = 980 / (real(resident * t.tile_k) * (real(t.stages) - 1.3));
  return soft_maximum<4>({arithmetic, shared, intake, latency});
}

// The time to fill the ring and store a tile, which other blocks on the SM partly hide.
double TiledFamily::clocks_per_tile(const Block& block, int64_t resident) const {
  const BlockTiling& t = block.tiling;
  const double bytes = real(t.tile.m * t.tile.n * sum_bytes());
  double clocks = 1500 + 0.035 * bytes;
  if (t.cluster_k > 1 || !stores_directly(block)) clocks = 2600 + bytes * (0.009 + 0.028 * real(t.warps_k));
  if (t.cluster_k > 1) clocks += 850 * real(t.cluster_k) + 0.01 * bytes * real(t.warps_k);
  return clocks / std::pow(real(resident), 0.75);
}

Cost TiledFamily::cost(const Config& config) const {
  const Block block = block_of(config);
  const BlockTiling& t = block.tiling;
  const Shape& shape = gemm().shape;
  const int64_t workers = Pipeline::resident_clusters(device(), t.cluster_k);
  const int64_t blocks = ceil_div(block.partition.items(), workers);  // On the busiest SM.
  const int64_t resident = std::min(blocks, block.per_sm);
  double step = clocks_per_k(block, resident);
  if (const int64_t last = blocks % resident; last > 0)
    step += (clocks_per_k(block, last) - step) * real(last) / real(blocks);

  const KPartition::Load load = block.partition.load(workers);
  const double depth =
      t.cluster_k == 1 ? load.depth : load.tiles * real(round_up(ceil_div(shape.k, t.cluster_k), t.tile_k));
  Cost made = cost_of({step * depth, clocks_per_tile(block, resident) * load.tiles});
  made.busy_share =
      real(tile_count(shape, t.tile)) * real(round_up(shape.k, t.tile_k)) / real(device().sm_count) / depth;
  made.has_misaligned_loads = std::min(gemm().a.alignment, gemm().b.alignment) < best_alignment;
  if (block.partition.divides_k()) {
    made.pass_launches = Seconds(2e-6);
    made.pass_traffic = device().transfer_time(0.9 * real(block.slots() * t.tile.m * t.tile.n * sum_bytes()));
  }
  return made;
}

std::vector<Config> TiledFamily::ways_to_load(const Config& config) const {
  std::vector<Config> ways{config};
  if (find_value(config, "loads") != nullptr) {
    ways.push_back(config);
    set_value(ways[0], "loads", "tma");
    set_value(ways[1], "loads", "threads");
  }
  std::erase_if(ways, [&](const Config& each) { return why_invalid(each).has_value(); });
  keep_fastest(ways, *this, ways.size());
  return ways;
}

std::vector<Config> TiledFamily::fitted(const Config& config) const {
  const std::vector<Config> ways = ways_to_load(with_division(config, 1, 1));
  if (ways.empty()) return {};
  const Config& whole = ways.front();
  const Block block = block_of(whole);
  const Tile tile = block.tiling.tile;
  const int64_t resident = device().sm_count * block.per_sm;
  const int64_t tiles = tile_count(gemm().shape, tile);

  std::vector<Config> configs{with_division(whole, 1, "stream")};
  for (const int64_t blocks : cluster_sizes) {
    if (blocks > 1 && tiles * blocks <= 8 * resident) configs.push_back(with_division(whole, blocks, 1));
  }
  for (int64_t workers = device().sm_count, last = 1; workers <= resident; workers *= 2) {
    const int64_t count = filling_split_k(gemm().shape, tile, workers, std::max<int64_t>(block.tiling.tile_k, 32));
    if (std::exchange(last, count) != count) configs.push_back(with_division(whole, 1, count));
  }
  std::erase_if(configs, [&](const Config& each) { return why_invalid(each).has_value(); });
  configs.push_back(whole);
  keep_fastest(configs, *this, 2);
  if (std::ranges::find(configs, whole) == configs.end()) configs.push_back(whole);
  return configs;
}

// Some calls have no scratch, and a pack may hold only some of the binaries, so every tiling is offered without
// scratch.
std::vector<Config> TiledFamily::defaults() const {
  std::vector<Config> configs;
  std::vector<Config> without_scratch;
  for (const Config& tiling : default_tilings()) {
    const std::vector<Config> some = fitted(tiling);
    configs.insert(configs.end(), some.begin(), some.end());
    const auto found = std::ranges::find(some, 1, [](const Config& config) { return BlockTiling(config).splits; });
    if (found == some.end()) continue;
    for (Config& config : ways_to_load(*found)) without_scratch.push_back(std::move(config));
  }
  keep_fastest(configs, *this, 4);
  for (Config& config : without_scratch) {
    if (std::ranges::find(configs, config) == configs.end()) configs.push_back(std::move(config));
  }
  return configs;
}

std::vector<Reuse> TiledFamily::reuse(const Config& config) const {
  const BlockTiling t(config);
  return {reuse_of(config, "block", t.tile, element_bytes()), reuse_of(config, "warp", t.warp(), element_bytes())};
}

Launch standby_launch(const Gemm& gemm, const DeviceFacts& device, Word flag) {
  const std::unique_ptr<const TiledFamily> mma = make_tiled_mma(gemm, device);
  return mma->why_unfit() ? make_tiled_simt(gemm, device)->standby(flag) : mma->standby(flag);
}

}  // namespace autotune::gemm::wide
