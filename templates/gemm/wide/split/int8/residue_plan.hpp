// The launches of a product by residues, in pieces whose scratch is bounded.
#pragma once

#include "gemm/passes/k_partition.hpp"
#include "gemm/pieces/cut.hpp"
#include "gemm/wide/split/int8/moduli.hpp"

namespace autotune::gemm::wide {

/// A config of the int8 template, applied to a problem. The problem and the device must outlive it.
class ResiduePlan {
 public:
  ResiduePlan(const Gemm& gemm, const DeviceFacts& device, const Config& config);

  Tile tile() const { return tile_; }
  Tile cluster_tile() const { return {tile_.m * cluster_.m, tile_.n * cluster_.n}; }

  Objection why_invalid() const;
  Plan plan() const;
  Cost cost() const;

 private:
  struct Piece {
    int64_t batch = 0;
    Span m;
    Span n;
    Span k;
  };

  /// One of the inputs, and its parts of scratch.
  struct Side {
    Words lines;  // A `Lines`.
    Word planes;
    int64_t padded_lines = 0;
    int64_t box_lines = 0;
    uint64_t conjugate_bit = 0;
  };

  std::vector<Piece> pieces() const;
  /// The pieces that follow one another down a column of C share B's residues, unless K is cut.
  bool reduces_b(const Piece& piece) const { return piece.m.start == 0 || piece_.k < gemm_.shape.k; }
  bool is_last_of_k(const Piece& piece) const { return piece.k.start + piece.k.length == gemm_.shape.k; }
  Shape planes_of(const Piece& piece) const;
  Cover cover() const;
  int64_t stages() const;

  Kernel kernel(const Gemm& form, std::string_view name, Settings macros = {}) const;
  Gemm input_form() const;
  Side reserve_side(Plan& plan, bool is_a) const;
  Launch scale(const Side& a, const Side& b) const;
  Launch residues(const Side& side, const Piece& piece, Span lines) const;
  Launch multiply(const Side& a, const Side& b, Word products, const Piece& piece) const;
  Launch rebuild(const Side& a, const Side& b, Word products, const Piece& piece) const;

  const Gemm& gemm_;
  const DeviceFacts& device_;
  const ResidueSystem& system_;
  Tile tile_;
  Tile cluster_;
  Raster raster_;
  Shape piece_;  // The largest, in whole tiles and steps.
};

}  // namespace autotune::gemm::wide
