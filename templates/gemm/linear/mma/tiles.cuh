// An operand's part of a stage in shared memory, and the fragments that a warp reads from it.
#pragma once

#include "gemm/linear/device/weights.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/mma.cuh"

constexpr int threads = THREADS;

/// `extent` tokens or weights by `depth` of K, as 16-bit values in the operand's own layout. The padding spreads
/// ldmatrix's rows over the banks.
template <class T, bool k_major, bool is_aligned, int extent, int depth>
struct alignas(16) PaddedTile {
  static constexpr int lines = k_major ? extent : depth;
  static constexpr int length = k_major ? depth : extent;
  static constexpr int pitch = length == 8 ? 8 : length + 8;

  Half values[lines][pitch];

  /// `from` is the first element, and `count` by `depth_left` lie inside the operand. What lies past K becomes zero.
  /// Other lines outside are left as they are, since their results are not stored.
  DEVICE void load(const T* from, i64 leading, int count, int depth_left) {
    const int lines_inside = k_major ? count : depth_left;
    const int length_inside = k_major ? depth_left : count;
#pragma unroll 4
    for (int first = 0; first < lines * length / 8; first += threads) {
      const int piece = first + static_cast<int>(threadIdx.x);
      const int line = piece / (length / 8);
      const int along = piece % (length / 8) * 8;
      if (line >= (k_major ? min(count, lines) : lines)) break;
      const int inside = line < lines_inside ? min(max(length_inside - along, 0), 8) : 0;
      const T* source = inside > 0 ? from + line * leading + along : from;
      // cp.async could take a line's last, short piece too, but memcheck counts that as a read of all 16 bytes.
      if (is_aligned && sizeof(T) == 2 && inside % 8 == 0) {
        cp_async<16>(&values[line][along], source, inside > 0);
      } else {
        *reinterpret_cast<Vector<Half, 8>*>(&values[line][along]) = read_piece(source, inside);
      }
    }
  }

  /// Loads one A fragment for `mma`: 16 rows of weights by 16 of K.
  DEVICE Quad rows(int first, int k) const {
    return matrices(first + lane_index() / 8 % 2 * 8, k + lane_index() / 16 * 8);
  }

  /// Loads two B fragments for `mma`: 8 tokens by 32 of K.
  DEVICE Quad columns(int first, int k) const { return matrices(first, k + lane_index() / 8 * 8); }

 private:
  DEVICE Quad matrices(int first, int k) const {
    const int row = lane_index() % 8;
    return load_matrices<!k_major>(shared_address(k_major ? &values[first + row][k] : &values[k + row][first]));
  }

  static DEVICE Vector<Half, 8> read_piece(const T* source, int inside) {
    Vector<T, 8> given = {};
    if (is_aligned && inside == 8) {
      given = *reinterpret_cast<const Vector<T, 8>*>(source);
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (i < inside) given.at[i] = source[i];
      }
    }
    if constexpr (sizeof(T) == 2) {
      return given;
    } else {
      Vector<u32, 4> pairs;
#pragma unroll
      for (int i = 0; i < 8; i += 2) pairs.at[i / 2] = widen_to_f16_pair(given.at[i], given.at[i + 1]);
      return reinterpret_cast<const Vector<Half, 8>&>(pairs);
    }
  }
};

/// The units of `extent` quantized weights by `depth` of K.
template <int extent, int depth>
struct alignas(16) UnitTile {
  static constexpr int strips = extent / unit_rows;

  u8 units[depth / unit_k][strips][unit_bytes];

  /// Each warp copies whole units.
  DEVICE void load(const Product& product, int group, int first, int k, int count, int depth_left) {
#pragma unroll
    for (int base = 0; base < depth / unit_k * strips; base += threads / 32) {
      const int nth = base + static_cast<int>(threadIdx.x / 32);
      const int chunk = nth / strips;
      const int row = nth % strips * unit_rows;
      if (chunk * unit_k >= min(depth_left, depth) || row >= count) continue;
      const i64 unit = unit_index(product.shape.n, product.shape.k, group, static_cast<u32>(first + row),
                                  static_cast<u32>(k) / unit_k + chunk);
      const u8* from = reinterpret_cast<const u8*>(product.b.data) + unit * unit_bytes;
#pragma unroll
      for (int start = 0; start < unit_bytes; start += 512) {
        const int at = start + lane_index() * 16;
        cp_async_if(at < unit_bytes, units[chunk][nth % strips] + at, from + at);
      }
    }
  }
};
