// The two ways to fill the ring. A loader lives as long as its block, and its `Copies` as long as one range of K.
#pragma once

#include "gemm/device/schedule.cuh"
#include "gemm/wide/tiled/tiles.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/tma.cuh"

namespace wide {

__host__ DEVICE constexpr int power_of_two_from(int least) {
  return least <= 1 ? 1 : 2 * power_of_two_from((least + 1) / 2);
}

/// One thread's share of copying an operand's tiles, in pieces of `piece` elements that no line ends inside. What lies
/// outside the operand or the range of K becomes zeros. Single elements can be transposed on the way.
template <class Tile, bool k_major, int piece>
class TileCopy {
 public:
  DEVICE TileCopy(const Input<InA, k_major>& input, int batch, int first_mn, i64 mn_count, int first_k, int depth)
      : next_(input.at(batch, first_mn + own_mn(), first_k + own_k())),
        leading_(input.leading),
        mn_left_(static_cast<int>(mn_count) - first_mn - own_mn()),
        k_left_(depth - own_k()) {}

  /// Starts one of `parts` shares of the next tile's copies.
  DEVICE void copy(Tile& tile, int part, int parts) const {
    each_piece(tile, part, parts, [&](InA* target, int line, int along) {
      const bool present = (k_major ? line : along) < mn_left_ && (k_major ? along : line) < k_left_;
      copy_piece(target, next_ + line * leading_ + along, present);
    });
  }

  DEVICE void advance() {
    next_ += tile_k * (k_major ? 1 : leading_);
    k_left_ -= tile_k;
  }

  /// Conjugates what this thread copied to the tile, which must have arrived. An atomic needs no wait for a load.
  static DEVICE void conjugate(Tile& tile) {
    each_piece(tile, 0, 1, [](InA* target, int /*line*/, int /*along*/) {
#pragma unroll
      for (int i = 1; i <= piece; ++i) atomicXor(reinterpret_cast<u32*>(target + i) - 1, 1U << 31);
    });
  }

 private:
  static_assert(piece == 1 || k_major == Tile::k_major);
  static constexpr int bytes = piece * sizeof(InA);
  static constexpr int lines = k_major ? Tile::extent : tile_k;
  static constexpr int length = k_major ? tile_k : Tile::extent;
  static constexpr int pieces = length / piece;
  /// The threads along a line: 128 bytes of it or more, but 8 elements if more would meet in a bank when transposed,
  /// and enough that every warp has a line.
  static constexpr int fewest_threads =
      k_major != Tile::k_major ? 8 : smaller(larger(pieces & -pieces, 128 / bytes), 32);
  static constexpr int line_threads =
      smaller(power_of_two_from(pieces), larger(fewest_threads, threads / power_of_two_from(lines)));
  static constexpr int line_step = threads / line_threads;
  static constexpr int along_step = line_threads * piece;

  static DEVICE int own_line() { return static_cast<int>(threadIdx.x / line_threads); }
  static DEVICE int own_along() { return static_cast<int>(threadIdx.x % line_threads) * piece; }
  static DEVICE int own_mn() { return k_major ? own_line() : own_along(); }
  static DEVICE int own_k() { return k_major ? own_along() : own_line(); }

  /// `visit` gets each piece's place in the tile, and its distance from the thread's first.
  template <class Visit>
  static DEVICE void each_piece(Tile& tile, int part, int parts, Visit visit) {
    constexpr int per_line = ceil_div(length, along_step);
    constexpr int count = ceil_div(lines, line_step) * per_line;
    InA* const first = tile.elements + Tile::index(own_mn(), own_k());
#pragma unroll
    for (int nth = 0; nth < count; ++nth) {
      const int line = nth / per_line * line_step;
      const int along = nth % per_line * along_step;
      if (nth * parts / count != part) continue;
      if (line + line_step > lines && own_line() >= lines - line) continue;
      if (along + along_step > length && own_along() >= length - along) continue;
      visit(first + (k_major ? Tile::index(line, along) : Tile::index(along, line)), line, along);
    }
  }

  static DEVICE void copy_piece(InA* target, const InA* source, bool present) {
    if constexpr (__CUDA_ARCH__ >= 800 && bytes >= 4) {
      cp_async<bytes>(target, source, present);
    } else {
      using Piece = Vector<InA, piece>;
      *reinterpret_cast<Piece*>(target) = present ? *reinterpret_cast<const Piece*>(source) : Piece{};
    }
  }

  const InA* next_;
  i64 leading_;
  int mn_left_;
  int k_left_;
};

/// Every thread copies, by cp.async. Before sm_80, and for 16-bit elements, by ordinary loads and stores.
struct ThreadLoader {
  using SourceA = InputA;
  using SourceB = InputB;

  const InputA& a;
  const InputB& b;

  DEVICE ThreadLoader(const InputA& given_a, const InputB& given_b, Shared& /*shared*/) : a(given_a), b(given_b) {}

  class Copies {
   public:
    DEVICE Copies(ThreadLoader& loader, const Work& work, const Shape& shape)
        : a_(loader.a, work.tile.batch, work.tile.row, shape.m, work.first_k, work.depth),
          b_(loader.b, work.tile.batch, work.tile.column, shape.n, work.first_k, work.depth) {}

    /// One of `parts` shares of the next stage. Past the end of K this writes zeros, which is cheaper than a branch.
    DEVICE void fetch(Shared& shared, int stage, int part, int parts) {
      a_.copy(shared.ring[stage].a, part, parts);
      b_.copy(shared.ring[stage].b, part, parts);
      if (part < parts - 1) return;
      a_.advance();
      b_.advance();
      if constexpr (__CUDA_ARCH__ >= 800) cp_async_commit();
    }

    /// Waits for this thread's part of the oldest stage in flight.
    static DEVICE void wait(Shared& shared, int stage, bool conjugates_b) {
      if constexpr (__CUDA_ARCH__ >= 800) cp_async_wait<stages - 2>();
      if constexpr (is_complex<InB>) {
        if (conjugates_b) CopyB::conjugate(shared.ring[stage].b);
      }
    }

    static DEVICE void end() {
      if constexpr (__CUDA_ARCH__ >= 800) cp_async_wait<0>();
    }

   private:
    using CopyB = TileCopy<TileB, b_k_major, B_PIECE>;

    TileCopy<TileA, a_k_major, A_PIECE> a_;
    CopyB b_;
  };
};

/// One thread starts each stage's TMA loads. The tensor maps describe doubles, so a c128 counts as two elements.
struct TmaLoader {
  using SourceA = TensorMap;
  using SourceB = TensorMap;

  const TensorMap& a;
  const TensorMap& b;
  bool in_first_warp;
  u32 parities = ~0U;  // Of each stage's last phase.

  static DEVICE Barrier& barrier(Shared& shared, int stage) {
    return reinterpret_cast<Barrier&>(shared.barriers[stage]);
  }

  // The shuffle tells the compiler that the value is the same across the warp.
  DEVICE TmaLoader(const TensorMap& given_a, const TensorMap& given_b, Shared& shared)
      : a(given_a), b(given_b), in_first_warp(__shfl_sync(~0U, threadIdx.x / 32, 0) == 0) {
    if (threadIdx.x == 0) {
      prefetch_tensor_map(a);
      prefetch_tensor_map(b);
      for (int stage = 0; stage < stages; ++stage) barrier(shared, stage).init(1);
      fence_for_tma();
    }
    __syncthreads();
  }

  class Copies {
   public:
    DEVICE Copies(TmaLoader& loader, const Work& work, const Shape& /*shape*/)
        : loader_(loader),
          tile_(work.tile),
          k_(work.first_k),
          end_k_(work.first_k + work.depth),
          awaited_(work.depth) {}

    DEVICE void fetch(Shared& shared, int stage, int part, int /*parts*/) {
      if (part > 0) return;
      if (loader_.in_first_warp && k_ < end_k_ && elect_one()) {
        Barrier& arrived = barrier(shared, stage);
        arrived.arrive_expecting((TileA::size + TileB::size) * sizeof(InA));
        load(shared.ring[stage].a, loader_.a, tile_.row, arrived);
        load(shared.ring[stage].b, loader_.b, tile_.column, arrived);
      }
      k_ += tile_k;
    }

    DEVICE void wait(Shared& shared, int stage, bool /*conjugates_b*/) {
      fence_for_tma();  // The block barrier that follows frees the previous stage, which was read just now.
      // Past the end of K this waits for a phase that has ended already.
      loader_.parities ^= u32{awaited_ > 0} << stage;
      barrier(shared, stage).wait(loader_.parities >> stage & 1);
      awaited_ -= tile_k;
    }

    static DEVICE void end() {}

   private:
    template <class Tile>
    DEVICE void load(Tile& tile, const TensorMap& map, int mn, Barrier& arrived) const {
      constexpr int doubles = is_complex<InA> ? 2 : 1;
      if constexpr (Tile::k_major) {
#pragma unroll
        for (int k = 0; k < tile_k; k += Tile::panel_k)
          tma_load(tile.elements + Tile::index(0, k), map, {(k_ + k) * doubles, mn, tile_.batch}, arrived);
      } else {
        tma_load(tile.elements, map, {mn * doubles, k_, tile_.batch}, arrived);
      }
    }

    TmaLoader& loader_;
    Place<int> tile_;
    int k_;
    int end_k_;
    int awaited_;
  };
};

using Loader = Choice<uses_tma, TmaLoader, ThreadLoader>;

}  // namespace wide
