// A scaled, quantized, gated or grouped product as its kernels see it. A's rows are called tokens, and B is the
// weights.
#pragma once

#include "gemm/device/epilogue.cuh"

enum class Grouping { none, m, k };
constexpr Grouping grouping = Grouping::GROUPING;

/// The elements of an e4m3 operand that share a scale.
enum class Sharing { none, tensor, row, row_block, block };
constexpr Sharing token_sharing = Sharing::A_SHARING;
constexpr Sharing weight_sharing = Sharing::B_SHARING;
constexpr int scale_block = 128;
__host__ DEVICE constexpr bool varies_along_k(Sharing sharing) { return sharing >= Sharing::row_block; }
constexpr bool has_block_scales = varies_along_k(token_sharing) || varies_along_k(weight_sharing);

/// With a gate, each column of C comes from two of B: one in each half.
constexpr bool is_gated = GATED;
constexpr int halves = is_gated ? 2 : 1;

/// In the order of `product_words` in gemm/linear/family.cpp.
struct Product {
  Shape shape;  // Its batch is the number of groups.
  InputA a;
  InputB b;
  Epilogue epilogue;
  i64 a_scale_line, a_scale_k;
  i64 b_scale_line, b_scale_k, b_scale_group;
  const int* ends;

  DEVICE int c_columns() const { return static_cast<int>(shape.n) / halves; }

  DEVICE const float* token_scale(int token, int k_block) const {
    return epilogue.scale_a + (token_sharing == Sharing::block ? token / scale_block : token) * a_scale_line +
           k_block * a_scale_k;
  }

  DEVICE const float* weight_scale(int group, int column, int k_block) const {
    return epilogue.scale_b + group * b_scale_group +
           (weight_sharing == Sharing::block ? column / scale_block : column) * b_scale_line + k_block * b_scale_k;
  }
};
