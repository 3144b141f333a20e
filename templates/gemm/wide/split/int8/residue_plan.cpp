#include "gemm/wide/split/int8/residue_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/architecture.hpp"
#include "gemm/wide/family.hpp"
#include "gemm/wide/tiled/tiled.hpp"

namespace autotune::gemm::wide {
namespace {

// Sizes that planes.cuh, scale.cu and residues.cu fix.
constexpr int64_t residue_step_k = 128;
constexpr Tile residue_group{16, 32};
constexpr int64_t scale_block_lines = 16;
constexpr int64_t residue_block_lines = 32;

constexpr int64_t most_residue_bytes = int64_t{4} << 30;
constexpr int64_t most_residue_pieces = 1024;

/// A piece costs the residues of its A, so pieces are wide. They need not be tall, since they share B's residues. If K
/// is too long for that, they are cubes.
Shape largest_residue_piece(const Shape& shape, int64_t planes, Tile tile) {
  constexpr int64_t longest_k = 65536;  // Of exact 32-bit sums.
  constexpr int64_t longest_side = 32768;
  const int64_t room = most_residue_bytes / planes;
  const int64_t room_for_b = room / 4 * 3;
  // The longest of those `spans`, in whole multiples.
  const auto longest_span = [](int64_t size, int64_t most, int64_t multiple) {
    const int64_t units = ceil_div(size, multiple);
    return ceil_div(units, ceil_div(units, std::max<int64_t>(most / multiple, 1))) * multiple;
  };
  const bool has_whole_k = shape.k <= longest_k && shape.k * std::min<int64_t>(shape.n, 4096) <= room_for_b;
  const int64_t k = longest_span(shape.k, has_whole_k ? longest_k : 8192, residue_step_k);
  const int64_t n = longest_span(shape.n, std::min((has_whole_k ? room_for_b : room / 3) / k, longest_side), tile.n);
  return {longest_span(shape.m, std::min((room - n * k) / (n + k), longest_side), tile.m), n, k};
}

Words constant_words(std::initializer_list<int64_t> values) {
  Words words(values.size());
  std::ranges::transform(values, words.begin(), Word::constant);
  return words;
}

template <class T>
Packed packed_array(const std::vector<T>& values) {
  Packed packed{std::vector<uint8_t>(values.size() * sizeof(T))};
  std::memcpy(packed.bytes.data(), values.data(), packed.bytes.size());
  return packed;
}

}  // namespace

ResiduePlan::ResiduePlan(const Gemm& gemm, const DeviceFacts& device, const Config& config)
    : gemm_(gemm),
      device_(device),
      system_(ResidueSystem::of(gemm.input_type())),
      tile_(tile_of(config)),
      cluster_{integer(config, "cluster_m"), integer(config, "cluster_n")},
      raster_{word(config, "raster") == "m", integer(config, "band")},
      piece_(largest_residue_piece(gemm.shape, system_.planes(), cluster_tile())) {}

Objection ResiduePlan::why_invalid() const {
  if (tile_.m * tile_.n > int64_t{256} * 192) return "the sums do not fit in registers";
  if (cluster_.m * cluster_.n > 2) return "a cluster of four leaves SMs idle";
  if (piece_count(gemm_.shape, piece_) > most_residue_pieces) return "the product would take more than 1,024 pieces";
  return std::nullopt;
}

std::vector<ResiduePlan::Piece> ResiduePlan::pieces() const {
  std::vector<Piece> all;
  for (int64_t batch = 0; batch < gemm_.shape.batch; ++batch) {
    for (const Span n : spans(gemm_.shape.n, piece_.n, cluster_tile().n)) {
      for (const Span m : spans(gemm_.shape.m, piece_.m, cluster_tile().m)) {
        for (const Span k : spans(gemm_.shape.k, piece_.k, residue_step_k)) all.push_back({batch, m, n, k});
      }
    }
  }
  return all;
}

Shape ResiduePlan::planes_of(const Piece& piece) const {
  return {piece.m.length, piece.n.length, round_up(piece.k.length, residue_step_k), system_.planes()};
}

Cover ResiduePlan::cover() const {
  return {.tile = cluster_tile(),
          .tile_k = residue_step_k,
          .resident = std::max<int64_t>(device_.sm_count / (cluster_.m * cluster_.n), 1),
          .raster = raster_};
}

int64_t ResiduePlan::stages() const {
  return (device_.shared_bytes_per_block - 1024) / ((tile_.m + tile_.n) * residue_step_k);
}

Plan ResiduePlan::plan() const {
  Plan plan;
  const Word refusal = plan.reserve_scratch(4);
  plan.clearings.push_back({0, 4});
  const Side a = reserve_side(plan, true);
  const Side b = reserve_side(plan, false);
  const Word products = plan.reserve_scratch(system_.planes() * piece_.m * piece_.n);
  const auto add = [&](Launch launch) {
    launch.arguments.emplace_back(Words{refusal});
    launch.dependent = !plan.launches.empty();
    plan.launches.push_back(std::move(launch));
  };

  add(scale(a, b));
  for (const Piece& piece : pieces()) {
    if (reduces_b(piece)) add(residues(b, piece, piece.n));
    add(residues(a, piece, piece.m));
    if (plan.main_launch == 0) plan.main_launch = plan.launches.size();
    add(multiply(a, b, products, piece));
    if (is_last_of_k(piece)) add(rebuild(a, b, products, piece));
  }
  plan.launches.push_back(standby_launch(gemm_, device_, refusal));
  return plan;
}

// The rates are fitted to timings at the power limit.
Cost ResiduePlan::cost() const {
  constexpr double sustained_share = 0.77;
  constexpr double memory_share = 0.75;
  constexpr Seconds launch_time{3e-6};
  const auto& [m, n, k, batch] = gemm_.shape;
  const double multiply_adds_per_second =
      nearest_architecture(device_.architecture).rate_of(Resource::I8) * real(device_.clock_hz) * sustained_share;
  // Loads from L2 take power too.
  const double for_loads = 1 + 10 * (1 / real(cluster_tile().m) + 1 / real(cluster_tile().n));
  const Seconds for_each_k(real(tile_.m * tile_.n) / multiply_adds_per_second * for_loads);
  const int64_t element_bytes = size_of(gemm_.input_type());

  // A block scales whole lines, so few lines leave SMs idle.
  const double idling = std::max(real(2 * device_.sm_count * scale_block_lines) / real(batch * (m + n)), 1.0);
  double bytes = real(batch * (m + n)) * real(k * element_bytes) * idling;
  Cost cost{.launch = launch_time, .pass_launches = 3 * launch_time};
  for (const Piece& piece : pieces()) {
    const double waves = real(ceil_div(tile_count(planes_of(piece), cluster_tile()), cover().resident));
    cost.loop += waves * real(piece.k.length) * for_each_k;
    cost.finish += waves * 300 * for_each_k;
    cost.pass_launches += 4 * launch_time;
    const int64_t inputs = (piece.m.length + (reduces_b(piece) ? piece.n.length : 0)) * piece.k.length;
    const int64_t outputs = is_last_of_k(piece) ? piece.m.length * piece.n.length : 0;
    bytes += real((inputs + outputs) * (element_bytes + system_.planes()));
  }
  cost.pass_traffic = device_.transfer_time(bytes / memory_share);
  return cost;
}

Kernel ResiduePlan::kernel(const Gemm& form, std::string_view name, Settings macros) const {
  macros.insert(macros.end(), {{"MODULI", std::ssize(system_.moduli())}, {"PARTS", parts_of(gemm_.input_type())}});
  return make_kernel(form, "sm_90a", fmt::format("gemm/wide/split/int8/{}.cu", name), fmt::format("int8_{}", name),
                     std::move(macros));
}

Gemm ResiduePlan::input_form() const {
  Gemm form = plain_product({}, gemm_.input_type(), gemm_.c.type);
  form.has_pointer_arrays = gemm_.has_pointer_arrays;
  return form;
}

ResiduePlan::Side ResiduePlan::reserve_side(Plan& plan, bool is_a) const {
  const int64_t count = is_a ? gemm_.shape.m : gemm_.shape.n;
  Side side{.lines = (is_a ? given_a : given_b).words(),
            .padded_lines = is_a ? piece_.m : piece_.n,
            .box_lines = is_a ? tile_.m / cluster_.n : tile_.n / cluster_.m,
            .conjugate_bit = is_a ? conjugate_a : conjugate_b};
  side.lines.insert(side.lines.end(), {Word::constant(int64_t{(is_a ? gemm_.a : gemm_.b).k_major}),
                                       Word::constant(count), plan.reserve_scratch(gemm_.shape.batch * count * 4)});
  side.planes = plan.reserve_scratch(system_.planes() * side.padded_lines * piece_.k);
  return side;
}

Launch ResiduePlan::scale(const Side& a, const Side& b) const {
  const auto& [m, n, k, batch] = gemm_.shape;
  return {.kernel = kernel(input_form(), "scale"),
          .grid = {ceil_div(m, scale_block_lines) + ceil_div(n, scale_block_lines), batch},
          .block = {32 * scale_block_lines},
          .arguments = {a.lines, b.lines, constant_words({k}), packed_array(std::vector{system_.limits(k)})}};
}

Launch ResiduePlan::residues(const Side& side, const Piece& piece, Span lines) const {
  Words where = constant_words({piece.batch, lines.start, piece.k.start, piece.k.start + piece.k.length,
                                side.padded_lines, static_cast<int64_t>(side.conjugate_bit)});
  where.push_back(side.planes);
  return {.kernel = kernel(input_form(), "residues"),
          .grid = {ceil_div(lines.length, residue_block_lines), ceil_div(piece.k.length, residue_step_k)},
          .block = {8 * residue_block_lines},
          .arguments = {side.lines, where, conjugates_words(), packed_array(system_.moduli())}};
}

Launch ResiduePlan::multiply(const Side& a, const Side& b, Word products, const Piece& piece) const {
  const Shape shape = planes_of(piece);
  const auto map_of = [&](const Side& side) {
    return TensorMap{.type = ElementType::U8,
                     .address = side.planes,
                     .extents = {residue_step_k, side.padded_lines, shape.batch * shape.k / residue_step_k},
                     .strides = {Word::constant(residue_step_k), Word::constant(side.padded_lines * residue_step_k)},
                     .box = {residue_step_k, side.box_lines}};
  };
  Gemm form = plain_product({}, ElementType::U8, ElementType::U8);
  form.b.k_major = true;
  const int64_t shared_bytes = stages() * (tile_.m + tile_.n) * residue_step_k + 1024;
  const KPartition tiles(shape, cover(), 1);
  return {.kernel = kernel(form, "multiply",
                           {{"TILE_M", tile_.m},
                            {"TILE_N", tile_.n},
                            {"CLUSTER_M", cluster_.m},
                            {"CLUSTER_N", cluster_.n},
                            {"STAGES", stages()},
                            {"SHARED_BYTES", shared_bytes},
                            {"TERM_TYPE", "u8"},
                            {"A_BATCH_STEP", 1},
                            {"B_BATCH_STEP", 1},
                            {"DIVIDES_K", 0}}),
          .grid = {tiles.items() * cluster_.m * cluster_.n},
          .block = {384},
          .cluster = cluster_.m * cluster_.n,
          .shared_bytes = shared_bytes,
          .persistent = true,
          .arguments = {map_of(a), map_of(b), tiles.schedule({}), shape_words(shape),
                        Words{products, Word::constant(int64_t{piece.k.start > 0})}, packed_array(system_.moduli())}};
}

Launch ResiduePlan::rebuild(const Side& a, const Side& b, Word products, const Piece& piece) const {
  constexpr int64_t threads = 256;
  const int64_t thread_words = system_.planes() <= 16 ? 2 : 1;
  const int64_t strips = ceil_div(piece.m.length, residue_group.m);
  const int64_t groups = ceil_div(piece.n.length, residue_group.n);
  Words where = constant_words({piece.batch, piece.m.start, piece.n.start, strips, groups});
  where.insert(where.end(), {products, a.lines.back(), b.lines.back()});
  Gemm form = gemm_;
  form.set_layout("nn");
  return {.kernel = kernel(form, "rebuild", {{"THREAD_WORDS", thread_words}}),
          .grid = {ceil_div(groups * 128 / thread_words, threads), strips},
          .block = {threads},
          .arguments = {shape_words(gemm_.shape), epilogue_words(), where, packed_array(system_.basis())}};
}

}  // namespace autotune::gemm::wide
