// Where a problem that is too large for the tiled kernels is cut into pieces.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// M, N and K are cut at multiples of this, so a piece's lines have the alignment that the problem's lines have.
inline constexpr int64_t cut_multiple = 128;

/// The largest piece that no size limit of the tiled kernels and their passes gets in the way of. For most problems
/// that is the problem's own shape.
Shape largest_piece(const Gemm& gemm, const DeviceFacts& device);

/// A range of one of M, N, K and the batch.
struct Span {
  int64_t start = 0;
  int64_t length = 0;
};

/// The fewest spans that cover a size, start at multiples, and are no longer than `longest`. Their lengths are nearly
/// equal, so that a config that suits one piece suits them all. If `longest` is below the size, it must be a multiple.
std::vector<Span> spans(int64_t size, int64_t longest, int64_t multiple);

/// The number of pieces no larger than `largest` that cover the problem, as a double so that it cannot overflow.
double piece_count(const Shape& whole, const Shape& largest);

/// The `spans` along each axis, which in M, N and K start at multiples of `cut_multiple`.
struct Cut {
  Cut(const Shape& whole, const Shape& largest);

  std::vector<Span> m;
  std::vector<Span> n;
  std::vector<Span> k;
  std::vector<Span> batch;
};

}  // namespace autotune::gemm
