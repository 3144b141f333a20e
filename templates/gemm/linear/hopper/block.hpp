#pragma once

#include "gemm/linear/family.hpp"

namespace autotune::gemm::linear {

/// A config of hopper.cu, applied to a problem: what it needs, and its plan. The names are those of stages.cuh.
struct HopperBlock {
  HopperBlock(const Gemm& problem, const DeviceFacts& facts, const Config& config);

  static Objection why_unfit(const Gemm& gemm);
  static int64_t chunk_k(const Gemm& gemm) { return gemm.weights.is_quantized() ? unit_k : 128 / size_of(gemm.a.type); }
  static bool can_store_by_tma(const Gemm& gemm);

  int64_t slabs() const { return tile.m == 256 ? 2 : halves(gemm); }
  int64_t consumers() const { return tile.m / 64 / slabs(); }
  int64_t tokens() const { return swaps ? tile.n : tile.m; }
  int64_t weights() const { return swaps ? tile.m : tile.n; }
  bool promotes() const { return size_of(gemm.a.type) == 1 || (gemm.weights.is_quantized() && !scales_weights); }

  /// Whether a tile's wgmma are only as wide as its tokens need.
  bool narrows() const { return swaps && gemm.grouping == Grouping::M; }
  int64_t box_tokens() const;
  int64_t box_weights() const;
  int64_t token_step() const { return swaps && gemm.grouping == Grouping::None ? tile.n : box_tokens(); }
  Tiling tiling() const { return {gemm, {tokens(), weights() / halves(gemm) * cluster}, token_step()}; }

  int64_t stage_bytes() const;
  int64_t shared_bytes(int64_t box_buffers) const;
  int64_t box_buffers() const;
  /// How often the store of a tile waits for an earlier box to leave its buffer.
  int64_t store_waits() const { return stores_by_tma ? ceil_div(output_boxes() - held_boxes(), box_buffers()) - 1 : 0; }
  int64_t threads() const { return consumers() * 128 + (moves_registers() ? 128 : has_block_scales(gemm) ? 64 : 32); }
  int64_t blocks_per_sm() const;
  int64_t resident_clusters() const;

  Objection why_invalid() const;
  Plan plan() const;

  const Gemm& gemm;
  const DeviceFacts& device;
  Tile tile;
  int64_t tile_k;
  int64_t stages;
  int64_t cluster;
  int64_t cluster_k;
  int64_t band;
  bool swaps;
  bool scales_weights;
  bool stores_by_tma;
  bool is_dynamic;
  bool is_dependent;

 private:
  int64_t registers() const;
  int64_t held_boxes() const;
  int64_t output_boxes() const { return slabs() / halves(gemm) * ceil_div(tile.n, 64); }
  bool moves_registers() const { return consumers() == 2 && (registers() > 160 || held_boxes() > 0); }
  Objection why_not_loaded() const;
  Kernel kernel() const;
  Argument token_map() const;
  Argument weight_map() const;
  Argument output_map() const;
};

}  // namespace autotune::gemm::linear
