// The order in which tiles of C are handed out.
#pragma once

#include "gemm/device/problem.cuh"

/// Tiles are taken in bands `band` tiles wide, so that those in flight together share rows of A and columns of B in L2.
struct Schedule {
  alignas(8) u32 tiles_m;
  alignas(8) u32 tiles_n;
  alignas(8) u32 count;  // Over all batches.
  alignas(8) u32 band;
  alignas(8) u32 along_m;  // Whether a band runs along M rather than N.

  /// The first element of a tile that is `height` by `width`.
  DEVICE Place<int> place(u32 index, int height, int width) const {
    const u32 batch = index / (tiles_m * tiles_n);
    const u32 in_matrix = index % (tiles_m * tiles_n);
    const u32 length = along_m != 0 ? tiles_m : tiles_n;
    const u32 breadth = along_m != 0 ? tiles_n : tiles_m;

    const u32 band_index = in_matrix / (band * length);
    const u32 in_band = in_matrix % (band * length);
    const u32 this_band = min(band, breadth - band_index * band);
    const u32 across = band_index * band + in_band % this_band;
    // Every other band runs backwards, and so starts on the data that the one before left in L2.
    const u32 along = band_index % 2 == 0 ? in_band / this_band : length - 1 - in_band / this_band;

    return {static_cast<int>(batch), static_cast<int>(along_m != 0 ? along : across) * height,
            static_cast<int>(along_m != 0 ? across : along) * width};
  }
};
