// GEMM whose N is thin, so that the time is that of reading A once. Threads share a tile's K as well as its rows, read
// straight from global memory, and add up their sums at the end.
#include "gemm/device/segments.cuh"
#include "gemm/device/store.cuh"
#include "ptx/dependent_launch.cuh"

constexpr int thread_m = THREAD_M;
constexpr int tile_n = TILE_N;
constexpr int thread_k = THREAD_K;
constexpr int lanes_k = LANES_K;
constexpr int warps = WARPS;
constexpr int lanes_m = 32 / lanes_k;
constexpr int tile_m = lanes_m * thread_m;
constexpr int tile_k = warps * lanes_k * thread_k;

/// Each of a warp's loads of A is contiguous, however narrow alignment makes it. So along A's lines the lanes take
/// turns, with runs as long as one load.
constexpr int run_m = a_k_major ? thread_m : A_VECTOR;
constexpr int run_k = a_k_major ? A_VECTOR : thread_k;

/// How far a thread's row `i`, or its element `k` of a step, is from its first.
DEVICE constexpr int row_offset(int i) { return i / run_m * run_m * lanes_m + i % run_m; }
DEVICE constexpr int k_offset(int k) { return k / run_k * run_k * lanes_k + k % run_k; }

/// A thread's `count` rows of A or columns of B, by thread_k, as they lie in memory.
template <class T, bool k_major, int count, int vector>
struct Patch {
  static constexpr int mn_step = k_major ? 1 : vector;
  static constexpr int k_step = k_major ? vector : 1;
  Vector<T, vector> pieces[count / mn_step][thread_k / k_step];

  DEVICE float at(int mn, int k) const {
    return widen(pieces[mn / mn_step][k / k_step].at[(k_major ? k : mn) % vector]);
  }
};

/// Rows and columns past the edge read the last ones instead: their sums are never stored.
template <class T, bool k_major, int count, int vector>
class Reader {
 public:
  using Held = Patch<T, k_major, count, vector>;

  /// `mn_of` gives each of the thread's rows or columns.
  template <class Index>
  DEVICE Reader(const Input<T, k_major>& input, int batch, Index mn_of, i64 extent, int first_k)
      : k_stride_(input.k_stride()) {
    const int last = static_cast<int>(extent) - Held::mn_step;
#pragma unroll
    for (int i = 0; i < lines; ++i) next_[i] = input.at(batch, min(mn_of(i * Held::mn_step), last), first_k);
  }

  /// Reads the next patch, with zeros from `depth` on.
  DEVICE Held read(int depth) {
    using Piece = Vector<T, vector>;
    Held held;
#pragma unroll
    for (int i = 0; i < lines; ++i) {
#pragma unroll
      for (int k = 0; k < thread_k; k += Held::k_step) {
        held.pieces[i][k / Held::k_step] =
            k_offset(k) < depth ? *reinterpret_cast<const Piece*>(next_[i] + k_offset(k) * k_stride_) : Piece{};
      }
      next_[i] += tile_k * k_stride_;
    }
    return held;
  }

  /// Prefetches to L2 the patch that is `ahead` further along K.
  DEVICE void prefetch(int ahead) const {
#pragma unroll
    for (int i = 0; i < lines; ++i) {
#pragma unroll
      for (int k = 0; k < (k_major ? 1 : thread_k); ++k) prefetch_to_l2(next_[i] + (ahead + k) * k_stride_);
    }
  }

 private:
  static constexpr int lines = count / Held::mn_step;

  const T* next_[lines];
  i64 k_stride_;
};

using ReaderA = Reader<InA, a_k_major, thread_m, A_VECTOR>;
using ReaderB = Reader<InB, b_k_major, tile_n, B_VECTOR>;

/// Adjacent lanes read adjacent elements of A.
DEVICE int lane_m() { return static_cast<int>(a_k_major ? threadIdx.x % 32 / lanes_k : threadIdx.x % lanes_m); }
DEVICE int lane_k() { return static_cast<int>(a_k_major ? threadIdx.x % lanes_k : threadIdx.x % 32 / lanes_m); }

struct Sums {
  float at[thread_m][tile_n] = {};
};

DEVICE Sums multiply(const InputA& a, const InputB& b, const Work& work, const Shape& shape, int prefetch_k) {
  const int first_k = static_cast<int>(threadIdx.x / 32) * lanes_k * thread_k + lane_k() * run_k;
  const auto row = [&](int i) { return work.tile.row + lane_m() * run_m + row_offset(i); };
  const auto column = [&](int j) { return work.tile.column + j; };
  ReaderA a_reader(a, work.tile.batch, row, shape.m, work.first_k + first_k);
  ReaderB b_reader(b, work.tile.batch, column, shape.n, work.first_k + first_k);
  int left = work.depth - first_k;
  const int lead = ceil_div(prefetch_k, tile_k) * tile_k;
  // A lane prefetches once in each line, so the lanes spread out over the warp's part of it.
  const int spread = lane_k() * (thread_k - run_k);
#pragma unroll 1
  for (int ahead = spread; ahead <= lead + spread && lead > 0 && ahead + thread_k <= left; ahead += tile_k)
    a_reader.prefetch(ahead);
  wait_for_earlier_kernels();
  let_next_kernel_start();

  Sums sums;
  ReaderA::Held next = a_reader.read(left);
#pragma unroll 1
  for (; left > 0; left -= tile_k) {
    const ReaderA::Held rows = next;
    const ReaderB::Held columns = b_reader.read(left);
    // Registers hold only one step's loads; L2 can take more.
    if (lead > 0 && tile_k + lead + spread + thread_k <= left) a_reader.prefetch(lead + spread);
    next = a_reader.read(left - tile_k);
#pragma unroll
    for (int k = 0; k < thread_k; ++k) {
#pragma unroll
      for (int i = 0; i < thread_m; ++i) {
#pragma unroll
        for (int j = 0; j < tile_n; ++j) sums.at[i][j] = fmaf(rows.at(i, k), columns.at(j, k), sums.at[i][j]);
      }
    }
  }
  return sums;
}

/// Each warp's sums, column by column. The extra row puts consecutive columns in different banks.
using WarpSums = float[warps][tile_n][tile_m + 1];

DEVICE void add_across_lanes(const Sums& sums, WarpSums& by_warp) {
#pragma unroll
  for (int i = 0; i < thread_m; ++i) {
#pragma unroll
    for (int j = 0; j < tile_n; ++j) {
      float sum = sums.at[i][j];
#pragma unroll
      for (int distance = 1; distance < lanes_k; distance *= 2) {
        sum += __shfl_xor_sync(~0U, sum, a_k_major ? distance : distance * lanes_m);
      }
      if (lane_k() == 0) by_warp[threadIdx.x / 32][j][lane_m() * run_m + row_offset(i)] = sum;
    }
  }
}

extern "C" __global__ void __launch_bounds__(warps * 32, BLOCKS_PER_SM)
    gemm_gemv(Shape shape, InputA a, InputB b, Epilogue epilogue, Schedule schedule, i64 prefetch_k) {
  __shared__ WarpSums by_warp;
  schedule.each_work<tile_m, tile_n, tile_k>(blockIdx.x, shape, [&](const Work& work) {
    const auto multiply_segment = [&](const Work& segment) {
      return multiply(a, b, segment, shape, static_cast<int>(prefetch_k));
    };
    add_across_lanes(sum_by_segments<Sums, false>(work, schedule, multiply_segment), by_warp);
    __syncthreads();
    store_sums<tile_m, tile_n, 1>(work, schedule, epilogue, shape, [&](auto put) {
      for (int i = static_cast<int>(threadIdx.x); i < tile_m * tile_n; i += warps * 32) {
        const int row = c_transposed ? i % tile_m : i / tile_n;
        const int column = c_transposed ? i / tile_m : i % tile_n;
        float sum = 0.0F;
#pragma unroll
        for (const auto& sums : by_warp) sum += sums[column][row];
        put(row, column, &sum);
      }
    });
    if (divides_k) __syncthreads();  // The next work overwrites the warps' sums.
    return true;
  });
}
