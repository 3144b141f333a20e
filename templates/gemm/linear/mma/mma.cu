// Scaled, quantized, gated and grouped products by mma.sync, for sm_80 and later, in any layout and alignment. The
// weights are the tensor cores' rows. e4m3 is multiplied as f16, which holds it exactly.
#include "gemm/linear/device/results.cuh"
#include "gemm/linear/mma/tiles.cuh"
#include "ptx/dependent_launch.cuh"

/// A tile has TILE_M tokens and TILE_N weights. Each of WARPS_K sets of warps takes one chunk of every stage's K.
constexpr int tile_columns = TILE_N / halves;
constexpr int strips = WARP_N / halves / 16;
constexpr int octets = WARP_M / 8;
constexpr int warps_m = TILE_M / WARP_M, warps_n = TILE_N / WARP_N;
constexpr int chunk_k = is_quantized || sizeof(InA) == 1 ? 128 : 64;
constexpr int stage_k = WARPS_K * chunk_k;

/// Whether each span of K is summed on its own, then multiplied by its scales and added to the total.
constexpr bool promotes = has_block_scales || (is_quantized && !scales_weights);
constexpr int span_k = is_quantized && promotes ? group_k : chunk_k;

using Weights = Choice<is_quantized, UnitTile<tile_columns, larger(stage_k, unit_k)>,
                       PaddedTile<InB, b_k_major, B_ALIGNED, tile_columns, stage_k>>;

struct Stage {
  PaddedTile<InA, a_k_major, A_ALIGNED, TILE_M, stage_k> tokens;
  Weights weights[halves];
};

struct Sums {
  float strip[strips * halves][octets * 4];
};

union Shared {
  Stage ring[STAGES];
  float other_sums[larger(WARPS_K - 1, 1)][WARPS_K > 1 ? sizeof(Sums) / 4 : 1][warps_m * warps_n * 32];
};
static_assert(sizeof(Shared) == SHARED_BYTES);

/// Where a warp's part of the tile and of each stage begins.
struct WarpPlace {
  int token = static_cast<int>(threadIdx.x / 32 % warps_m) * WARP_M;
  int column = static_cast<int>(threadIdx.x / 32 / warps_m % warps_n) * strips * 16;
  int chunk = static_cast<int>(threadIdx.x / 32 / warps_m / warps_n);
};

template <class Tile>
DEVICE void load(Tile& tokens, Weights (&weights)[halves], const Product& product, const Job& job, int done) {
  const int k = job.first_k + done;
  const int depth_left = job.depth - done;
  const int columns = product.c_columns() - job.first_column;
  tokens.load(product.a.at(0, job.first_token, k), product.a.leading, job.tokens, depth_left);
#pragma unroll
  for (int half = 0; half < halves; ++half) {
    const int first = job.first_column + half * product.c_columns();
    [&](auto& tile) {
      if constexpr (is_quantized) {
        tile.load(product, job.group, first, k, columns, depth_left);
      } else {
        tile.load(product.b.at(grouping == Grouping::m ? job.group : 0, first, k), product.b.leading, columns,
                  depth_left);
      }
    }(weights[half]);
  }
}

/// The factor on a span's i-th sum of a strip, from the operands' block scales.
DEVICE float block_scale(const Product& product, const Job& job, WarpPlace warp, int strip, int i, int k_block) {
  const int token = job.first_token + min(warp.token + i / 4 * 8 + lane_index() % 4 * 2 + i % 2, job.tokens - 1);
  const int column = job.first_column + warp.column + strip / halves * 16 + i / 2 % 2 * 8 + lane_index() / 4;
  const int weight = min(column, product.c_columns() - 1) + strip % halves * product.c_columns();
  return (varies_along_k(token_sharing) ? *product.token_scale(token, k_block) : 1.0F) *
         (varies_along_k(weight_sharing) ? *product.weight_scale(job.group, weight, k_block) : 1.0F);
}

/// A strip's weights in the warp's chunk of a stage.
template <class Tile>
struct TileStrip {
  const Tile& tile;
  int first;
  int first_k;

  DEVICE Fragment fragment(int k) const { return tile.rows(first, first_k + k); }
  DEVICE float scale(int /*k*/, int /*row*/) const { return 1.0F; }
};

template <class Tile>
DEVICE auto strip_of(const Tile (&weights)[halves], WarpPlace warp, int strip) {
  const int first = warp.column + strip / halves * 16;
  if constexpr (is_quantized) {
    return UnitReader(weights[strip % halves].units[warp.chunk][first / unit_rows]);
  } else {
    return TileStrip<Tile>{weights[strip % halves], first, warp.chunk * chunk_k};
  }
}

template <int... nth>
DEVICE void multiply_chunk(Sums& sums, const Stage& stage, const Product& product, const Job& job, int k_block) {
  const WarpPlace warp;
  const decltype(strip_of(stage.weights, warp, 0)) weights[] = {strip_of(stage.weights, warp, nth)...};
#pragma unroll
  for (int span = 0; span < chunk_k; span += span_k) {
    Sums partial = {};
    Sums& target = promotes ? partial : sums;
#pragma unroll
    for (int k = span; k < span + span_k; k += 32) {
      Quad tokens[octets];
#pragma unroll
      for (int octet = 0; octet < octets; ++octet)
        tokens[octet] = stage.tokens.columns(warp.token + octet * 8, warp.chunk * chunk_k + k);
#pragma unroll
      for (int i = 0; i < 2 * strips * halves; ++i) {
        const int step = i / (strips * halves);
        const Fragment fragment = weights[i % (strips * halves)].fragment(k + 16 * step);
        auto* four = reinterpret_cast<float(*)[4]>(target.strip[i % (strips * halves)]);
#pragma unroll
        for (int octet = 0; octet < octets; ++octet)
          mma<Half>(four[octet], fragment, tokens[octet].at[step + step], tokens[octet].at[step + step + 1]);
      }
    }
#pragma unroll
    for (int strip = 0; promotes && strip < strips * halves; ++strip) {
#pragma unroll
      for (int i = 0; i < octets * 4; ++i) {
        const float factor = weights[strip].scale(span, i / 2 % 2) * block_scale(product, job, warp, strip, i, k_block);
        sums.strip[strip][i] = fmaf(partial.strip[strip][i], factor, sums.strip[strip][i]);
      }
    }
  }
}

DEVICE Sums multiply(Shared& shared, const Product& product, const Job& job) {
  const WarpPlace warp;
  const auto start_loading = [&](int stage, int done) {
    if (done < job.depth) load(shared.ring[stage].tokens, shared.ring[stage].weights, product, job, done);
    cp_async_commit();
  };
  Sums sums = {};
  // The first rounds only load.
#pragma unroll 1
  for (int done = (1 - STAGES) * stage_k, stage = 0; done < job.depth; done += stage_k) {
    if (done >= 0) {
      cp_async_wait<STAGES - 2>();
      __syncthreads();
    }
    start_loading(stage, done + (STAGES - 1) * stage_k);
    stage = stage + 1 == STAGES ? 0 : stage + 1;
    const int k = done + warp.chunk * chunk_k;
    if (done < 0 || k >= job.depth || warp.token >= job.tokens) continue;
    if constexpr (strips * halves == 1) multiply_chunk<0>(sums, shared.ring[stage], product, job, k / scale_block);
    if constexpr (strips * halves == 2) multiply_chunk<0, 1>(sums, shared.ring[stage], product, job, k / scale_block);
    if constexpr (strips * halves == 4)
      multiply_chunk<0, 1, 2, 3>(sums, shared.ring[stage], product, job, k / scale_block);
  }
  cp_async_wait<0>();
  __syncthreads();
  return sums;
}

/// Adds the other chunks' sums to those of the first chunk's warps, in a fixed order.
DEVICE void merge(Shared& shared, Sums& sums, int chunk) {
  constexpr int count = sizeof(Sums) / 4;
  const u32 thread = threadIdx.x % (warps_m * warps_n * 32);
#pragma unroll
  for (int i = 0; chunk > 0 && i < count; ++i)
    shared.other_sums[chunk - 1][i][thread] = sums.strip[i / (octets * 4)][i % (octets * 4)];
  __syncthreads();
#pragma unroll
  for (int other = 0; chunk == 0 && other < WARPS_K - 1; ++other) {
#pragma unroll
    for (int i = 0; i < count; ++i)
      sums.strip[i / (octets * 4)][i % (octets * 4)] += shared.other_sums[other][i][thread];
  }
}

extern "C" __global__ void __launch_bounds__(threads) linear_mma(const Product product) {
  extern __shared__ Shared memory[];
  const WarpPlace warp;
  JobFinder<TILE_M, WARP_M, tile_columns> finder(product, 8);
  wait_for_earlier_kernels();
  let_next_kernel_start();
  const Job job = finder.find(blockIdx.x);
  if (job.tokens == 0) return;

  Sums sums = multiply(memory[0], product, job);
  if constexpr (WARPS_K > 1) merge(memory[0], sums, warp.chunk);
  if (warp.chunk > 0) return;
  unrolled<strips>([&](auto strip) {
    const StripResults<true> results(product, job, job.first_token + warp.token,
                                     job.first_column + warp.column + strip * 16);
    results.store(sums.strip[strip * halves], sums.strip[strip * halves + halves - 1]);
  });
}
