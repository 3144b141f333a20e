#include "gemm/families/hopper/pipeline.hpp"

#include <algorithm>
#include <numeric>

#include "gemm/families/family.hpp"

namespace autotune::gemm {

namespace {

constexpr int64_t warp_box_bytes = 2048;
constexpr int64_t box_registers = warp_box_bytes / 32 / 4;
/// What a consumer needs for addresses, the schedule and the epilogue.
constexpr int64_t other_registers = 32;

/// The arguments of an `OperandMaps`.
std::pair<Argument, Argument> whole_and_edge(const TensorMap& map, bool k_major) {
  if (!k_major) return {map, unused_map()};
  TensorMap edge = map;
  edge.box[1] = map.extents[1] % map.box[1];
  return {map.extents[1] >= map.box[1] ? Argument(map) : unused_map(), edge.box[1] > 0 ? Argument(edge) : unused_map()};
}

}  // namespace

Pipeline::Pipeline(const Gemm& gemm, const DeviceFacts& facts, const Config& config)
    : given(gemm),
      device(facts),
      passes(gemm, facts, needs(gemm), config),
      term(passes.terms() == SplitTerms::F16OrBf16 ? ElementType::F16 : term_type(gemm)),
      tile(tile_of(config)),
      tile_k(integer(config, "tile_k")),
      stages(integer(config, "stages")),
      cluster{integer(config, "cluster_m"), integer(config, "cluster_n")},
      cluster_k(integer(config, "cluster_k")),
      raster{word(config, "raster") == "m", integer(config, "band")},
      store(word(config, "store")),
      staggers(word(config, "finish") == "staggered"),
      is_ping_pong(integer(config, "ping_pong") != 0),
      is_dependent(integer(config, "dependent") != 0),
      prefetch_k(integer(config, "prefetch")),
      multicast(word(config, "multicast")) {}

Needs Pipeline::needs(const Gemm& gemm) {
  Needs needs = tensor_needs(gemm).and_aligned();
  needs.transposes_a = gemm.math == Math::Tf32;
  needs.shifts_a = size_of(gemm.input_type()) == 2;
  return needs;
}

bool Pipeline::can_store_by_tma(const Gemm& gemm) {
  return vector_width(16, gemm.stored_c()) * size_of(gemm.c.type) == 16;
}

// Clusters of three or more cannot use all the SMs of a GPC. The counts are for the 132 SMs of an H100 or H200.
int64_t Pipeline::resident_clusters(const DeviceFacts& facts, int64_t blocks) {
  const int64_t usable_of_132 = blocks <= 2 ? 132 : blocks == 3 ? 117 : blocks == 6 ? 102 : 120;
  return std::max<int64_t>(facts.sm_count * usable_of_132 / 132 / blocks, 1);
}

Cover Pipeline::cover() const {
  return {.tile = {tile.m * cluster.m, tile.n * cluster.n},
          .tile_k = tile_k,
          .resident = resident_clusters(device, cluster_size()),
          .raster = raster,
          .partials_in_blocks = true,
          .cluster_k = cluster_k,
          .k_per_addition = promotes() ? tile_k : 1,
          .truncates = !promotes()};
}

int64_t Pipeline::stage_bytes() const {
  const int64_t line_bytes = tile_k * size_of(term);
  const int64_t shifted_lines = passes.view().a.k_major ? tile.m : tile_k;
  const int64_t a_bytes = tile.m * line_bytes + (shifts_a() ? shifted_lines * 16 + 8 : 0);
  return terms() * (round_up(a_bytes, 1024) + round_up(loaded_columns() * line_bytes, 1024));
}

/// The sums, any partial sums and cross products, and A's fragments.
int64_t Pipeline::loop_registers() const {
  const int64_t rows = tile.m / tile_consumers();
  const bool holds_a = shifts_a() || (term == ElementType::F32 && !passes.view().a.k_major);
  return rows * tile.n / 128 + (promotes() ? tile.n / 2 : 0) + (terms() == 2 ? tile.n / 2 : 0) +
         (holds_a ? rows * tile_k * size_of(term) / 512 : 0);
}

int64_t Pipeline::most_registers() const {
  if (consumers() == 3) return shifts_a() ? 152 : 160;
  return shifts_a() ? 224 : 232;
}

Pipeline::Resources Pipeline::resources() const {
  Resources made;
  Boxes& boxes = made.boxes;
  const int64_t warps = consumers() * 4;
  const int64_t result_bytes = size_of(given.c.type);
  if (store != "direct") {
    boxes.columns = 128 / result_bytes;
    if (store == "shared") boxes.columns = std::gcd(boxes.columns, tile.n);
    // A line of a transposed box is as long as its warps have rows. A merge may leave a warp out.
    if (passes.output() == Output::Transposed && cluster_k == 1) boxes.warps = 128 / (16 * result_bytes);
    boxes.in_tile = tile.m / tile_consumers() / 64 * ceil_div(tile.n, boxes.columns);
    boxes.buffers = 1;
  }

  // As `Shared` in hopper.cu. What the ring leaves goes to one box a warp, then the peers' sums, then more boxes.
  const int64_t ring = stages * stage_bytes();
  const int64_t peer_sums = ceil_div(warps, cluster_k) * (cluster_k - 1) * (tile.m / warps * tile.n * 4);
  const auto bytes = [&] {
    const int64_t main = made.merges_in_ring ? round_up(std::max(ring, peer_sums), 1024) : ring + peer_sums;
    return round_up(main + boxes.buffers * warps * warp_box_bytes + 8 * (2 * stages + 1), 1024);
  };
  made.merges_in_ring = cluster_k > 1 && bytes() > device.shared_bytes_per_block;
  const int64_t spare_buffers = (device.shared_bytes_per_block - bytes()) / (warps * warp_box_bytes);
  boxes.buffers = std::min(boxes.buffers + std::max<int64_t>(spare_buffers, 0), store == "shared" ? 1 : boxes.in_tile);
  made.shared_bytes = bytes();

  if (store == "tma" && !promotes() && cluster_k == 1 && !is_ping_pong) {
    const int64_t spare_registers = most_registers() - other_registers - box_registers / 2 - loop_registers();
    boxes.held = std::clamp<int64_t>(spare_registers / box_registers, 0, boxes.in_tile - boxes.buffers);
  }

  // Each quarter of an SM has 512 registers a lane for its warps: one of each consumer, and the producer's.
  const int64_t even_share = 512 / (consumers() + 1) / 8 * 8;
  if (consumers() > 1 && loop_registers() + boxes.held * box_registers + other_registers + 8 > even_share) {
    made.consumer_registers = most_registers();
    made.producer_registers = even_share * (consumers() + 1) - consumers() * made.consumer_registers;
  }
  made.threads = warps * 32 + (made.consumer_registers > 0 || shifts_a() ? 128 : 32);
  return made;
}

Pipeline Pipeline::standby() const {
  Pipeline other = *this;
  other.term = ElementType::BF16;
  other.stages = stages * terms() / other.terms();
  return other;
}

Objection Pipeline::why_invalid() const {
  if (const Objection objection = why_not_loaded()) return objection;
  if (loop_registers() + other_registers > most_registers()) return "the sums do not fit in registers";
  // ptxas wants each instruction to fit in the registers that the kernel starts with.
  if (consumers() == 3 && tile.n > 192) return "three consumers take at most 192 columns";
  if (resources().shared_bytes > device.shared_bytes_per_block) return "the stages do not fit in shared memory";
  if (const Objection objection = passes.why_invalid(cover())) return objection;
  if (terms() == 2 && (tile.m > 64 * tile_consumers() || stages < 3))
    return "three products need 64 rows a consumer, and three stages";
  if (const Objection objection = why_not_divided()) return objection;
  return why_not_stored();
}

Objection Pipeline::why_not_loaded() const {
  if (const int64_t bytes = tile_k * size_of(term); bytes != 64 && bytes != 128)
    return "tile_k elements must take 64 or 128 bytes";
  if (cluster_size() > 8) return "a cluster has at most 8 blocks";
  if (multicast == "turns" && cluster.m * cluster.n == 1) return "a block that shares no loads has no turns to take";
  if (passes.view().b.k_major && tile.n % (8 * slices(cluster.m)) != 0)
    return "each block of a cluster must load a multiple of 8 columns";
  if (terms() > 1 && prefetch_k > 0) return "split terms are in L2 without a prefetch";
  return why_not_shifted();
}

Objection Pipeline::why_not_shifted() const {
  if (shifts_a() && cluster.n > 1) return "a misaligned A cannot be multicast";
  if (shifts_a() && passes.view().shape.n > 8 * tile.n) return "a misaligned A that is read so often is repacked";
  return std::nullopt;
}

Objection Pipeline::why_not_divided() const {
  const KPartition k_partition = passes.k_partition(cover());
  const int64_t steps = k_partition.fewest_steps();
  if (cluster_k > 1 && cluster_k != cluster_size()) return "a cluster shares either its loads or K";
  if (steps < cluster_k) return "K is too short to divide so finely";
  if (passes.streams() && (cluster_k > 1 || cluster_size() > 2)) return "stream-K needs every SM, and whole clusters";
  const int64_t longest = passes.streams() ? ceil_div(passes.view().shape.k, tile_k) : steps;
  if (staggers && (tile_consumers() != 2 || cluster_k > 1 || longest <= stages))
    return "a staggered finish needs two consumers that share a tile, and K past the stages";
  if (is_ping_pong && (tile.m != 128 || promotes() || cluster_k > 1 || k_partition.segments_k()))
    return "ping-pong needs tiles of 128 rows, each summed in one go";
  if (is_ping_pong && k_partition.items() <= cover().resident) return "ping-pong needs several tiles a block";
  return std::nullopt;
}

Objection Pipeline::why_not_stored() const {
  if (store == "direct") return std::nullopt;
  if (passes.output() == Output::Transposed && store == "shared")
    return "swapped operands are stored directly or by TMA";
  if (!passes.streams() && passes.k_partition(cover()).divides_k()) return "partial sums are stored directly";
  if (store == "shared" && tile.n % 16 != 0) return "the warps copy out multiples of 16 columns";
  if (store == "tma" && !can_store_by_tma(given)) return "TMA stores need lines of C that start and end on 16 bytes";
  return std::nullopt;
}

Plan Pipeline::plan() const {
  Plan made = passes.plan(
      cover(), [this](const Call& call) { return call.term == term ? launch(call) : standby().launch(call); });
  made.launches[0].dependent = is_dependent;
  return made;
}

TensorMap Pipeline::input_map(const Location& location, Storage storage, bool k_major, int64_t extent,
                              int64_t sharers) const {
  return {.type = term,
          .address = location.address,
          .extents = {storage.length, storage.lines, passes.view().shape.batch * (terms() > 1 ? split_terms : 1)},
          .strides = {location.leading, location.batch_stride},
          .box = {k_major ? tile_k : 128 / size_of(term), (k_major ? extent : tile_k) / slices(sharers)},
          .rounds_to_tf32 = term == ElementType::F32};
}

Argument Pipeline::output_map(const Boxes& boxes, int64_t columns) const {
  if (store != "tma" || columns == 0) return unused_map();
  const int64_t rows = boxes.warps * 16;
  const TensorMap::Sizes box =
      passes.output() == Output::Plain ? TensorMap::Sizes{columns, rows} : TensorMap::Sizes{rows, columns};
  const int64_t line_bytes = box[0] * size_of(given.c.type);
  return TensorMap{.type = given.c.type,
                   .address = given_c.address,
                   .extents = {given.shape.n, given.shape.m, given.shape.batch},
                   .strides = {given_c.leading, given_c.batch_stride},
                   .box = box,
                   .swizzle_bytes = line_bytes >= 32 && 128 % line_bytes == 0 ? line_bytes : 0};
}

Launch Pipeline::launch(const Call& call) const {
  const Gemm& gemm = call.gemm;
  const Resources block = resources();
  const Boxes& boxes = block.boxes;
  const Settings macros{
      {"TILE_M", tile.m},
      {"TILE_N", tile.n},
      {"TILE_K", tile_k},
      {"STAGES", stages},
      {"CLUSTER_M", cluster.m},
      {"CLUSTER_N", cluster.n},
      {"CLUSTER_K", cluster_k},
      {"MULTICAST", std::string(multicast)},
      {"A_ALIGNMENT", int64_t{shifts_a() ? std::min<Alignment>(gemm.a.alignment, 4) : gemm.a.alignment}},
      {"CONSUMERS", consumers()},
      {"PING_PONG", int64_t{is_ping_pong}},
      {"MERGES_IN_RING", int64_t{block.merges_in_ring}},
      {"STORE", std::string(call.divides_k && !passes.streams() ? "none" : store)},
      {"BOX_COLUMNS", boxes.columns},
      {"BOX_WARPS", boxes.warps},
      {"BOX_BUFFERS", std::max<int64_t>(boxes.buffers, 1)},
      {"HELD_BOXES", call.segments_k ? 0 : boxes.held},
      {"THREADS", block.threads},
      {"CONSUMER_REGISTERS", block.consumer_registers},
      {"PRODUCER_REGISTERS", block.producer_registers},
      {"SHARED_BYTES", block.shared_bytes},
  };
  Launch launch{call.kernel("sm_90a", "gemm/families/hopper/hopper.cu", "gemm_hopper", macros)};
  launch.grid.x = call.items * cluster_size();
  launch.block.x = block.threads;
  launch.cluster = cluster_size();
  launch.shared_bytes = block.shared_bytes;
  launch.persistent = cluster_k == 1;
  launch.dependent = true;
  const auto [a, a_edge] =
      shifts_a() ? std::pair(Argument(call.inputs.a.words()), unused_map())
                 : whole_and_edge(input_map(call.inputs.a, gemm.stored_a(), gemm.a.k_major, tile.m, cluster.n),
                                  gemm.a.k_major);
  const auto [b, b_edge] =
      whole_and_edge(input_map(call.inputs.b, gemm.stored_b(), gemm.b.k_major, tile.n, cluster.m), gemm.b.k_major);
  launch.arguments = {a,
                      b,
                      output_map(boxes, tile.n >= boxes.columns ? boxes.columns : 0),
                      call.schedule,
                      shape_words(gemm.shape),
                      epilogue_words(call.output),
                      Words{Word::constant(prefetch_k), Word::constant(int64_t{staggers})},
                      guard_words(call.inputs.guard),
                      call.inputs.a_scales,
                      call.inputs.b_scales,
                      output_map(boxes, tile.n % std::max<int64_t>(boxes.columns, 1)),
                      a_edge,
                      b_edge};
  return launch;
}

}  // namespace autotune::gemm
