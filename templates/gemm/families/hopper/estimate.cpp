// The rates are fitted to timings on an H100.
#include "gemm/families/hopper/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace autotune::gemm {
namespace {

/// The largest of the limits, and a little more where others come close to it.
double soft_maximum(std::initializer_list<double> limits) {
  const auto square = [](double value) { return value * value; };
  double sum = 0;
  for (const double limit : limits) sum += square(square(square(limit)));
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

/// Multicast loads arrive more slowly than a block's own, and most of all in a cluster of two.
double multicast_slowdown(const Pipeline& p) {
  const int64_t sharers = p.cluster.m * p.cluster.n;
  return (sharers == 1 ? 1 : sharers == 2 ? 1.43 : 1.22) * (p.multicast == "turns" ? 1.1 : 1);
}

// One k is bound by the tensor cores, by their reads of shared memory, by what an SM can take in, by L2, by too few
// bytes in flight, or by the loop itself.
double clocks_per_k(const Pipeline& p, const Cover& cover, const KPartition& k_partition) {
  const Shape& shape = p.passes.view().shape;
  const double bytes = real(size_of(p.term));
  const double products = p.terms() == 1 ? 1 : p.terms() == 2 ? 3 : 6;
  const double straddling = p.passes.straddling() - 1;
  const double tensor = products * real(p.tile.m * p.tile.n) * bytes / (p.term == ElementType::E4M3 ? 3100 : 3690);
  const double shared = products * real(p.tile.m / 64 * ((p.shifts_a() ? 192 : 64) + p.tile.n)) * bytes / 108;
  const double intake =
      real(p.terms() * (p.tile.m + p.loaded_columns())) * bytes / 78 * (1 + 0.4 * straddling) * multicast_slowdown(p);

  // What lies outside the operands is not read. Panels that do not start on 128 bytes touch more lines of L2.
  const double rows = real(std::min(p.tile.m, shape.m)) / real(p.cluster.n);
  const double columns =
      real(std::min(p.loaded_columns(), shape.n)) / real(p.cluster.m) * (p.loaded_columns() > p.tile.n ? 1.1 : 1);
  const double busy = real(std::min(k_partition.items(), cover.resident) * p.cluster_size()) / real(p.device.sm_count);
  const double l2 = real(p.terms()) * (rows + columns) * bytes / 57 * busy * (1 + 1.6 * straddling);

  const double latency = 355 / real((p.stages - 1) * p.tile_k);
  const double loop = (p.shifts_a() ? 330 : 143) / real(p.tile_k);
  return soft_maximum({tensor, shared, intake, l2, latency, loop});
}

/// What a block spends on a tile after its main loop, if nothing hides it.
double finishing_clocks(const Pipeline& p, const KPartition& k_partition) {
  const double sums = real(p.tile.m * p.tile.n);
  const double merging = p.cluster_k > 1 ? 25 * std::log2(real(p.cluster_k)) + sums / 2.3 : 0;
  const double bytes_per_clock = p.store == "tma" ? 22 : p.store == "shared" ? 16 : 9;
  const bool is_scattered = p.store == "direct" && p.given.c.alignment < 4;
  const double writing = k_partition.divides_k() && !p.passes.streams()
                             ? sums / 5.5
                             : sums * real(size_of(p.given.c.type)) / bytes_per_clock * (is_scattered ? 1.5 : 1) *
                                   (p.passes.output() == Output::Transposed ? 1.05 : 1);
  return merging + writing / real(p.cluster_k) + 60;
}

/// The share of that which the next tile's main loop does not hide.
double exposed_share(const Pipeline& p) {
  if (p.is_ping_pong) return 0.23;
  const Pipeline::Boxes boxes = p.resources().boxes;
  const double waiting = p.store == "tma" ? real(boxes.buffers + boxes.held) / real(boxes.in_tile) : 0;
  return (1 - 0.43 * waiting) * (p.staggers ? 0.96 : 1);
}

}  // namespace

Clocks busy_clocks(const Pipeline& p) {
  const Cover cover = p.cover();
  const KPartition k_partition = p.passes.k_partition(cover);
  const KPartition::Load load = k_partition.load(cover.resident);
  const double starting = 300 + 60 * std::log2(real(p.cluster_size()));
  const double finishes = load.tiles > 1 ? 1 + (load.tiles - 1) * exposed_share(p) : 1;
  // The totals of the earlier segments go to local memory and back, while the tensor cores wait.
  const double restarting = load.segments * (300 + real(p.tile.m * p.tile.n) / 4);
  return {clocks_per_k(p, cover, k_partition) * load.depth / real(p.cluster_k),
          starting + restarting + finishing_clocks(p, k_partition) * finishes, p.cluster_size()};
}

double launch_option_penalty(const Pipeline& p) {
  return (p.raster.band == 8 ? 1 : 1.004) * (p.raster.along_m ? 1.002 : 1) * (p.staggers ? 1 : 1.002) *
         (p.prefetch_k == Pipeline::usual_prefetch(p.given) ? 1 : 1.004);
}

}  // namespace autotune::gemm
