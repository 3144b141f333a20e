// Copies a group's matrices between global and shared memory, in the widest pieces that their addresses allow.
// No copy touches the gaps between lines or matrices, or anything outside its operand.
#pragma once

#include "gemm/families/tiny/layout.cuh"
#include "gemm/wide/device/problem.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/shared_access.cuh"

/// A block's part of the batch.
struct Group {
  i64 first;
  int count;
  int threads;
  bool is_interior;  // Each operand that is not shared has 16 bytes or more on either side of it.
};

enum class Direction { load, store };

/// The two places of a piece.
struct Ends {
  u64 global;
  int shared;
};

template <int bytes>
using Piece = Choice<(bytes < 4), Choice<bytes == 1, u8, u16>, Vector<u32, larger(bytes / 4, 1)>>;

template <int bytes>
constexpr bool is_async = __CUDA_ARCH__ >= 800 && bytes >= 4;

DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }

template <int bytes>
DEVICE Piece<bytes>& global_piece(u64 address) {
  return *static_cast<Piece<bytes>*>(__cvta_global_to_generic(address));
}

template <int bytes>
DEVICE Piece<bytes>& shared_piece(int offset) {
  return *reinterpret_cast<Piece<bytes>*>(shared + offset);
}

template <Direction direction, int bytes>
DEVICE void copy_piece(Ends ends) {
  if constexpr (direction == Direction::store) {
    global_piece<bytes>(ends.global) = shared_piece<bytes>(ends.shared);
  } else if constexpr (is_async<bytes>) {
    cp_async<bytes>(shared + ends.shared, &global_piece<bytes>(ends.global), true);
  } else {
    shared_piece<bytes>(ends.shared) = global_piece<bytes>(ends.global);
  }
}

/// Waits for the calling thread's loads.
DEVICE void wait_for_loads() {
#if __CUDA_ARCH__ >= 800
  cp_async_commit();
  cp_async_wait<0>();
#endif
}

/// The block copies the pieces from one offset up to another.
template <Direction direction, int bytes, class EndsAt>
DEVICE void copy_pieces(int begin, int end, int threads, EndsAt ends_at) {
  const int step = threads * bytes;
  int offset = begin + thread_index() * bytes;
  if constexpr (direction == Direction::load && !is_async<bytes>) {
    // These loads pass through registers, so several are started before the first is used.
    constexpr int in_flight = 4;
#pragma unroll 1
    for (; offset < end; offset += in_flight * step) {
      Piece<bytes> pieces[in_flight];
      int targets[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const Ends ends = ends_at(offset + i * step < end ? offset + i * step : offset);
        pieces[i] = global_piece<bytes>(ends.global);
        targets[i] = ends.shared;
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) shared_piece<bytes>(targets[i]) = pieces[i];
    }
  } else {
#pragma unroll 1
    for (; offset < end; offset += step) copy_piece<direction, bytes>(ends_at(offset));
  }
}

/// A group's matrices with any leading dimension and stride, or listed by pointers. Distances are in bytes.
struct Scattered {
  Region region;
  u64 first;
  i64 stride;
  i64 line_gap;
  int count;
  int threads;

  DEVICE bool has_dense_matrices() const { return line_gap == 0 && region.line_padding == 0; }

  DEVICE u64 address_of(int matrix) const {
    return region.pointers != 0 ? reinterpret_cast<const u64*>(shared + region.pointers)[matrix]
                                : first + stride * static_cast<u32>(matrix);
  }

  /// With pointers, this synchronises the block.
  template <int element_bytes>
  DEVICE int piece_bytes() const {
    const i64 line_bits = has_dense_matrices() ? 0 : line_gap | region.line_bytes.value;
    int bits = static_cast<int>(line_bits) | region.matrix_bytes.value | 16;
    if (region.pointers == 0) bits |= static_cast<int>(first | stride);
    const int widest = bits & -bits;
    if (region.pointers == 0) return widest;
#pragma unroll 1
    for (int i = thread_index(); i < count; i += threads) bits |= static_cast<int>(address_of(i));
    return __syncthreads_or(bits & (widest - 1)) != 0 ? element_bytes : widest;
  }

  template <Direction direction, int element_bytes, int bytes = 16>
  DEVICE void copy(int widest) const {
    if constexpr (bytes > element_bytes) {
      if (widest < bytes) return copy<direction, element_bytes, bytes / 2>(widest);
    }
    const auto dense_ends = [&](int offset) {
      const int matrix = region.matrix_bytes.quotient(offset);
      const int within = offset - matrix * region.matrix_bytes.value;
      return Ends{address_of(matrix) + static_cast<u32>(within), region.start + matrix * region.matrix_pitch + within};
    };
    const auto ends = [&](int offset) {
      const int within = offset - region.matrix_bytes.quotient(offset) * region.matrix_bytes.value;
      const int line = region.line_bytes.quotient(within);
      const Ends dense = dense_ends(offset);
      return Ends{dense.global + line_gap * static_cast<u32>(line), dense.shared + line * region.line_padding};
    };
    if (has_dense_matrices()) {
      copy_pieces<direction, bytes>(0, count * region.matrix_bytes.value, threads, dense_ends);
    } else {
      copy_pieces<direction, bytes>(0, count * region.matrix_bytes.value, threads, ends);
    }
  }
};

/// One copy of this code serves all operands, and stays out of the way of contiguous batches.
template <Direction direction, int element_bytes>
__device__ __noinline__ void copy_scattered(Scattered matrices) {
  matrices.copy<direction, element_bytes>(matrices.piece_bytes<element_bytes>());
}

/// One operand of a group.
template <class T>
class GroupCopy {
 public:
  DEVICE GroupCopy(const wide::Matrices<T>& given, const Region& region, const Group& group)
      : given_(given),
        region_(region),
        group_(group),
        first_(reinterpret_cast<u64>(given.data + group.first * given.batch_stride)),
        phase_(region.is_aligned != 0 ? 0 : static_cast<int>(first_ % 16)),
        is_one_run_(region.pointers == 0 && line_gap() == 0 &&
                    (is_shared() || given.batch_stride * element_bytes == region.matrix_bytes.value) &&
                    (phase_ == 0 || (region.line_padding | region.matrix_padding) == 0)) {}

  /// The address of the group's first matrix in shared memory. A run keeps its address modulo 16 there.
  DEVICE u32 start() const { return kept_whole(shared_address(shared) + region_.start + (is_one_run_ ? phase_ : 0)); }

  /// Each thread must wait for these loads before it copies any operand.
  DEVICE void load_pointers() const {
    const auto pointers = reinterpret_cast<u64>(given_.data) + 8 * group_.first;
#pragma unroll 1
    for (int i = thread_index(); i < group_.count; i += group_.threads) {
      copy_piece<Direction::load, 8>({pointers + 8 * i64{i}, region_.pointers + 8 * i});
    }
  }

  /// The whole block must call this.
  template <Direction direction>
  DEVICE void copy() const {
    if (is_one_run_) return copy_run<direction>();
    copy_scattered<direction, element_bytes>(
        {region_, first_, given_.batch_stride * element_bytes, line_gap(), count(), group_.threads});
  }

 private:
  static constexpr int element_bytes = sizeof(T);

  DEVICE bool is_shared() const { return region_.matrix_pitch == 0; }
  DEVICE int count() const { return is_shared() ? 1 : group_.count; }

  DEVICE i64 line_gap() const {
    const bool has_one_line = region_.line_bytes.value == region_.matrix_bytes.value;
    return has_one_line ? 0 : given_.leading * element_bytes - region_.line_bytes.value;
  }

  /// A run's ends need not be aligned. A load widens it to whole pieces if the neighbouring groups' matrices lie there.
  /// Otherwise the elements outside the whole pieces move one by one.
  template <Direction direction>
  DEVICE void copy_run() const {
    const u64 global = first_ - phase_;
    const int end = phase_ + count() * region_.matrix_bytes.value;
    const bool widens = direction == Direction::load && group_.is_interior && !is_shared();
    const int pieces_begin = widens || phase_ == 0 ? 0 : 16;
    const int pieces_end = widens ? end : end & ~15;
    copy_pieces<direction, 16>(pieces_begin, pieces_end, group_.threads, [&](int offset) {
      return Ends{global + static_cast<u32>(offset), region_.start + offset + region_.padding_before(offset)};
    });
    if (element_bytes == 16 || widens || (phase_ | end) % 16 == 0 || thread_index() >= 32) return;
    const bool takes_head = thread_index() < 16;
    const int offset = (takes_head ? phase_ : larger(pieces_begin, pieces_end)) + (thread_index() & 15) * element_bytes;
    if (offset < (takes_head ? smaller(pieces_begin, end) : end)) {
      copy_piece<direction, element_bytes>({global + static_cast<u32>(offset), region_.start + offset});
    }
  }

  const wide::Matrices<T>& given_;
  const Region& region_;
  const Group& group_;
  u64 first_;
  int phase_;
  bool is_one_run_;  // The group's matrices are contiguous in global memory, and can move in pieces of 16 bytes.
};
