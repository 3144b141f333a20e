#include "gemm/linear/hopper/block.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gemm/families/hopper/pipeline.hpp"

namespace autotune::gemm::linear {
namespace {

constexpr int64_t box_bytes = int64_t{64} * 128;

/// The limit on a config's estimated registers. A consumer thread gets 8 more, as a margin for that estimate.
constexpr int64_t most_registers = 224;

/// For one slab of quantized weights: its fragments, a lane's values, and each further scale and zero point.
int64_t slab_registers(const WeightFormat& weights) {
  const int64_t groups = unit_k / weights.group;
  return 24 + weights.unit_value_bytes() / 128 + 6 * (groups - 1) + (weights.has_zeros ? 4 * groups : 0);
}

/// A map whose boxes of 64 by 64 can end at any row, as `ragged_corner` in producer.cuh needs. Element (x, i, j) is
/// that of column x in row i + j - 64, so the address lies 64 rows before the matrix. Those rows are never accessed.
TensorMap ragged_map(const Location& location, const Storage& storage) {
  Word address = location.address;
  address.offset.terms[0] = {location.leading.value, -64 * size_of(storage.type)};
  return {.type = storage.type,
          .address = address,
          .extents = {storage.length, 64, storage.lines + 1},
          .strides = {location.leading, location.leading},
          .box = {64, 64}};
}

TensorMap plain_map(const Location& location, const Storage& storage, int64_t box_lines) {
  return {.type = storage.type,
          .address = location.address,
          .extents = {storage.length, storage.lines, storage.matrices},
          .strides = {location.leading, storage.matrices > 1 ? location.batch_stride : location.leading},
          .box = {128 / size_of(storage.type), box_lines}};
}

}  // namespace

HopperBlock::HopperBlock(const Gemm& problem, const DeviceFacts& facts, const Config& config)
    : gemm(problem),
      device(facts),
      tile(tile_of(config)),
      tile_k(integer(config, "tile_k")),
      stages(integer(config, "stages")),
      cluster(integer(config, "cluster")),
      cluster_k(integer(config, "cluster_k")),
      band(integer(config, "band")),
      swaps(integer(config, "swap") != 0),
      scales_weights(linear::scales_weights(config)),
      stores_by_tma(word(config, "store") == "tma"),
      is_dynamic(word(config, "schedule") == "dynamic"),
      is_dependent(integer(config, "dependent") != 0) {}

Objection HopperBlock::why_unfit(const Gemm& gemm) {
  if (std::min(gemm.a.alignment, gemm.b.alignment) < best_alignment) return "TMA needs lines that start on 16 bytes";
  if (gemm.grouping == Grouping::K ? gemm.a.k_major || gemm.b.k_major : !gemm.a.k_major)
    return "groups along K need the layout tn, and all other products a K-major A";
  if (size_of(gemm.b.type) == 1 && !gemm.b.k_major) return "wgmma reads e4m3 only if it is K-major";
  if (gemm.a.scaling == Scaling::Block || gemm.b.scaling == Scaling::RowBlock)
    return "block scales must be 1x128 for A and 128x128 for B";
  const int64_t half_step = gemm.weights.is_quantized() || gemm.b.scaling == Scaling::Block ? 64
                            : gemm.b.k_major                                                ? 1
                                                                                            : 8;
  if (halves(gemm) == 2 && gemm.c_columns() % half_step != 0) return "the second half of a gated B is misaligned";
  return why_not_tiled(gemm.shape);
}

bool HopperBlock::can_store_by_tma(const Gemm& gemm) {
  return size_of(gemm.c.type) == 2 && vector_width(8, gemm.stored_c()) == 8;
}

int64_t HopperBlock::box_tokens() const {
  if (!swaps || gemm.grouping == Grouping::K) return 64;
  if (narrows()) return std::min<int64_t>(tile.n, 16);
  return tile.n / cluster;
}

int64_t HopperBlock::box_weights() const {
  const bool is_one_box = gemm.b.k_major && !gemm.weights.is_quantized() && halves(gemm) == 1;
  return !swaps || is_one_box ? weights() : 64;
}

int64_t HopperBlock::stage_bytes() const {
  const int64_t chunks = tile_k / chunk_k(gemm);
  const int64_t chunk_of_weights =
      gemm.weights.is_quantized() ? weights() / unit_rows * gemm.weights.unit_bytes() : weights() * 128;
  return tokens() * tile_k * size_of(gemm.a.type) + chunks * chunk_of_weights +
         (has_block_scales(gemm) ? chunks * (tokens() + 4) * 4 : 0);
}

/// As `Shared` in stages.cuh.
int64_t HopperBlock::shared_bytes(int64_t box_buffers) const {
  const int64_t peer_sums = ceil_div(consumers() * 4, cluster_k) * (cluster_k - 1) * slabs() * 16 * tile.n * 4;
  constexpr int64_t queue = int64_t{4} * (32 + 2 * 8);
  constexpr int64_t ticket = 16 + 8;
  return round_up(stages * (stage_bytes() + 16) + box_buffers * consumers() * box_bytes + peer_sums +
                      (has_block_scales(gemm) ? 0 : 16) + queue + ticket + 8,
                  1024);
}

/// What the stages leave of shared memory holds boxes on their way to C.
int64_t HopperBlock::box_buffers() const {
  if (!stores_by_tma) return 0;
  const int64_t spare = (device.shared_bytes_per_block - shared_bytes(0)) / (consumers() * box_bytes);
  return std::clamp<int64_t>(spare, 1, output_boxes());
}

/// The output boxes that wait in spare registers, 16 for each, because shared memory has no room for them.
int64_t HopperBlock::held_boxes() const {
  if (!stores_by_tma || consumers() == 1 || size_of(gemm.a.type) == 1 || gemm.weights.is_quantized()) return 0;
  return std::clamp<int64_t>((most_registers - registers()) / 16, 0, output_boxes() - box_buffers());
}

/// The sums, any partial sums with their scales, decoded weights, and what the addresses and the job take.
int64_t HopperBlock::registers() const {
  const int64_t scales = has_block_scales(gemm) && swaps ? tile.n / 4 : 0;
  const int64_t decoded =
      gemm.weights.is_quantized() ? (scales_weights ? slabs() : 1) * slab_registers(gemm.weights) : 0;
  return (slabs() + (promotes() ? 1 : 0)) * tile.n / 2 + scales + decoded + 32;
}

int64_t HopperBlock::blocks_per_sm() const {
  if (moves_registers()) return 1;
  const int64_t blocks =
      resident_blocks(device, threads(), std::max<int64_t>(registers(), 56), shared_bytes(box_buffers()));
  return std::clamp<int64_t>(blocks, 1, 6);
}

int64_t HopperBlock::resident_clusters() const {
  return Pipeline::resident_clusters(device, cluster * cluster_k) * blocks_per_sm();
}

Objection HopperBlock::why_invalid() const {
  if (is_dynamic && (gemm.grouping == Grouping::None || tiling().most <= device.sm_count / cluster))
    return "only a grouped product with several waves of tiles has a dynamic schedule";
  if (halves(gemm) == 2 && (!swaps || tile.m < 128)) return "a gate needs swapped tiles of 128 or 256 rows";
  if (!swaps && size_of(gemm.a.type) != 1) return "only e4m3 gains by not being swapped";
  if (!swaps && (tile.n % 64 != 0 || (gemm.b.scaling == Scaling::Block && tile.n > scale_block)))
    return "unless swapped, a tile has a multiple of 64 columns, within one block of scales";
  if (scales_weights && !can_scale_weights(gemm)) return "only weights with scales of A's type are scaled";
  if (registers() > most_registers) return "the sums do not fit in registers";
  if (const Objection objection = why_not_loaded()) return objection;
  if (shared_bytes(box_buffers()) > device.shared_bytes_per_block) return "the stages do not fit in shared memory";
  if (stores_by_tma && !can_store_by_tma(gemm))
    return "TMA stores need a 16-bit C whose lines start and end on 16 bytes";
  if (stores_by_tma && cluster_k > 1) return "merged sums are stored directly";
  return tiling().why_too_many();
}

Objection HopperBlock::why_not_loaded() const {
  const int64_t chunks = tile_k / chunk_k(gemm);
  if (chunks < 1 || chunks > 2) return "a stage has one or two chunks of K";
  // With more than two groups in a loop, ptxas serialises wgmma whose operands are in registers.
  if (scales_weights && chunks > 1) return "a stage of scaled weights has one chunk";
  if (gemm.grouping != Grouping::K && ceil_div(gemm.shape.k, chunk_k(gemm)) % chunks != 0)
    return "K's chunks must fill whole stages";
  if (box_tokens() % 8 != 0 || tokens() % box_tokens() != 0) return "the tokens must fill whole boxes";
  if (cluster > 1 && tokens() < cluster * box_tokens()) return "each block of a cluster must load some tokens";
  if (cluster_k > 1 && (cluster > 1 || gemm.grouping != Grouping::None))
    return "a cluster divides K only if it shares no loads, and there are no groups";
  if (ceil_div(gemm.shape.k, tile_k) < cluster_k) return "K is too short to divide so finely";
  return std::nullopt;
}

Argument HopperBlock::token_map() const {
  if (gemm.grouping == Grouping::K) return ragged_map(given_a, gemm.stored_a());
  return plain_map(given_a, gemm.stored_a(), std::min(box_tokens(), gemm.shape.m));
}

Argument HopperBlock::weight_map() const {
  if (gemm.weights.is_quantized()) return unused_map();
  if (gemm.grouping == Grouping::K) return ragged_map(given_b, gemm.stored_b());
  return plain_map(given_b, gemm.stored_b(), box_weights());
}

Argument HopperBlock::output_map() const {
  if (!stores_by_tma) return unused_map();
  return gemm.grouping == Grouping::K ? plain_map(given_c, gemm.stored_c(), 64) : ragged_map(given_c, gemm.stored_c());
}

Kernel HopperBlock::kernel() const {
  const int64_t width_step = narrows() ? box_tokens() : tile.n;
  std::string widths;
  for (int64_t width = width_step; width <= tile.n; width += width_step)
    widths += fmt::format("{}DEFINE_WGMMA({})", widths.empty() ? "" : ";", width);
  const Settings macros{{"TILE_M", tile.m},
                        {"TILE_N", tile.n},
                        {"TILE_K", tile_k},
                        {"STAGES", stages},
                        {"CLUSTER", cluster},
                        {"CLUSTER_K", cluster_k},
                        {"CONSUMERS", consumers()},
                        {"BOX_TOKENS", box_tokens()},
                        {"BOX_WEIGHTS", box_weights()},
                        {"TOKEN_STEP", token_step()},
                        {"NARROWEST", narrows() && tile.n > 128 ? 32 : width_step},
                        {"DEFINE_WIDTHS", widths},
                        {"SCALES_WEIGHTS", int64_t{scales_weights}},
                        {"BOX_BUFFERS", box_buffers()},
                        {"HELD_BOXES", held_boxes()},
                        {"THREADS", threads()},
                        {"BLOCKS_PER_SM", blocks_per_sm()},
                        {"SHARED_BYTES", shared_bytes(box_buffers())},
                        // For the headers that it shares with the plain kernel.
                        {"TERM_TYPE", std::string(name_of(gemm.a.type))},
                        {"A_BATCH_STEP", 0},
                        {"B_BATCH_STEP", 0},
                        {"DIVIDES_K", 0}};
  return linear::make_kernel(gemm, "sm_90a", "gemm/linear/hopper/hopper.cu", "linear_hopper", macros,
                             swaps ? Output::Transposed : Output::Plain);
}

Plan HopperBlock::plan() const {
  Launch launch{kernel()};
  launch.cluster = cluster * cluster_k;
  // A persistent grid is cut to the fewest blocks that need no more waves. Groups along M have fewer tiles than their
  // bound, so whole waves keep that from leaving SMs idle.
  const int64_t most = tiling().most;
  const bool fills_gpu = gemm.grouping == Grouping::M && most > resident_clusters();
  launch.grid.x = (fills_gpu ? round_up(most, resident_clusters()) : most) * launch.cluster;
  launch.is_grid_a_bound = gemm.grouping == Grouping::M;
  launch.block.x = threads();
  launch.shared_bytes = shared_bytes(box_buffers());
  launch.persistent = cluster_k == 1;
  launch.dependent = is_dependent || is_dynamic;

  Plan plan;
  const Word counter = is_dynamic ? plan.reserve_scratch(sizeof(uint32_t)) : Word();
  if (is_dynamic) {
    Launch& clear = plan.launches.emplace_back();
    clear.kernel = {built_in_program("gemm/linear/hopper/clear_counter.cu"), "clear_counter", {}, "sm_90a"};
    clear.arguments = {Words{counter}};
    clear.dependent = is_dependent;
  }
  const int64_t box_rows = gemm.grouping == Grouping::K ? 64 : std::min(box_tokens(), gemm.shape.m);
  launch.arguments = {product_words(gemm), Words{Word::constant(band), Word::constant(box_rows * 128), counter},
                      token_map(), weight_map(), output_map()};
  plan.main_launch = plan.launches.size();
  plan.launches.push_back(std::move(launch));
  return plan;
}

}  // namespace autotune::gemm::linear
