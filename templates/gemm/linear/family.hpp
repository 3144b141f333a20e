// What the templates in this folder share: macros, arguments, and the count of a grouped product's tiles.
#pragma once

#include "gemm/families/family.hpp"

namespace autotune::gemm::linear {

/// A kernel with the macros of device/product.cuh and device/weights.cuh added to its own.
Kernel make_kernel(const Gemm& gemm, std::string architecture, std::string_view path, std::string entry,
                   Settings macros, Output output = Output::Plain);

/// The `Product` that every kernel takes.
Words product_words(const Gemm& gemm);

inline int64_t halves(const Gemm& gemm) { return gemm.epilogue.is_gated() ? 2 : 1; }
inline bool has_block_scales(const Gemm& gemm) { return varies_along_k(std::max(gemm.a.scaling, gemm.b.scaling)); }

/// `scale=weights` multiplies each quantized weight by its scale, and `scale=sums` each group's sums.
Parameter scale_parameter();
bool scales_weights(const Config& config);

/// Weights may be scaled only in the type in which the checkpoint's own dequantisation would round them.
bool can_scale_weights(const Gemm& gemm);

/// The tiles of `tile.m` tokens by `tile.n` columns of C, as `JobFinder` hands them out.
struct Tiling {
  Tiling(const Gemm& gemm, Tile tile, int64_t token_step);

  /// The kernels count jobs in 32 bits.
  Objection why_too_many() const;

  int64_t most = 0;  // With any routing.
  // The rest are expected values, with rows routed at random.
  double count = 0;
  double tokens = 0;  // In one tile, rounded up to the step.
  double depth = 0;
};

/// The time that the operands take to cross the memory bus once. An empty group's weights are not read.
Seconds memory_time(const Gemm& gemm, const DeviceFacts& device);

/// B's bytes for each of its elements, with their scales.
double weight_bytes(const Gemm& gemm);

std::unique_ptr<const Template> make_hopper(const Gemm& gemm, const DeviceFacts& device);
std::unique_ptr<const Template> make_mma(const Gemm& gemm, const DeviceFacts& device);
std::unique_ptr<const Template> make_direct(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm::linear
