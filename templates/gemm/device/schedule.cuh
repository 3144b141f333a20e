// The order in which tiles of C are handed out, and how K is divided among blocks.
#pragma once

#include "gemm/device/problem.cuh"

constexpr bool divides_k = DIVIDES_K;

/// A tile, or a range of its K.
struct Work {
  Place<int> tile;
  int first_k;
  int depth;
  int slot;  // Where the partial sums go; negative if the sums are whole.

  DEVICE bool is_partial() const { return divides_k && slot >= 0; }
};

/// Divides by multiplying, which is several times as fast. A block cannot load anything until it has found its tile.
struct alignas(8) Divisor {
  u32 multiplier;  // 2^(31 + shift) / divisor, rounded down, plus 1.
  u32 shift;       // The base-2 logarithm of the divisor, rounded up.

  /// Exact below 2^31.
  DEVICE u32 into(u32 dividend) const { return __umulhi(2 * dividend, multiplier) >> shift; }
};

/// The first `whole` items are tiles. For split-K and stream-K, the other tiles' steps of K are concatenated and cut
/// into `shares` equal items. Share s writes its part of the t-th such tile to slot s + t of `partials`, for reduce.cu.
struct Schedule {
  alignas(8) u32 tiles_m;
  alignas(8) u32 tiles_n;
  alignas(8) u32 band;
  alignas(8) u32 along_m;  // Whether a band runs along M rather than N.
  Divisor matrix_tiles;
  Divisor band_tiles;
  Divisor band_width;
  Divisor last_band_width;
  Divisor split_tiles;    // For `nth_share`: the number of tiles with split-K, or `shares` with stream-K.
  alignas(8) u32 splits;  // The shares of each tile with split-K, or 1 with stream-K.
  alignas(8) u32 whole;
  alignas(8) u32 shares;
  alignas(8) u32 tile_steps;
  alignas(8) u32 shared_steps;  // Times `shares`, it still fits in 32 bits.
  alignas(8) int segment_k;     // See segments.cuh.
  float* partials;

  DEVICE u32 items() const { return divides_k ? whole + shares : whole; }
  DEVICE u32 first_step(u32 share) const { return share * shared_steps / shares; }
  DEVICE u32 share_of(u32 step) const { return ((step + 1) * shares - 1) / shared_steps; }

  /// Split-K hands out the same range of K of every tile in turn. Adjacent blocks then read the same parts of A or B at
  /// the same time, and find each other's reads in L2.
  DEVICE u32 nth_share(u32 nth) const { return nth * splits - split_tiles.into(nth) * (shares - 1); }

  /// The first element of a tile that is `height` by `width`. Tiles are taken in bands `band` tiles wide, so that those
  /// in flight together share rows of A and columns of B in L2.
  DEVICE Place<int> place(u32 index, int height, int width) const {
    const u32 batch = matrix_tiles.into(index);
    const u32 in_matrix = index - batch * tiles_m * tiles_n;
    const u32 length = along_m != 0 ? tiles_m : tiles_n;
    const u32 breadth = along_m != 0 ? tiles_n : tiles_m;

    const u32 band_index = band_tiles.into(in_matrix);
    const u32 in_band = in_matrix - band_index * band * length;
    const u32 this_band = min(band, breadth - band_index * band);
    const u32 forwards = (this_band == band ? band_width : last_band_width).into(in_band);
    const u32 across = band_index * band + in_band - forwards * this_band;
    // Every other band runs backwards, and so starts on the data that the previous band left in L2.
    const u32 along = band_index % 2 == 0 ? forwards : length - 1 - forwards;

    return {static_cast<int>(batch), static_cast<int>(along_m != 0 ? along : across) * height,
            static_cast<int>(along_m != 0 ? across : along) * width};
  }

  /// Calls `visit` with the work in each tile of an item, until it returns false.
  template <int height, int width, int step_k, class Visit>
  DEVICE void each_work(u32 item, const Shape& shape, Visit visit) const {
    const int k = static_cast<int>(shape.k);
    const bool is_share = divides_k && item >= whole;
    const u32 share = nth_share(item - whole);
    u32 step = is_share ? first_step(share) : 0;
    const u32 end = is_share ? first_step(share + 1) : tile_steps;
    do {
      const u32 nth = is_share ? step / tile_steps : 0;
      const u32 first = step - nth * tile_steps;
      const u32 steps = min(end - step, tile_steps - first);
      const int first_k = static_cast<int>(first) * step_k;
      const Work work{place(is_share ? whole + nth : item, height, width), first_k,
                      divides_k ? min(static_cast<int>(steps) * step_k, k - first_k) : k,
                      is_share ? static_cast<int>(share + nth) : -1};
      if (!visit(work)) return;
      step += steps;
    } while (divides_k && step < end);
  }
};

/// How a slot holds a tile: as blocks of `rows` by `columns`, one after another, each row by row. Tensor cores leave
/// a warp with 8x8 blocks, which it writes much faster if they are contiguous.
struct SlotLayout {
  u32 width;
  u32 rows;
  u32 columns;

  static DEVICE SlotLayout of(u32 width, bool in_blocks) {
    return in_blocks ? SlotLayout{width, 8, 8} : SlotLayout{width, 1, width};
  }

  DEVICE u32 index(u32 row, u32 column) const {
    return row / rows * rows * width + column / columns * columns * rows + row % rows * columns + column % columns;
  }
  DEVICE u32 row(u32 index) const { return index / (rows * width) * rows + index / columns % rows; }
  DEVICE u32 column(u32 index) const { return index % (rows * width) / (rows * columns) * columns + index % columns; }
};
