// The rates are fitted to timings on an H200, which differs from an H100 only in its memory.
#include "gemm/families/hopper/estimate.hpp"

#include <algorithm>
#include <numeric>

#include "gemm/families/soft_maximum.hpp"

namespace autotune::gemm {
namespace {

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

/// The bytes that one block fetches from L2 for each k.
double fetched_bytes(const Pipeline& p, const Cover& cover) {
  const auto [rows, columns] = loaded_extents(p, cover);
  return (rows / real(p.cluster.n) + columns / real(p.cluster.m)) * real(p.terms() * size_of(p.term));
}

/// Multicast loads arrive more slowly than a block's own.
double multicast_slowdown(const Pipeline& p) {
  const int64_t sharers = p.cluster.m * p.cluster.n;
  return (sharers == 1 ? 1 : sharers == 2 ? 1.33 : 1.41) * (p.multicast == "turns" ? 1.06 : 1);
}

/// Whether a stage's row of K is shorter than a line of L2.
bool has_short_rows(const Pipeline& p) { return p.tile_k * size_of(p.term) < 128; }

/// L2 is fastest when adjacent blocks read the same whole lines at the same time.
double l2_slowdown(const Pipeline& p) {
  const double for_stream_k = p.passes.streams() ? 1.11 : 1;
  const double for_divided_k = p.cluster_k > 1 ? 1.58 : for_stream_k;
  return for_divided_k * (has_short_rows(p) ? 1.39 : 1) * (1 + 0.53 * (p.passes.straddling() - 1));
}

// One k is bound by the tensor cores, by their reads of shared memory, by what an SM can take in, by L2, by too few
// bytes in flight, or by the loop itself.
double clocks_per_k(const Pipeline& p, const Cover& cover, const KPartition& k_partition) {
  const double bytes = real(size_of(p.term));
  const double products = p.terms() == 1 ? 1 : p.terms() == 2 ? 3 : 6;
  const bool is_e4m3 = p.term == ElementType::E4M3;
  const double tensor = products * real(p.tile.m * p.tile.n) * (bytes + 3 / real(p.tile_k)) / (is_e4m3 ? 3130 : 3660);
  const double shared = products * real(p.tile.m / 64 * ((p.shifts_a() ? 335 : 64) + p.tile.n)) * bytes / 106;

  const auto [rows, columns] = loaded_extents(p, cover);
  const double intake = real(p.terms()) * (rows + columns) * bytes / 86 * (1 + 0.34 * (p.passes.straddling() - 1)) *
                        multicast_slowdown(p);
  const double busy = real(std::min(k_partition.items(), cover.resident) * p.cluster_size()) / real(p.device.sm_count);
  const double l2 = fetched_bytes(p, cover) / 68 * busy * l2_slowdown(p);

  const double latency = (970 + 880 * busy) / real((p.stages - 1) * p.tile_k);
  const double loop = (p.shifts_a() || is_e4m3 ? 575 : 172) / real(p.tile_k);
  return soft_maximum<8>({tensor, shared, intake, l2, latency, loop});
}

double stored_bytes_per_clock(const Pipeline& p) {
  const bool is_transposed = p.passes.output() == Output::Transposed;
  if (p.store == "tma") return is_transposed ? 31.5 : 33;
  if (p.store == "direct") return is_transposed ? 3.8 : 4.8;
  return real(std::gcd(p.tile.n, int64_t{32})) / 2.6;  // Boxes of under 32 columns leave lanes idle.
}

/// What a block spends on a tile after its main loop, if nothing hides it.
double finishing_clocks(const Pipeline& p, const KPartition& k_partition) {
  const double sums = real(p.tile.m * p.tile.n);
  const double ways = real(p.cluster_k);
  const double merging = p.cluster_k > 1 ? 375 + 80 * ways + sums / 2.06 * (1 - 1 / ways) : 0;
  // The reduce pass's cost includes writing the partial sums.
  const bool has_results = !k_partition.divides_k() || p.passes.streams();
  const double writing = has_results ? sums * real(size_of(p.given.c.type)) / stored_bytes_per_clock(p) : 0;
  return merging + writing / ways + 170;
}

}  // namespace

Clocks busy_clocks(const Pipeline& p) {
  const Cover cover = p.cover();
  const KPartition k_partition = p.passes.k_partition(cover);
  const KPartition::Load load = k_partition.load(cover.resident);
  const auto [rows, columns] = loaded_extents(p, cover);
  const double first_stage = (rows + columns) * real(p.terms() * p.tile_k * size_of(p.term)) / 37;
  const double starting = first_stage + (p.cluster.m * p.cluster.n > 1 ? 870 : 0) + (p.shifts_a() ? 300 : 0);
  // In ping-pong the next tile's main loop hides some of a store.
  const double finishes = 1 + std::max(load.tiles - 1, 0.0) * (p.is_ping_pong ? 0.79 : 1);
  // The totals of the earlier segments go to local memory and back, while the tensor cores wait.
  const double restarting = load.segments * (300 + real(p.tile.m * p.tile.n) / 10);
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
    const double bytes = real(blocks) * real(view.shape.k) * fetched_bytes(p, cover);
    const Seconds divided = time * real(blocks) / real(tile_count(view.shape, cover.tile) * p.cluster_size());
    const double evicted = std::min(time / p.device.transfer_time(real(p.device.l2_bytes)), 1.0);
    time += 0.55 * evicted * std::max(p.device.transfer_time(bytes) - divided, Seconds(0));
  }
  const bool reads_half_lines = view.a.k_major && has_short_rows(p);
  return time * (reads_half_lines ? 1.16 : 1) * (p.shifts_a() ? 1.2 : 1);
}

double launch_option_penalty(const Pipeline& p) {
  return (p.raster.band == 8 ? 1 : 1.004) * (p.raster.along_m ? 1.002 : 1) * (p.staggers ? 1 : 1.002) *
         (p.prefetch_k == Pipeline::usual_prefetch(p.given) ? 1 : 1.004) * (p.is_dependent ? 1.004 : 1);
}

}  // namespace autotune::gemm
