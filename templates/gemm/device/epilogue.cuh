// C = activation(alpha * sum + beta * C + bias), for every family.
#pragma once

#include "gemm/device/problem.cuh"
#include "ptx/arithmetic.cuh"
#include "ptx/convert.cuh"
#include "ptx/prefetch.cuh"

enum class Bias { none, column, row };
enum class Activation { none, relu, gelu, silu };

constexpr bool c_transposed = C_TRANSPOSED;  // The operands were swapped, so this kernel's rows are C's columns.
constexpr int c_vector = C_VECTOR;           // Elements in one access to C. N is a multiple of it.
constexpr bool c_is_read = READS_C;
constexpr Bias bias_kind = Bias::BIAS;
constexpr Activation activation = Activation::ACTIVATION;

/// x / (1 + 2^exponent)
DEVICE float times_sigmoid(float x, float exponent) { return x * quick_reciprocal(1.0F + quick_exp2(exponent)); }

DEVICE float activate(float x) {
  constexpr float log2_e = 1.4426950409F;
  if constexpr (activation == Activation::relu) {
    return max_keeping_nan(x, 0.0F);
  } else if constexpr (activation == Activation::gelu) {
    // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative x.
    return times_sigmoid(x, x * fmaf(x * x, -0.0713548163F * log2_e, -1.5957691216F * log2_e));
  } else if constexpr (activation == Activation::silu) {
    return times_sigmoid(x, x * -log2_e);
  } else {
    return x;
  }
}

/// The factor on every sum. The product of alpha and the operands' scales may lie far outside FP32's range while
/// the result does not, so a power of two is taken out of it and applied first.
struct Scale {
  float factor;
  float power = 1.0F;

  /// A sum of e4m3 products is 0 or lies between 2^-18 and 2^58, so either power scales it exactly.
  static DEVICE Scale of(double product) {
    constexpr double largest = 0x1.fffffep127;
    const double size = fabs(product);
    if (size < 0x1p-100) return {static_cast<float>(product * 0x1p100), 0x1p-100F};
    if (size <= largest || isinf(product) || isnan(product)) return {static_cast<float>(product)};
    // The factor stays finite, so that a sum of 0 gives 0 and not NaN.
    return {static_cast<float>(copysign(fmin(size * 0x1p-64, largest), product)), 0x1p64F};
  }

  DEVICE float times(float sum) const { return factor * (sum * power); }
  DEVICE float times_plus(float sum, float term) const { return fmaf(factor, sum * power, term); }
};

/// The epilogue's descriptor, which every kernel takes as an argument.
struct Epilogue {
  Out* c;
  i64 leading;
  i64 batch_stride;
  alignas(8) float alpha;
  alignas(8) float beta;
  const Out* bias;
  const float* scale_a;
  const float* scale_b;

  template <class Index>
  DEVICE Out* at(Place<Index> place) const {
    return c + place.batch * batch_stride +
           (c_transposed ? place.column * leading + place.row : place.row * leading + place.column);
  }

  template <class Index>
  DEVICE Out bias_at(Index row, Index column) const {
    return bias[bias_kind == Bias::row ? row : column];
  }

  DEVICE Scale scale() const {
    if constexpr (a_scaling == Scaling::none && b_scaling == Scaling::none) {
      return {alpha};
    } else {
      return Scale::of(double{alpha} * (a_scaling == Scaling::tensor && scale_a != nullptr ? *scale_a : 1.0F) *
                       (b_scaling == Scaling::tensor && scale_b != nullptr ? *scale_b : 1.0F));
    }
  }

  /// The block calls this before a tile's main loop, so that the epilogue does not wait for memory.
  template <int height, int width>
  DEVICE void prefetch_bias(Place<int> tile, const Shape& shape) const {
    const bool by_row = bias_kind == Bias::row;
    const int offset = static_cast<int>(threadIdx.x * (32 / sizeof(Out)));
    const int index = (by_row ? tile.row : tile.column) + offset;
    if (bias_kind != Bias::none && offset < (by_row ? height : width) && index < (by_row ? shape.m : shape.n)) {
      prefetch_to_l1(bias + index);
    }
  }
};

/// The epilogue's functor. Making one reads the operands' scales from global memory, so make one for a whole tile.
class EpilogueOp {
 public:
  DEVICE explicit EpilogueOp(const Epilogue& epilogue) : epilogue_(epilogue), scale_(epilogue.scale()) {}

  /// The results for `count` adjacent sums in a row. C is read only if they are `inside` it.
  template <int count, class Index>
  DEVICE Vector<float, count> apply(Place<Index> place, const float* sums, const float* biases, bool inside) const {
    Vector<Out, count> old = {};
    if (c_is_read && inside) old = *reinterpret_cast<const Vector<Out, count>*>(epilogue_.at(place));
    Vector<float, count> results;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      float value = bias_kind == Bias::none ? scale_.times(sums[i]) : scale_.times_plus(sums[i], biases[i]);
      if (c_is_read) value = fmaf(epilogue_.beta, widen(old.at[i]), value);
      results.at[i] = activate(value);
    }
    return results;
  }

  /// As `apply`, for elements of which any may lie outside C.
  template <int count>
  DEVICE Vector<float, count> apply_clipped(Place<int> place, const float* sums, const float* biases,
                                            const Shape& shape) const {
    constexpr int vector = smaller(count, c_vector);
    Vector<float, count> results;
#pragma unroll
    for (int i = 0; i < count; i += vector, place.column += vector) {
      const Vector<float, vector> some = apply<vector>(place, sums + i, biases + i, shape.contains(place));
#pragma unroll
      for (int j = 0; j < vector; ++j) results.at[i + j] = some.at[j];
    }
    return results;
  }

  /// Applies the epilogue and writes the results, which must lie inside C and be aligned as one vector.
  template <int count, class Index>
  DEVICE void store(Place<Index> place, const float* sums) const {
    float biases[count] = {};
#pragma unroll
    for (int i = 0; bias_kind != Bias::none && i < count; ++i) {
      biases[i] = widen(epilogue_.bias_at(place.row, place.column + i));
    }
    const Vector<float, count> results = apply<count>(place, sums, biases, true);
    if constexpr (sizeof(Out) == 2 && count > 1) {
      Vector<u32, count / 2> pairs;
#pragma unroll
      for (int i = 0; i < count / 2; ++i) pairs.at[i] = narrow_pair<Out>(results.at[2 * i], results.at[2 * i + 1]);
      *reinterpret_cast<Vector<u32, count / 2>*>(epilogue_.at(place)) = pairs;
    } else {
      Vector<Out, count> values;
#pragma unroll
      for (int i = 0; i < count; ++i) values.at[i] = narrow<Out>(results.at[i]);
      *reinterpret_cast<Vector<Out, count>*>(epilogue_.at(place)) = values;
    }
  }

  /// As `store`, but skips the elements outside C.
  template <int count>
  DEVICE void store_clipped(Place<int> place, const float* sums, const Shape& shape) const {
    constexpr int vector = smaller(count, c_vector);
#pragma unroll
    for (int i = 0; i < count; i += vector, place.column += vector) {
      if (shape.contains(place)) store<vector>(place, sums + i);
    }
  }

 private:
  const Epilogue& epilogue_;
  Scale scale_;
};
