// Which terms of A and B are multiplied, for operands of one term or of three.
#pragma once

#include "ptx/types.cuh"

struct TermPair {
  int a;
  int b;
};

DEVICE constexpr int product_count(int terms) { return terms == 3 ? 6 : 1; }

/// Of nine products, six matter. They go from the smallest to the largest, because tensor cores truncate as they add.
DEVICE constexpr TermPair term_pair(int terms, int product) {
  constexpr TermPair pairs[] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
  return terms == 3 ? pairs[product] : TermPair{};
}
