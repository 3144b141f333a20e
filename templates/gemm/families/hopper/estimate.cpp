// The rates are fitted to timings on an H200, which differs from an H100 only in its memory.
#include "gemm/families/hopper/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autotune::gemm {
namespace {

/// The largest of the limits, and a little more where others come close to it.
double soft_maximum(std::initializer_list<double> limits) {
  const auto square = [](double value) { return value * value; };
  double sum = 0;
  for (const double limit : limits) sum += square(square(square(limit)));
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

/// The rows of A and columns of B in an average tile. What lies outside the operands is not loaded.
struct Extents {
  double rows;
  double columns;
};

Extents loaded_extents(const Pipeline& p, const Cover& cover) {
  const Shape& shape = p.passes.view().shape;
  return {
      real(shape.m) / real(ceil_div(shape.m, cover.tile.m) * p.cluster.m),
      real(shape.n) / real(ceil_div(shape.n, cover.tile.n) * p.cluster.n) * real(p.loaded_columns()) / real(p.tile.n)};
}

/// The lines that one block fetches from L2 for each k. Two adjacent blocks that read the same tile together fetch it
/// only once, even without a cluster.
double fetched_lines(const Pipeline& p, const Cover& cover) {
  const auto [rows, columns] = loaded_extents(p, cover);
  if (p.cluster_size() > 1 || p.passes.streams()) return rows / real(p.cluster.n) + columns / real(p.cluster.m);
  const bool is_tall = p.passes.view().shape.m > p.tile.m;
  const bool is_wide = p.passes.view().shape.n > p.tile.n;
  const bool goes_down_first = p.raster.along_m == (p.raster.band == 1);
  if (is_tall && (goes_down_first || !is_wide)) return rows + columns / 2;
  return (is_wide ? rows / 2 : rows) + columns;
}

/// Multicast loads arrive more slowly than a block's own, and most of all in a cluster of two.
double multicast_slowdown(const Pipeline& p) {
  const int64_t sharers = p.cluster.m * p.cluster.n;
  return (sharers == 1 ? 1 : sharers == 2 ? 1.68 : 1.43) * (p.multicast == "turns" ? 1.05 : 1);
}

// One k is bound by the tensor cores, by their reads of shared memory, by what an SM can take in, by L2, by too few
// bytes in flight, or by the loop itself.
double clocks_per_k(const Pipeline& p, const Cover& cover, const KPartition& k_partition) {
  const double bytes = real(size_of(p.term));
  const double products = p.terms() == 1 ? 1 : p.terms() == 2 ? 3 : 6;
  const double tensor = products * real(p.tile.m * p.tile.n) * (bytes + 5.2 / real(p.tile_k)) /
                        (p.term == ElementType::E4M3 ? 3230 : 3840);
  const double shared = products * real(p.tile.m / 64 * ((p.shifts_a() ? 192 : 64) + p.tile.n)) * bytes / 103;

  // Lines that do not start on 128 bytes touch more of L2's.
  const double straddling = p.passes.straddling() - 1;
  const auto [rows, columns] = loaded_extents(p, cover);
  const double intake =
      real(p.terms()) * (rows + columns) * bytes / 89 * (1 + 0.4 * straddling) * multicast_slowdown(p);
  const double busy = real(std::min(k_partition.items(), cover.resident) * p.cluster_size()) / real(p.device.sm_count);
  const double l2 = real(p.terms()) * fetched_lines(p, cover) * bytes / 45 * busy * (1 + 1.6 * straddling);

  const double latency = 1380 / real((p.stages - 1) * p.tile_k);
  const double loop = (p.shifts_a() ? 330 : 164) / real(p.tile_k);
  return soft_maximum({tensor, shared, intake, l2, latency, loop});
}

double stored_bytes_per_clock(const Pipeline& p) {
  if (p.store == "tma") return 38;
  // Boxes of under 32 columns leave lanes idle.
  return p.store == "shared" ? real(std::gcd(p.tile.n, int64_t{32})) / 2.2 : 4.2;
}

/// What a block spends on a tile after its main loop, if nothing hides it.
double finishing_clocks(const Pipeline& p, const KPartition& k_partition) {
  const double sums = real(p.tile.m * p.tile.n);
  const double merging = p.cluster_k > 1 ? 940 + sums / 2.5 * (1 - 1 / real(p.cluster_k)) : 0;
  const double writing = k_partition.divides_k() && !p.passes.streams()
                             ? sums / 6.5
                             : sums * real(size_of(p.given.c.type)) / stored_bytes_per_clock(p) *
                                   (p.passes.output() == Output::Transposed ? 1.05 : 1);
  return merging + writing / real(p.cluster_k) + 330;
}

/// The share of that which the next tile's main loop does not hide.
double exposed_share(const Pipeline& p) {
  if (p.is_ping_pong) return 0.7;
  const Pipeline::Boxes boxes = p.resources().boxes;
  const double waiting = p.store == "tma" ? real(boxes.buffers + boxes.held) / real(boxes.in_tile) : 0;
  return (1 - 0.15 * waiting) * (p.staggers ? 0.96 : 1);
}

}  // namespace

Clocks busy_clocks(const Pipeline& p) {
  const Cover cover = p.cover();
  const KPartition k_partition = p.passes.k_partition(cover);
  const KPartition::Load load = k_partition.load(cover.resident);
  const auto [rows, columns] = loaded_extents(p, cover);
  const double first_stage = (rows + columns) * real(p.terms() * p.tile_k * size_of(p.term)) / 35;
  const double starting = first_stage + (p.cluster.m * p.cluster.n > 1 ? 140 : 20);
  const double finishes = load.tiles > 1 ? 1 + (load.tiles - 1) * exposed_share(p) : 1;
  // The totals of the earlier segments go to local memory and back, while the tensor cores wait.
  const double restarting = load.segments * (300 + real(p.tile.m * p.tile.n) / 12);
  return {clocks_per_k(p, cover, k_partition) * load.depth / real(p.cluster_k),
          starting + restarting + finishing_clocks(p, k_partition) * finishes, p.cluster_size()};
}

Seconds operand_time(const Pipeline& p) {
  const Gemm& view = p.passes.view();
  Seconds time = memory_time(p.given, p.device);
  if (p.passes.streams()) {
    // The blocks are at different places in K, so what one has read has often left L2 before the next needs it.
    const Cover cover = p.cover();
    const int64_t blocks = p.passes.k_partition(cover).divided_tiles() * p.cluster_size();
    const double bytes =
        real(blocks) * real(view.shape.k) * fetched_lines(p, cover) * real(p.terms() * size_of(p.term));
    const Seconds divided = time * real(blocks) / real(tile_count(view.shape, cover.tile) * p.cluster_size());
    const double evicted = std::min(time / p.device.transfer_time(real(p.device.l2_bytes)), 1.0);
    time += 0.3 * evicted * std::max(p.device.transfer_time(bytes) - divided, Seconds(0));
  }
  const bool reads_half_lines = view.a.k_major && p.tile_k * size_of(p.term) < 128;
  return time * (reads_half_lines ? 1.2 : 1);
}

double launch_option_penalty(const Pipeline& p) {
  return (p.raster.band == 8 ? 1 : 1.004) * (p.raster.along_m ? 1.002 : 1) * (p.staggers ? 1 : 1.002) *
         (p.prefetch_k == Pipeline::usual_prefetch(p.given) ? 1 : 1.004);
}

}  // namespace autotune::gemm
