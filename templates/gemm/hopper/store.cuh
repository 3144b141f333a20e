// Takes a warp's sums to C. Of each slab a warp holds 16 rows; of every 8 columns, a lane holds two neighbours
// in row lane / 4, then the same two in the row 8 below.
#pragma once

#include "gemm/hopper/mainloop.cuh"

class Storer {
 public:
  DEVICE Storer(Shared& shared, const TensorMap& c, const Epilogue& epilogue, const Shape& shape, int warp)
      : shared_(shared), c_(c), epilogue_(epilogue), shape_(shape), warp_(warp) {}

  DEVICE void store(Place<int> tile, const Sums& sums) {
#pragma unroll
    for (int slab = 0; slab < slabs; ++slab) {
      const int row = tile.row + (warp_ / 4 * slabs + slab) * 64 + warp_ % 4 * 16;
      store_strip({tile.batch, row, tile.column}, sums.slab[slab]);
    }
  }

  /// Shared memory must outlive the stores that read it.
  static DEVICE void drain() {
    if (stores_by_tma && elect_one()) tma_store_wait<0>();
  }

 private:
  static DEVICE int lane() { return static_cast<int>(threadIdx.x % 32); }

  /// Where this lane's i-th pair of sums belongs, from the corner of the strip or box.
  static DEVICE Place<int> pair_place(Place<int> corner, int i) {
    return {corner.batch, corner.row + i % 2 * 8 + lane() / 4, corner.column + i / 2 * 8 + lane() % 4 * 2};
  }

#if STORES_BY_TMA
  static constexpr int box_columns = BOX_COLUMNS;
  static constexpr int row_bytes = box_columns * sizeof(Out);

  DEVICE void store_strip(Place<int> strip, const float* sums) {
#pragma unroll
    for (int column = 0; column < tile_n; column += box_columns) {
      const Place<int> corner{strip.batch, strip.row, strip.column + column};
      OutBox& box = shared_.out[warp_][next_box_];
      next_box_ ^= 1;
      if (elect_one()) tma_store_wait<1>();
      __syncwarp();
      fill(box, corner, sums + column / 2);
      fence_for_tma();
      __syncwarp();
      if (elect_one()) {
        tma_store(c_, {corner.column, corner.row, corner.batch}, box.bytes);
        tma_store_commit();
      }
    }
  }

  DEVICE Vector<float, 2> finish_pair(Place<int> corner, const float* sums, int i) const {
    const Place<int> place = pair_place(corner, i);
    const bool inside = place.row < static_cast<int>(shape_.m) && place.column < static_cast<int>(shape_.n);
    return epilogue_.finish<2>(place, sums + i64{2} * i, inside);
  }

  template <class T = Out>
  DEVICE void fill(OutBox& box, Place<int> corner, const float* sums) const {
    if constexpr (sizeof(T) == 4) {
#pragma unroll
      for (int i = 0; i < box_columns / 4; ++i) {
        const Place<int> in_box = pair_place({}, i);
        u8* slot = box.bytes + swizzled<row_bytes>(in_box.row * row_bytes + in_box.column * 4);
        *reinterpret_cast<Vector<float, 2>*>(slot) = finish_pair(corner, sums, i);
      }
    } else {
#pragma unroll
      for (int column = 0; column < box_columns; column += 16) {
        u32 pairs[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const Vector<float, 2> results = finish_pair(corner, sums, column / 4 + i);
          pairs[i] = narrow_pair<T>(results.at[0], results.at[1]);
        }
        store_matrices(box.bytes + swizzled<row_bytes>(lane() % 16 * row_bytes + (column + lane() / 16 * 8) * 2),
                       pairs);
      }
    }
  }

  int next_box_ = 0;
#else
  DEVICE void store_strip(Place<int> strip, const float* sums) const {
#pragma unroll
    for (int i = 0; i < tile_n / 4; ++i)
      epilogue_.store_clipped<2, C_VECTOR>(pair_place(strip, i), sums + i64{2} * i, shape_);
  }
#endif

  Shared& shared_;
  const TensorMap& c_;
  const Epilogue& epilogue_;
  const Shape& shape_;
  int warp_;
};
