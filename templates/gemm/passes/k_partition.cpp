#include "gemm/passes/k_partition.hpp"

#include <algorithm>
#include <bit>

namespace autotune::gemm {
namespace {

constexpr int64_t most_partial_bytes = int64_t{63} << 20;
constexpr int64_t reduce_threads = 256;

/// A `Divisor` of device/schedule.cuh.
Word divisor_word(int64_t divisor) {
  const auto value = static_cast<uint64_t>(std::clamp<int64_t>(divisor, 1, int64_t{1} << 31));
  const uint64_t shift = std::bit_width(value - 1);
  return {Word::From::Constant, ((uint64_t{1} << (31 + shift)) / value + 1) | shift << 32};
}

/// In additions to one running sum.
struct SumLimits {
  int64_t unsegmented;
  int64_t segment;
};

/// A small C gets segments shorter than the parts of a split-K that fills the GPU, so its error is smaller too. A large
/// C needs large tiles, whose segments are costly to end, and gets only as many as keep the error bounded.
SumLimits sum_limits(const Shape& shape, bool truncates) {
  constexpr int64_t shortest = 1024;
  constexpr int64_t usual_k = 32768;
  const int64_t longest = truncates ? usual_k : 4 * usual_k;
  const auto& [m, n, k, batch] = shape;
  if (k <= usual_k && k / 32 / batch <= std::max(m, n)) return {longest, longest};
  // Counting at least 256 outputs bounds the number of segments, and so the error of their total.
  const double outputs = std::max(static_cast<double>(m * n) * static_cast<double>(batch), 256.0);
  const double share = static_cast<double>(k) * outputs / 0x1p23;
  const auto limited = [&](double length) {
    return static_cast<int64_t>(std::clamp(length, double{shortest}, static_cast<double>(longest)));
  };
  const int64_t segment = round_up(limited(share), shortest);
  // A split-K that fills the GPU with 128x128 tiles, partly empty, has parts of up to this many shares.
  constexpr double shares_in_a_part = 4.5;
  return {std::max(segment, limited(shares_in_a_part * share)), segment};
}

}  // namespace

KPartition::KPartition(const Shape& shape, const Cover& cover, int64_t splits)
    : shape_(shape),
      cover_(cover),
      streams_(splits == stream_k),
      tiles_(tile_count(shape, cover.tile)),
      tile_steps_(ceil_div(shape.k, cover.tile_k)),
      whole_(tiles_) {
  if (streams_) {
    whole_ -= tiles_ % cover.resident;
    shares_ = whole_ < tiles_ ? cover.resident : 0;
  } else if (splits > 1) {
    whole_ = 0;
    shares_ = tiles_ * splits;
  }
}

Objection KPartition::why_invalid() const {
  if (tiles_ > int64_t{1} << 27) return "there are more than 2^27 tiles";
  if (streams_ && !divides_k()) return "stream-K needs a partial wave";
  if (!divides_k()) return std::nullopt;
  if (partial_bytes() > most_partial_bytes) return "the partial sums would take more than 63 MiB";
  if (fewest_steps() == 0) return "K is too short to divide so finely";
  if (divided_tiles() * tile_steps_ > ((int64_t{1} << 32) - 1) / shares_) return "K is too long to divide so finely";
  return std::nullopt;
}

int64_t KPartition::partial_bytes() const {
  return divides_k() ? (shares_ + divided_tiles() - 1) * cover_.tile.m * cover_.tile.n * 4 : 0;
}

int64_t KPartition::fewest_steps() const { return divides_k() ? divided_tiles() * tile_steps_ / shares_ : tile_steps_; }

int64_t KPartition::segment_k() const {
  return round_up(std::min(sum_limits(shape_, cover_.truncates).segment * cover_.k_per_addition, shape_.k),
                  cover_.tile_k);
}

bool KPartition::segments_k() const {
  const int64_t most_steps = whole_ > 0 ? tile_steps_ : ceil_div(divided_tiles() * tile_steps_, shares_);
  const int64_t most_k = sum_limits(shape_, cover_.truncates).unsegmented * cover_.k_per_addition;
  return ceil_div(std::min(most_steps, tile_steps_), cover_.cluster_k) > ceil_div(most_k, cover_.tile_k);
}

KPartition::Load KPartition::load(int64_t workers) const {
  const int64_t whole_rounds = ceil_div(whole_, workers);
  const int64_t shared_rounds = ceil_div(shares_, workers);
  const int64_t share_steps = divides_k() ? ceil_div(divided_tiles() * tile_steps_, shares_) : 0;
  const auto segments = [&](int64_t steps) {
    return std::max<int64_t>(ceil_div(steps * cover_.tile_k, cover_.cluster_k * segment_k()) - 1, 0);
  };
  // A share of a stream usually ends one tile and begins another.
  return {.depth = static_cast<double>((whole_rounds * tile_steps_ + shared_rounds * share_steps) * cover_.tile_k),
          .tiles = static_cast<double>(whole_rounds + shared_rounds * (streams_ ? 2 : 1)),
          .segments = segments_k() ? static_cast<double>(whole_rounds * segments(tile_steps_) +
                                                         shared_rounds * segments(share_steps))
                                   : 0};
}

Words KPartition::schedule(Word partials) const {
  const int64_t tiles_m = ceil_div(shape_.m, cover_.tile.m);
  const int64_t tiles_n = ceil_div(shape_.n, cover_.tile.n);
  const auto [along_m, band] = cover_.raster;
  const auto [length, breadth] = along_m ? std::pair(tiles_m, tiles_n) : std::pair(tiles_n, tiles_m);
  Words words;
  for (const int64_t value : {tiles_m, tiles_n, band, int64_t{along_m}}) words.push_back(Word::constant(value));
  const int64_t splits = streams_ ? 1 : shares_ / tiles_;
  for (const int64_t divisor : {tiles_m * tiles_n, band * length, band, breadth % band, streams_ ? shares_ : tiles_})
    words.push_back(divisor_word(divisor));
  for (const int64_t value : {splits, whole_, shares_, tile_steps_, divided_tiles() * tile_steps_, segment_k()})
    words.push_back(Word::constant(value));
  words.push_back(partials);
  return words;
}

Launch KPartition::reduction(const Gemm& gemm, Output output, const DeviceFacts& device, const Words& schedule,
                             const Words& guard) const {
  const int64_t run = std::min<int64_t>(cover_.tile.n, 4);
  const int64_t runs_per_tile = cover_.tile.m * cover_.tile.n / run;
  // With few sums, more threads share each, so that their loads are in flight together.
  int64_t ways = 1;
  while (ways < 16 && ways * 8 < shares_ / divided_tiles() &&
         ways * runs_per_tile * divided_tiles() < device.sm_count * 512) {
    ways *= 4;
  }
  const int64_t blocks_per_tile = ceil_div(runs_per_tile * ways, reduce_threads);

  Launch launch;
  launch.kernel = make_kernel(gemm, architecture_name(device), "gemm/passes/reduce.cu", "gemm_reduce",
                              {{"THREADS", reduce_threads},
                               {"WAYS", ways},
                               {"RUN", run},
                               {"IN_BLOCKS", int64_t{cover_.partials_in_blocks}},
                               {"DIVIDES_K", 1},
                               {"GUARDED", int64_t{!guard.empty()}}},
                              output);
  launch.grid.x = divided_tiles() * blocks_per_tile;
  launch.block.x = reduce_threads;
  launch.dependent = device.overlaps_kernels();
  launch.arguments = {
      shape_words(shape_), epilogue_words(output), schedule,
      Words{Word::constant(cover_.tile.m), Word::constant(cover_.tile.n), Word::constant(blocks_per_tile)},
      guard_words(guard)};
  return launch;
}

Cost KPartition::reduction_cost(const DeviceFacts& device) const {
  if (!divides_k()) return {};
  return {.pass_launches = Seconds(1.6e-6),
          .pass_traffic = device.transfer_time(1.7 * static_cast<double>(partial_bytes()))};
}

}  // namespace autotune::gemm
