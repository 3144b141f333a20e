// An operand's tile in shared memory, as TMA brings it there.
#pragma once

#include "gemm/passes/terms.cuh"
#include "ptx/tma.cuh"
#include "ptx/wgmma.cuh"

/// The blocks that need the same tile each multicast a slice of its rows, or take turns to multicast all of it.
enum class Multicast { slices, turns };

/// An operand's two tensor maps. If it is K-major and its rows do not fill the last TMA box, that box is loaded through
/// `edge`, whose box has only the rows that remain. All others are loaded through `whole`.
struct OperandMaps {
  const TensorMap& whole;
  const TensorMap& edge;
};

/// A swizzled tile of A or B that `sharers` blocks need. A K-major tile has `extent` rows of `depth` elements. An
/// MN-major tile has a panel of `depth` rows for every 128 bytes of `extent`.
template <class T, bool k_major, int extent, int depth, int sharers, Multicast multicast>
struct alignas(1024) OperandTile {
  using Argument = TensorMap;
  using Source = OperandMaps;
  static constexpr int size = sizeof(T);
  static constexpr bool takes_turns = multicast == Multicast::turns;
  static constexpr int row_bytes = k_major ? depth * size : 128;
  static constexpr int panel_width = 128 / size;
  static constexpr int panels = k_major ? 1 : ceil_div(extent, panel_width);
  static constexpr int rows = k_major ? extent : depth;
  static constexpr int slices = takes_turns ? 1 : sharers;  // NOLINT(bugprone-branch-clone): there may be one sharer
  static constexpr int box_rows = rows / slices;

  u8 bytes[panels][rows][row_bytes];

  static DEVICE Source source(const TensorMap& whole, const TensorMap& edge) { return {whole, edge}; }
  static DEVICE bool is_loaded_by(u32 sharer, u32 turn) { return !takes_turns || turn % sharers == sharer; }

  static DEVICE void prefetch_maps(const Source& maps, int mn_count) {
    if (!k_major || mn_count >= box_rows) prefetch_tensor_map(maps.whole);
    if (k_major && mn_count % box_rows != 0) prefetch_tensor_map(maps.edge);
  }

  /// What one block loads of a tile at each step of K.
  ///
  /// TMA writes zeros for what lies outside the operand, several times more slowly than it copies, so a tile at the
  /// edge would hold up the whole kernel. Those rows and panels are left as they are instead, since their results are
  /// not stored. But every sharer loads something, or the others could run a lap ahead of its empty barrier.
  struct Loads {
    const TensorMap* map;
    int mn;
    int first_row;
    int panel_count;
    int tile_bytes;  // From all the sharers.

    DEVICE Corner corner(int k, int matrix, int panel) const {
      return k_major ? Corner{k, mn, matrix} : Corner{mn + panel * panel_width, k + first_row, matrix};
    }
  };

  static DEVICE Loads loads(const Source& maps, int mn, int mn_count, int sharer) {
    const int first_row = takes_turns ? 0 : sharer * box_rows;
    if constexpr (k_major) {
      const int last_rows = static_cast<int>(static_cast<u32>(mn_count - 1) % box_rows) + 1;
      const int last_box = mn_count - last_rows;
      int earlier_boxes = 0;
#pragma unroll
      for (int slice = 0; slice < slices; ++slice) earlier_boxes += int{mn + slice * box_rows < last_box};
      const bool is_short = mn + first_row >= last_box && last_rows < box_rows;
      return {is_short ? &maps.edge : &maps.whole, min(mn + first_row, last_box), first_row, 1,
              (earlier_boxes * box_rows + (slices - earlier_boxes) * last_rows) * row_bytes};
    } else {
      const int count = min(ceil_div(max(mn_count - mn, 1), panel_width), panels);
      return {&maps.whole, mn, first_row, count, count * rows * row_bytes};
    }
  }

  /// Starts this block's loads, if it has any in this turn. TMA multicasts them to the blocks in `mask`.
  DEVICE void load(const Loads& own, int k, int matrix, int sharer, u32 turn, u16 mask, Barrier& full) {
    if (!is_loaded_by(sharer, turn)) return;
#pragma unroll
    for (int panel = 0; panel < panels; ++panel) {
      if (panel > 0 && panel >= own.panel_count) break;
      if constexpr (sharers == 1) {
        tma_load(bytes[panel][0], *own.map, own.corner(k, matrix, panel), full);
      } else {
        tma_multicast(bytes[panel][own.first_row], *own.map, own.corner(k, matrix, panel), full, mask);
      }
    }
  }

  /// Starts bringing the same bytes into L2.
  static DEVICE void prefetch(const Loads& own, int k, int matrix, int sharer, u32 turn) {
    if (!is_loaded_by(sharer, turn)) return;
#pragma unroll
    for (int panel = 0; panel < panels; ++panel) {
      if (panel == 0 || panel < own.panel_count) tma_prefetch(*own.map, own.corner(k, matrix, panel));
    }
  }

  DEVICE u64 descriptor() const { return matrix_descriptor<row_bytes>(bytes, k_major ? 16 : rows * row_bytes); }

  /// Bytes from the tile's start to element (mn, k), where a wgmma operand begins.
  static DEVICE constexpr u32 offset(int mn, int k) { return mn * depth * size + k * (k_major ? size : row_bytes); }

  /// This lane's wgmma fragment of the 16 by 8 MN-major TF32 elements from (mn, k).
  DEVICE Vector<u32, 4> read(int mn, int k) const {
    const u32 lane = threadIdx.x % 32;
    // Odd lanes read their two values of k the other way round, which spreads each read over all the banks.
    const bool is_odd = lane % 2 != 0;
    u32 values[4];
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      const u32 row = lane % 4 + (i / 2 ^ lane % 2) * 4;
      const u32 column = mn % panel_width + i % 2 * 8 + lane / 4;
      values[i] = *reinterpret_cast<const u32*>(bytes[mn / panel_width][k] + swizzled<128>(row * 128 + column * 4));
    }
    Vector<u32, 4> fragment;
#pragma unroll
    for (u32 i = 0; i < 4; ++i) fragment.at[i] = is_odd ? values[i ^ 2] : values[i];
    return fragment;
  }
};
