// The consumer: a warpgroup that multiplies the stages by wgmma.
#pragma once

#include "gemm/linear/hopper/stages.cuh"
#include "ptx/barrier_test.cuh"

/// The wgmma descriptors of an operand's stages. An MN-major tile is made of panels of 64 by 64.
template <bool k_major, int stage_bytes>
class Descriptors {
 public:
  /// The shuffle keeps ptxas from working the address out again at every step, while the tensor cores wait.
  DEVICE explicit Descriptors(const u8* first) : address_(__shfl_sync(~0U, shared_address(first) % 0x40000 / 16, 0)) {}

  /// Of element k of the tile that lies `bytes_on` into a stage.
  DEVICE u64 at(int stage, int bytes_on, int k) const {
    constexpr u32 panel = (k_major ? 1 : 64 * 128 / 16) << 16;
    constexpr u64 swizzle_and_stride = u64{1} << 62 | u64{8 * 128 / 16} << 32;  // As `matrix_descriptor<128>` has them.
    const int offset = (bytes_on + k * (k_major ? static_cast<int>(sizeof(InA)) : 128)) / 16;
    return swizzle_and_stride | (address_ + stage * (stage_bytes / 16) + offset + panel);
  }

 private:
  u32 address_;
};

class Consumer {
 public:
  /// The shuffle keeps ptxas from working out `first_token_` again at every step.
  DEVICE Consumer(Shared& shared, int warp)
      : shared_(shared),
        warp_(warp),
        first_token_(__shfl_sync(~0U, first_token(), lane_index())),
        tokens_(&shared.tokens[0][0][swapped ? 0 : slab_in_tile(0) * 64 * 128]),
        weights_(shared.weights[0][0][0] + (swapped ? slab_offset(slab_in_tile(0)) : 0)) {}

  /// Replaces the sums by the job's. Calls `in_background` while the tensor cores work on every other stage.
  template <class Background>
  DEVICE void multiply(const Job& job, Tile::Sums& sums, Background in_background) {
    if (!overwrites || job.depth == 0) sums = {};
    if (job.depth > 0) multiply_with<NARROWEST>(job, sums, in_background);
  }

 private:
  /// Uses the narrowest wgmma that covers the job's tokens, and leaves the other sums as they are.
  template <int width, class Background>
  DEVICE void multiply_with(const Job& job, Tile::Sums& sums, Background in_background) {
    if constexpr (width < Tile::n) {
      if (job.tokens > width) return multiply_with<next_width(width)>(job, sums, in_background);
    }
    // The second consumer leaves its last stages until the first has issued all of its own, so that each multiplies
    // while the other stores. In a tile no longer than the ring, the first could lap the second.
    const int steps = ceil_div(job.depth, TILE_K);
    const bool staggers = may_stagger && steps > stages;
    const int yield_at = staggers && warp_ >= 4 ? steps - (stages - 1) : -1;
    int previous = -1;
    is_next_full_ = false;
#pragma unroll
    for (int slab = 0; slab < Tile::slabs; ++slab) fence_operand(part<width>(sums, slab));
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ring_.advance()) {
      if constexpr (may_stagger) named_sync<256>(NamedBarrier::turn, step == yield_at);
      wait_unless(promotes && is_next_full_, shared_.full[ring_.index], ring_.parity);
#pragma unroll
      for (int chunk = 0; chunk < chunks; ++chunk) {
        if constexpr (sizeof(InA) == 1) {
          add_e4m3<width>(sums, chunk);
        } else if constexpr (promotes) {
          add_groups<width>(sums, chunk);
        } else {
          start_products<width>(sums, chunk, chunk == 0 ? previous : -1, !overwrites || step > 0 || chunk > 0);
        }
      }
      previous = ring_.index;
      if (step % 2 == 1) in_background();
    }
    if constexpr (may_stagger) named_arrive<256>(NamedBarrier::turn, staggers && warp_ < 4);
    if constexpr (!promotes) {
      wgmma_wait<0>();
#pragma unroll
      for (int slab = 0; slab < Tile::slabs; ++slab) fence_operand(part<width>(sums, slab));
      release(previous);
    }
  }

  template <int width>
  using Slab = float[width / 2];

  /// Whether the tensor cores' sums are scaled and added to an FP32 total after each chunk or group of K.
  static constexpr bool promotes = sizeof(InA) == 1 || (is_quantized && !scales_weights);

  /// Whether a job's first wgmma overwrites the sums, which saves clearing them but keeps their registers in use.
  static constexpr bool overwrites = !promotes && !is_quantized && BOX_BUFFERS > 0;

  /// Whether the lanes read weights or scales from the stages, which otherwise only wgmma reads.
  static constexpr bool reads_stages = is_quantized || has_block_scales;

  static constexpr bool may_stagger = held_boxes > 0;

  /// A group that needs several tiles fills over half of each, so the widths are closer together there.
  static DEVICE constexpr int next_width(int width) { return width + (2 * width < Tile::n ? NARROWEST : TOKEN_STEP); }

  template <int width>
  static DEVICE Slab<width>& part(Tile::Sums& sums, int slab) {
    return reinterpret_cast<Slab<width>&>(sums.slab[slab]);
  }

  /// In bytes, within a stage's first chunk of weights.
  static DEVICE constexpr int slab_offset(int slab) {
    return slab * 64 / box_weights * chunks * weight_box_bytes + slab * 64 % box_weights * 128;
  }

  DEVICE int slab_in_tile(int slab) const { return warp_ / 4 * Tile::slabs + slab; }

  /// The first of the tile's tokens whose sums this lane holds.
  DEVICE int first_token() const {
    return swapped ? lane_index() % 4 * 2 : slab_in_tile(0) * 64 + warp_ % 4 * 16 + lane_index() / 4;
  }

  /// wgmma_wait covers only the calling warp, so every warp arrives on the empty barrier of each producer.
  DEVICE void release(int stage) const {
    if constexpr (reads_stages) __syncwarp();  // An arrival orders only its own lane's reads.
    if constexpr (Tile::Cluster::n == 1) {
      if (lane_index() < arriving_lanes) shared_.empty[stage].arrive();
    } else if constexpr (has_plain_barriers) {
      for (u32 block = 0; block < Tile::Cluster::n; ++block) shared_.empty[stage].arrive_in_block(block);
    } else if (lane_index() < Tile::Cluster::n) {
      shared_.empty[stage].arrive_in_block(lane_index());
    }
  }

  DEVICE u64 tokens(int k, int first = 0) const {
    return tokens_.at(ring_.index, (k / row_k * Tile::tokens + first) * 128, k % row_k);
  }

  DEVICE UnitReader unit(int slab, int chunk) const {
    return UnitReader(shared_.weights[ring_.index][slab_in_tile(slab)][chunk] + i64{warp_ % 4} * unit_bytes);
  }

  template <int width>
  DEVICE void issue_from_shared(Slab<width>& sums, int slab, int chunk, bool add) const {
#pragma unroll
    for (int k = 0; k < chunk_k; k += row_k / 4) {
      const u64 weights = weights_.at(ring_.index, slab_offset(swapped ? slab : 0) + chunk * weight_box_bytes, k);
      if constexpr (swapped) {
        Wgmma<width>::template start<InA, !b_k_major, !a_k_major>(sums, weights, tokens(chunk * chunk_k + k),
                                                                  add || k > 0);
      } else {
        Wgmma<width>::template start<InA, false, false>(sums, tokens(chunk * chunk_k + k, slab * 64), weights,
                                                        add || k > 0);
      }
    }
  }

  /// Decodes `count` fragments from k on. Their registers are in use until their products end.
  template <int count>
  static DEVICE void decode(Fragment (&fragments)[count], const UnitReader& weights, int k) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      fragments[i] = weights.fragment(k + 16 * i);
      fence_operand(fragments[i]);
    }
  }

  template <int width, int count>
  DEVICE void issue_decoded(Slab<width>& sums, const Fragment (&fragments)[count], int k, bool add) const {
#pragma unroll
    for (int i = 0; i < count; ++i)
      Wgmma<width>::template start<Half, false>(sums, fragments[i], tokens(k + 16 * i), add || i > 0);
  }

  /// One wgmma group stays in flight while the next is issued. The previous stage is free once that has happened.
  template <int width>
  DEVICE void start_products(Tile::Sums& sums, int chunk, int previous_stage, bool add) const {
    constexpr int batch_k = smaller(chunk_k, 64);
    const UnitReader weights[2] = {unit(0, chunk), unit(Tile::slabs - 1, chunk)};
#pragma unroll
    for (int k = 0; k < chunk_k; k += batch_k) {
      Fragment fragments[Tile::slabs][batch_k / 16];
#pragma unroll
      for (int slab = 0; is_quantized && slab < Tile::slabs; ++slab) decode(fragments[slab], weights[slab], k);
      wgmma_fence();
#pragma unroll
      for (int slab = 0; slab < Tile::slabs; ++slab) {
        if constexpr (is_quantized) {
          issue_decoded<width>(part<width>(sums, slab), fragments[slab], chunk * chunk_k + k, true);
        } else {
          issue_from_shared<width>(part<width>(sums, slab), slab, chunk, add);
        }
      }
      wgmma_commit();
      wgmma_wait<1>();
      if (k == 0 && previous_stage >= 0) release(previous_stage);
    }
  }

  /// Waits for the partial sums. After a stage's last ones, the tensor cores idle until this warp has added them and
  /// seen the next stage's barrier, so it looks at that barrier first.
  template <int count>
  DEVICE void wait_for(float (&partial)[count], bool ends_stage) {
    if (ends_stage) {
      if constexpr (reads_stages) fence_for_tma();  // No wgmma waits for the reads of the scales.
      Position<stages> next = ring_;
      next.advance();
      is_next_full_ = has_ended(shared_.full[next.index], next.parity);
    }
    wgmma_wait<0>();
    fence_operand(partial);
    if (ends_stage) release(ring_.index);
  }

  template <int width>
  DEVICE void add_groups(Tile::Sums& sums, int chunk) {
    constexpr int batch_k = smaller(group_k, 64);
#pragma unroll
    for (int slab = 0; slab < Tile::slabs; ++slab) {
      const UnitReader weights = unit(slab, chunk);
#pragma unroll
      for (int group = 0; group < chunk_k; group += group_k) {
        Slab<width> partial;
#pragma unroll
        for (int k = 0; k < group_k; k += batch_k) {
          Fragment fragments[batch_k / 16];
          decode(fragments, weights, group + k);
          wgmma_fence();
          issue_decoded<width>(partial, fragments, chunk * chunk_k + group + k, k > 0);
          wgmma_commit();
        }
        wait_for(partial, chunk == chunks - 1 && slab == Tile::slabs - 1 && group + group_k == chunk_k);
#pragma unroll
        for (int i = 0; i < width / 2; ++i)
          sums.slab[slab][i] = fmaf(partial[i], weights.scale(group, i / 2 % 2), sums.slab[slab][i]);
        fence_operand(part<width>(sums, slab));
      }
    }
  }

  /// The block scales of this lane's tokens in a slab, times that of its weights.
  template <int count>
  DEVICE void read_factors(float (&factors)[count], int slab, int chunk) const {
    const float* scales = shared_.scales[has_block_scales ? ring_.index * chunks + chunk : 0];
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int token = first_token_ + (swapped ? i / 2 * 8 + i % 2 : slab * 64 + i * 8);
      factors[i] = varies_along_k(token_sharing) ? scales[token] : 1.0F;
      if constexpr (varies_along_k(weight_sharing))
        factors[i] *= scales[Tile::tokens + (swapped ? slab_in_tile(slab) : 0)];
    }
  }

  /// Hopper keeps only about 14 bits of a sum of e4m3 products, so they are promoted even without block scales.
  template <int width>
  DEVICE void add_e4m3(Tile::Sums& sums, int chunk) {
    float factors[Tile::slabs][swapped ? width / 4 : 2];
    // ptxas puts these reads between a slab's wgmma, which then wait for them, unless they come first. A swapped tile
    // has too many factors for that.
#pragma unroll
    for (int slab = 0; !swapped && slab < Tile::slabs; ++slab) read_factors(factors[slab], slab, chunk);
#pragma unroll
    for (int slab = 0; slab < Tile::slabs; ++slab) {
      Slab<width> partial;
      wgmma_fence();
      issue_from_shared<width>(partial, slab, chunk, false);
      wgmma_commit();
      if constexpr (swapped) {
        read_factors(factors[slab], slab, chunk);
        if constexpr (has_block_scales) fence_operand(factors[slab]);
      }
      wait_for(partial, chunk == chunks - 1 && slab == Tile::slabs - 1);
#pragma unroll
      for (int i = 0; i < width / 2; ++i) {
        const float factor = factors[slab][swapped ? i / 4 * 2 + i % 2 : i / 2 % 2];
        sums.slab[slab][i] = fmaf(partial[i], factor, sums.slab[slab][i]);
      }
      fence_operand(part<width>(sums, slab));
    }
  }

  Shared& shared_;
  int warp_;
  int first_token_;
  Descriptors<a_k_major, sizeof(Shared::tokens) / stages> tokens_;
  Descriptors<b_k_major, sizeof(Shared::weights) / stages> weights_;
  Position<stages> ring_;
  bool is_next_full_ = false;
};
