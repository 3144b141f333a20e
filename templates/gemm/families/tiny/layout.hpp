// The host's side of layout.cuh: how a group of tiny products lies in shared memory.
#pragma once

#include "gemm/passes/arguments.hpp"

namespace autotune::gemm::tiny {

/// The part of one product that a thread computes with FMAs, or a warp on the tensor cores.
struct Tiling {
  bool uses_tensor_cores = false;
  Tile thread;

  int64_t threads() const { return uses_tensor_cores ? 32 : 1; }
  Tile tile() const { return uses_tensor_cores ? Tile{8 * thread.m, 4 * thread.n} : thread; }
};

/// One operand's matrices in shared memory. Distances are in bytes.
struct Region {
  Storage storage;
  bool has_outer_lines = true;  // A line is a row of op(A) or C, or a column of op(B).
  bool is_shared = false;
  int64_t line_padding = 0;
  int64_t matrix_padding = 0;
  int64_t wavefronts = 1;  // The cycles of shared memory that one access by a warp takes.

  int64_t matrix_bytes() const { return storage.lines * storage.line_bytes(); }
  int64_t line_pitch() const { return storage.line_bytes() + line_padding; }
  int64_t matrix_pitch() const { return is_shared ? 0 : storage.lines * line_pitch() + matrix_padding; }
  int64_t outer_step() const { return has_outer_lines ? line_pitch() : size_of(storage.type); }
  int64_t inner_step() const { return has_outer_lines ? size_of(storage.type) : line_pitch(); }
  bool is_padded() const { return line_padding + matrix_padding > 0; }

  /// With room for a run that starts anywhere in its first 16 bytes.
  int64_t bytes(int64_t group) const;
};

/// Pads lines and matrices by multiples of 16 bytes, where that avoids bank conflicts and keeps copies as wide.
class Layout {
 public:
  Layout(const Gemm& gemm, Tiling tiling);

  const Tiling& tiling() const { return tiling_; }
  const Region& a() const { return regions_[0]; }
  const Region& b() const { return regions_[1]; }
  const Region& c() const { return regions_[2]; }
  const std::array<Region, 3>& regions() const { return regions_; }

  /// The tiles of one product.
  int64_t tile_count() const { return tiles_.m * tiles_.n; }

  int64_t shared_bytes(int64_t group) const;

  /// The most products that fit in so many bytes, but at least one.
  int64_t group_within(int64_t bytes) const;

  /// The fields of `Layout` in layout.cuh.
  std::vector<int64_t> fields(int64_t threads, int64_t group) const;

 private:
  Shape shape_;
  Tiling tiling_;
  Tile tiles_;             // How many cover a product, along M and N.
  int64_t pointer_bytes_;  // Of one product.
  std::array<Region, 3> regions_;
};

}  // namespace autotune::gemm::tiny
