// How a block's group of products lies in shared memory, and how its threads share them. layout.cpp works it out.
#pragma once

#include "ptx/types.cuh"

extern __shared__ __align__(16) u8 shared[];

/// Divides by multiplying. The dividend times the divisor must be below 2^31.
struct Divisor {
  alignas(8) int value;
  alignas(8) u32 reciprocal;  // 2^31 / value, rounded up.

  DEVICE int quotient(int dividend) const {
    return static_cast<int>(__umulhi(static_cast<u32>(dividend) * 2, reciprocal));
  }
};

/// One operand's matrices in shared memory, in the order that they have in global memory. Distances are in bytes.
struct Region {
  alignas(8) int start;  // A multiple of 16, as both paddings are.
  Divisor line_bytes;
  Divisor matrix_bytes;
  alignas(8) int line_padding;
  alignas(8) int matrix_padding;
  alignas(8) int matrix_pitch;  // 0 if all products share one matrix.
  alignas(8) int outer_step;    // To the next row of op(A) or C, or to the next column of op(B).
  alignas(8) int inner_step;    // To the next k, or to the next column of C.
  alignas(8) int pointers;      // Where the group's part of an array of pointers is kept, or 0 if there is none.
  alignas(8) int is_aligned;

  /// The padding before a byte of the group, whose offset does not count padding.
  DEVICE int padding_before(int offset) const {
    return line_bytes.quotient(offset) * line_padding + matrix_bytes.quotient(offset) * matrix_padding;
  }
};

struct Layout {
  alignas(8) int m;
  alignas(8) int n;
  alignas(8) int k;
  alignas(8) int threads;
  alignas(8) int group;  // The products of one block.
  alignas(8) int tiles_m;
  Divisor tiles_n;
  Divisor tiles;  // Of one product.
  Region a;
  Region b;
  Region c;
};
