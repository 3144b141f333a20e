// Tiles of C, and the division of K among blocks: the host's side of device/schedule.cuh.
#pragma once

#include "gemm/passes/arguments.hpp"

namespace autotune::gemm {

/// Which way consecutive tiles go, and how many tiles wide their band is.
struct Raster {
  bool along_m = false;
  int64_t band = 8;
};

/// How a family's kernel covers C.
struct Cover {
  Tile tile;
  int64_t tile_k = 0;
  int64_t resident = 0;  // Tiles that the device works on at once.
  Raster raster;
  bool partials_in_blocks = false;  // See SlotLayout.
  int64_t cluster_k = 1;            // Blocks that share the K of an item.
  /// The values of k for each addition to one running sum: more than 1 where threads share K, or
  /// where tensor cores hand over short partial sums.
  int64_t k_per_addition = 1;
  bool truncates = false;  // The running sums are added by tensor cores, whose errors all have one sign.
};

/// Stream-K, as a number of splits: only the last, partial wave of tiles is divided, evenly among all resident blocks.
inline constexpr int64_t stream_k = 0;

class KPartition {
 public:
  KPartition(const Shape& shape, const Cover& cover, int64_t splits);

  Objection why_invalid() const;

  bool divides_k() const { return shares_ > 0; }
  int64_t items() const { return whole_ + shares_; }
  int64_t divided_tiles() const { return tiles_ - whole_; }
  int64_t partial_bytes() const;

  /// The steps of K in the shortest item.
  int64_t fewest_steps() const;

  /// Whether a block has so much of K that it must sum it in segments, as device/segments.cuh does.
  bool segments_k() const;

  /// What the busiest of `workers` has to do.
  struct Load {
    double depth = 0;  // Of K, over all its tiles.
    double tiles = 0;
    double segments = 0;  // The segments of K, without each tile's last one.
  };
  Load load(int64_t workers) const;

  Words schedule(Word partials) const;

  /// The kernel that adds up the partial sums. `guard` is a SplitGuard, or empty.
  Launch reduction(const Gemm& gemm, Output output, const DeviceFacts& device, const Words& schedule,
                   const Words& guard) const;
  Cost reduction_cost(const DeviceFacts& device) const;

 private:
  int64_t segment_k() const;

  Shape shape_;
  Cover cover_;
  bool streams_;
  int64_t tiles_;
  int64_t tile_steps_;
  int64_t whole_;
  int64_t shares_ = 0;
};

}  // namespace autotune::gemm
