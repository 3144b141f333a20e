// What the wide `mma` and `simt` share: the host's side of the device code in this folder.
#pragma once

#include "gemm/wide/family.hpp"

namespace autotune::gemm::wide {

/// The parameters that both families have.
struct BlockTiling {
  explicit BlockTiling(const Config& config);

  int64_t warp_count() const { return warps.m * warps.n * warps_k; }
  int64_t threads() const { return 32 * warp_count(); }
  Tile warp() const { return {tile.m / warps.m, tile.n / warps.n}; }
  int64_t slice_k() const { return tile_k / warps_k; }

  Tile tile;
  int64_t tile_k;
  Tile warps;
  int64_t warps_k;
  int64_t stages;
  int64_t cluster_k;
  int64_t splits;  // Or `stream_k`.
  bool uses_tma;   // Only `mma` has the parameter `loads`.
};

/// What a family's main loop makes of a config.
struct MainLoop {
  bool transposes = false;  // Both tiles are MN-major in shared memory.
  int64_t a_pitch = 0;      // Elements from one line of a tile to the next.
  int64_t b_pitch = 0;
  int64_t sums_pitch = 0;
  int64_t run = 1;  // The adjacent columns of a thread's sums that one store takes.
  int64_t registers = 0;
  int64_t spare_registers = 0;  // With fewer than this many more, the loop spills.

  // For the estimate. Clocks are an SM's, for one block and one value of k.
  double arithmetic_clocks = 0;
  double read_clocks = 0;    // Of shared memory.
  double copy_clocks = 0;    // What each of a warp's copies takes from the arithmetic.
  double lone_slowdown = 0;  // The share that is added if a scheduler has only one warp.
};

class TiledFamily : public Family {
 public:
  using Family::Family;

  Objection why_invalid(const Config& config) const final;
  Plan plan(const Config& config) const final;
  Cost cost(const Config& config) const final;
  std::vector<Config> fitted(const Config& config) const final;
  std::vector<Config> defaults() const final;
  std::vector<Reuse> reuse(const Config& config) const override;

  /// The best default that needs no scratch, in at most one wave of blocks that do nothing unless the flag is set.
  Launch standby(Word flag) const;

 protected:
  /// `own` and those of `BlockTiling`, whose tiles have these sizes.
  static std::vector<Parameter> with_tiling(const std::vector<Value>& sizes, const Parameter& own);

  /// A row has values for the first parameters, in their order. The other parameters get their first values.
  std::vector<Config> configs_of(std::initializer_list<std::initializer_list<int64_t>> rows) const;

  /// Whether the warps can share the tile. The other functions require that.
  virtual Objection why_not_shared(const BlockTiling& tiling, const Config& config) const = 0;
  virtual MainLoop main_loop(const BlockTiling& tiling, const Config& config) const = 0;
  virtual Settings own_macros(const Config& /*config*/) const { return {}; }

  /// The binaries of the defaults, as configs that do not divide K among blocks.
  virtual std::vector<Config> default_tilings() const = 0;

  Settings usual_options() const override { return {{"cluster_k", 1}, {"split_k", 1}}; }

  int64_t element_bytes() const { return size_of(gemm().input_type()); }
  int64_t sum_bytes() const { return std::max<int64_t>(element_bytes(), 4); }

 private:
  struct Block;

  Block block_of(const Config& config) const;
  int64_t piece(const MainLoop& loop, const Operand& operand, Storage storage) const;
  /// The config with each valid value of `loads`, if the family has that parameter. The fastest comes first.
  std::vector<Config> ways_to_load(const Config& config) const;
  bool stores_directly(const Block& block) const;
  double clocks_per_k(const Block& block, int64_t resident) const;
  double clocks_per_tile(const Block& block, int64_t resident) const;
  Launch launch(const Config& config, const Block& block, const Words& schedule, Word flag) const;
};

/// For f64, c64 and c128: one launch without scratch, which computes the product only if the u32 at `flag` is not 0.
Launch standby_launch(const Gemm& gemm, const DeviceFacts& device, Word flag);

std::unique_ptr<const TiledFamily> make_tiled_mma(const Gemm& gemm, const DeviceFacts& device);
std::unique_ptr<const TiledFamily> make_tiled_simt(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm::wide
