// A tile of a 16-bit operand whose lines do not start on 16 bytes, which TMA cannot read. cp.async copies the aligned
// 16-byte pieces that each line lies in, so the line arrives shifted by up to 14 bytes. Consumers undo the shift as
// they read their wgmma fragments.
#pragma once

#include "gemm/device/problem.cuh"
#include "ptx/cp_async.cuh"

template <class T, bool k_major, int extent, int depth, int alignment>
struct alignas(1024) ShiftedTile {
  using Source = Input<T, k_major>;
  using Argument = Source;
  static constexpr int lines = k_major ? extent : depth;
  static constexpr int length = k_major ? depth : extent;
  static constexpr int pieces = length / 8;  // A shifted line takes one more.

  u8 bytes[lines][(pieces + 1) * 16];
  u8 shifts[8];  // In bytes. Lines that are eight apart have the same shift.

  struct Loads {
    static constexpr int tile_bytes = 0;  // By TMA.
  };

  static DEVICE Source source(const Source& input, const TensorMap& /*edge*/) { return input; }
  static DEVICE bool is_loaded_by(u32 /*sharer*/, u32 /*turn*/) { return true; }
  static DEVICE void prefetch_maps(const Source& /*source*/, int /*mn_count*/) {}
  static DEVICE Loads loads(const Source& /*source*/, int /*mn*/, int /*mn_count*/, int /*sharer*/) { return {}; }

  /// A whole warpgroup calls this, for an operand of `mn_count` by `k_count`. Elements past the end of K become zeros.
  /// Those past the end of MN may be anything, since their results are not stored.
  DEVICE void load(const Source& source, int batch, int mn, int k, int mn_count, int k_count) {
    const int thread = static_cast<int>(threadIdx.x % 128);
    const Window window{reinterpret_cast<const u8*>(source.at(batch, mn, k)), source.leading * sizeof(T),
                        k_major ? mn_count - mn : k_count - k, min(k_major ? k_count - k : mn_count - mn, length)};
    if (thread < 8) shifts[thread] = window.shift(thread);
    if (k_count - k >= depth + 8) {
      copy_whole_pieces(window, thread);
    } else {
      copy_end_of_k(window, thread, source.at(batch, mn_count - 1, k_count - 1) + 1);
    }
  }

  /// This lane's wgmma fragment of the 16 by 16 elements from (mn, k).
  DEVICE Vector<u32, 4> read(int mn, int k) const {
    Vector<u32, 4> fragment;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = mn + i % 2 * 8 + lane_index() / 4;
      const int first_k = k + i / 2 * 8 + lane_index() % 4 * 2;
      if constexpr (k_major) {
        const u32 shift = shifts[lane_index() / 4];
        const auto* word = reinterpret_cast<const u32*>(&bytes[row][shift / 4 * 4 + first_k * 2]);
        const bool straddles = alignment < 4 && shift % 4 != 0;
        fragment.at[i] = __funnelshift_r(word[0], straddles ? word[1] : 0, straddles ? 16 : 0);
      } else {
        const auto element = [&](int next) {
          return *reinterpret_cast<const u16*>(&bytes[first_k + next][shifts[lane_index() % 4 * 2 + next] + row * 2]);
        };
        fragment.at[i] = element(0) | u32{element(1)} << 16;
      }
    }
    return fragment;
  }

 private:
  /// The part of the operand that the tile covers.
  struct Window {
    const u8* corner;
    u64 line_bytes;
    int lines_left;
    int elements;  // In each line.

    DEVICE int shift(int line) const {
      return static_cast<int>(reinterpret_cast<u64>(corner + line * line_bytes) % 16);
    }
    DEVICE const u8* piece(int line, int nth) const { return corner + line * line_bytes + (nth * 16 - shift(line)); }

    /// From the start of that piece to the end of the line's elements.
    DEVICE int bytes_from(int line, int nth) const { return shift(line) + elements * 2 - nth * 16; }
  };

  /// Adjacent threads take adjacent pieces, the extra one too. Fetching that one apart costs a third request to L2 for
  /// each line, and a tenth of the bandwidth.
  DEVICE void copy_whole_pieces(const Window& window, int thread) {
    const int lines_left = min(window.lines_left, lines);
    constexpr int rounds = ceil_div(lines * (pieces + 1), 128);
    // The addresses of more than nine unrolled copies do not fit in the producer's registers.
    // NOLINTNEXTLINE(clang-diagnostic-cuda-compat): NVRTC accepts the parentheses
#pragma unroll(rounds <= 9 ? rounds : 3)
    for (int first = 0; first < rounds * 128; first += 128) {
      const int line = (first + thread) / (pieces + 1);
      const int piece = (first + thread) % (pieces + 1);
      cp_async_if(line < lines_left && window.bytes_from(line, piece) > 0, &bytes[0][0] + (first + thread) * 16,
                  window.piece(line, piece));
    }
  }

  DEVICE void copy_end_of_k(const Window& window, int thread, const T* operand_end) {
#pragma unroll 2
    for (int i = thread; i < lines * (pieces + 1); i += 128) {
      const int line = i / (pieces + 1);
      const int piece = i % (pieces + 1);
      const int present = line < window.lines_left ? max(min(window.bytes_from(line, piece), 16), 0) : 0;
      const u8* source = window.piece(line, piece);
      u8* target = &bytes[line][piece * 16];
      if (present == 0) {
        *reinterpret_cast<Vector<u32, 4>*>(target) = {};
      } else if (source + 16 <= reinterpret_cast<const u8*>(operand_end)) {
        cp_async_first(target, source, present);
      } else {
        copy_by_elements(target, reinterpret_cast<const u16*>(source), present);
      }
    }
  }

  /// For the operand's last piece. cp.async could cut it short, but compute-sanitizer would report the bytes that it
  /// leaves out if the allocation ends there.
  static DEVICE void copy_by_elements(u8* target, const u16* source, int present) {
#pragma unroll 1
    for (int i = 0; i < 8; ++i) reinterpret_cast<u16*>(target)[i] = i * 2 < present ? source[i] : u16{0};
  }
};
