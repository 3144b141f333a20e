// What the proof's kernels know of one call. Both the host and NVRTC compile this file.
#pragma once

namespace autotune::proof {

using Address = unsigned long long;

enum class Format : int { F32, F16, Bf16, E4m3, F64, Byte, Word, Pointer };

/// What a buffer's elements hold.
enum class Content : int {
  Values,     // Numbers of the call's distribution. Gaps and guard bands are NaN, so reading one spoils a result.
  Results,    // C. Gaps and guard bands are numbers, so that adding to one changes it.
  Scales,     // Positive numbers near 1.
  Exponents,  // e8m0.
  Bits,       // Packed codes of weights or zero points.
  Ends,
  Pointers,
  Scratch  // The call may write anything here, so only the guard bands are filled and checked.
};

enum class Distribution : int { Signed, Positive, Spread, Sparse, Integers };
constexpr int distribution_count = 5;

enum Slot : int { A, B, C, Bias, ScaleA, ScaleB, Zeros, Ends, ArrayA, ArrayB, ArrayC, Reordered, Workspace, SlotCount };

constexpr int most_groups = 48;

/// `outer` times `inner` lines of `length` elements. A complex number is two elements.
struct Buffer {
  Address address;  // Of the first element; 0 if the call has no such buffer.
  Format format;
  Content content;
  int guard_before, guard_after;
  int outer, outer_stride;
  int inner, inner_stride;
  int length;

  constexpr int span() const { return (outer - 1) * outer_stride + (inner - 1) * inner_stride + length; }
};

/// The steps from one element to the next, in a stack of matrices.
struct Strides {
  int matrix;
  int across;  // Along M for A, along N for B, and from row to row for C.
  int along;   // Along K, or from column to column for C.
};

/// One scale serves a block of `across` by `along` elements.
struct Scaling {
  int across, along;
  Strides strides;
};

// These three are numbered as in autotune.h, or one higher if they start with None.
enum class Checkpoint : int { None, CompressedTensors, Gptq, GptqV2, Awq, Mxfp4, Fp8 };
enum class Grouping : int { None, M, K };
enum class Activation : int { None, Relu, Gelu, Silu, Swiglu, Geglu };

struct Job {
  unsigned long long seed;  // Every byte of every buffer is a function of this.
  int number;
  Distribution distribution;
  int subnormal_slot;  // With integers: the f16 or e4m3 input that holds multiples of its smallest number, or -1.
  Buffer buffers[SlotCount];

  int m, n, k;
  int matrices_a, matrices_b, matrices_c;
  int parts;  // 2 for complex types.
  Strides a, b, c;
  bool conjugates_a, conjugates_b;
  Scaling scaling_a, scaling_b;
  Checkpoint checkpoint;
  Grouping grouping;
  int groups;
  int ends[most_groups];
  Activation activation;
  double alpha[2], beta[2];

  /// The error that is allowed, as a share of the sum of the terms' magnitudes.
  double bound;

  /// A and B as doubles, scaled and conjugated, and indexed by matrix, K, M or N, and part.
  double* dense_a;
  double* dense_b;

  constexpr bool is_gated() const { return activation >= Activation::Swiglu; }
  constexpr bool reads_c() const { return beta[0] != 0 || beta[1] != 0; }
  constexpr int c_columns() const { return is_gated() ? n / 2 : n; }
};

/// What the checks of a series of calls have found. It starts as zeros.
struct Findings {
  unsigned long long calls;
  unsigned long long faults;  // Wrong results and changed elements.

  /// The largest error beyond the rounding to C's type, as a share of the allowed one. They are a float's bits.
  unsigned worst[distribution_count];

  // One of the first faults.
  int number;
  int slot;
  int index;
  int matrix, row, column;  // -1 unless it is a result.
  double found, expected, allowed;
};

/// A block of the kernels has `tile_side` squared threads, and checks that many results at a time.
constexpr int tile_side = 16;

}  // namespace autotune::proof
