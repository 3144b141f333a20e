#pragma once

#include "gemm/passes/passes.hpp"

namespace autotune::gemm {

inline Tile tile_of(const Config& config) { return {integer(config, "tile_m"), integer(config, "tile_n")}; }

constexpr double real(int64_t value) { return static_cast<double>(value); }

/// What the busiest SM spends, as `Cost` divides it.
struct Clocks {
  double loop = 0;
  double finish = 0;
  int64_t sms_per_tile = 1;
};

/// The base of every family of GEMM kernels.
class Family : public Template {
 public:
  Family(const Gemm& problem, DeviceFacts facts) : gemm_(problem), device_(std::move(facts)) {}

  std::optional<Seconds> estimate(const Config& config) const final { return cost(config).total(); }
  Cost cost(const Config& config) const override = 0;

  /// A portfolio says only whether K is split, by a count of 2, and has the `usual_options`.
  Config portfolio_form(Config config) const final;

 protected:
  /// Values that are about the best on nearly every shape, or that `fitted` replaces. A value that wins narrowly on one
  /// shape may lose badly on another, and the estimates cannot tell where.
  virtual Settings usual_options() const { return {}; }

  static bool splits_evenly(const Config& config);

  /// Each step of K reads one column of A and one row of B, of so many bytes an element. What lies past C's edge is
  /// neither read nor counted.
  Reuse reuse_of(const Config& config, std::string_view level, Tile tile, int64_t element_bytes) const;

  const Gemm& gemm() const { return gemm_; }
  const DeviceFacts& device() const { return device_; }
  Passes passes_of(const Config& config) const { return {gemm_, device_, {}, config}; }

  /// The cost of one launch.
  Cost cost_of(Clocks clocks) const;
  Cost cost_of(Clocks clocks, const Passes& passes, const Cover& cover) const;

  /// The config if it is valid. If it splits K, then the valid ones of the counts that fill the GPU, or half or a
  /// quarter of it. `shape` is as the kernel sees it.
  std::vector<Config> with_split_counts(Config config, const Shape& shape, const Cover& cover) const;

 private:
  Gemm gemm_;
  DeviceFacts device_;
};

/// TMA and wgmma on sm_90, for f16, bf16, e4m3, TF32 and split f32.
std::unique_ptr<const Template> make_hopper(const Gemm& gemm, const DeviceFacts& device);

/// The tensor cores of sm_80 and later, by mma.sync, for f16, bf16, TF32 and split f32.
std::unique_ptr<const Template> make_mma(const Gemm& gemm, const DeviceFacts& device);

/// Tiled FP32 fused multiply-adds, for every type.
std::unique_ptr<const Template> make_simt(const Gemm& gemm, const DeviceFacts& device);

/// That family's best default, as a launch that computes only if the guard finds the inputs unsafe to split.
Launch fma_fallback(const Gemm& gemm, const DeviceFacts& device, const Words& guard);

/// FP32 multiply-adds on sm_80 and later, by blocks whose threads share K: for a small or thin C.
std::unique_ptr<const Template> make_sliced(const Gemm& gemm, const DeviceFacts& device);

/// FP32 fused multiply-adds straight from global memory, for products with only a few rows or columns.
std::unique_ptr<const Template> make_gemv(const Gemm& gemm, const DeviceFacts& device);

/// One thread for each element. This family serves every problem on every GPU, without scratch.
std::unique_ptr<const Template> make_direct(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm
