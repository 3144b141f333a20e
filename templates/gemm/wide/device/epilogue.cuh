// C = activation(alpha * sum + beta * C + bias), in any element type and with either kind of batch. The names in the
// namespace `wide` hide those of gemm/device/epilogue.cuh, whose results they match for the narrow types.
#pragma once

#include "gemm/device/epilogue.cuh"
#include "gemm/wide/device/problem.cuh"

namespace wide {

template <class T>
DEVICE T activate(T x, Activation kind) {
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative x.
  constexpr auto twice_root_of_2_over_pi = static_cast<T>(1.5957691216057307117597842397375);
  constexpr auto cubic_weight = static_cast<T>(0.044715);
  if (kind == Activation::none) return x;
  if (kind == Activation::relu) return x < 0 ? T{0} : x;  // NaN stays.
  const T gelu_exponent = -twice_root_of_2_over_pi * x * multiply_add(cubic_weight * x, x, T{1});
  return x / (1 + exp(kind == Activation::silu ? -x : gelu_exponent));
}

/// Applies the compiled activation function. Steps that choose it at run time overload this.
template <class T, class Steps>
DEVICE T activated(T x, const Steps& /*steps*/) {
  if constexpr (is_complex<T>) {
    return x;
  } else if constexpr (is_same<T, f64>) {
    return activate(x, activation);
  } else {
    return ::activate(x);
  }
}

/// Alpha or beta of a wide type. An imaginary part of 0 is skipped, because 0 times an infinite part would be NaN.
template <class T>
struct Factor {
  RealOf<T> real;
  RealOf<T> imaginary;

  DEVICE T times(T value) const {
    if constexpr (is_complex<T>) {
      return plus_imaginary_term(value, {real * value.x, real * value.y});
    } else {
      return real * value;
    }
  }

  DEVICE T times_plus(T value, T term) const {
    if constexpr (is_complex<T>) {
      return plus_imaginary_term(value, {multiply_add(real, value.x, term.x), multiply_add(real, value.y, term.y)});
    } else {
      return multiply_add(real, value, term);
    }
  }

 private:
  DEVICE T plus_imaginary_term(T value, T sum) const {
    if (imaginary == 0) return sum;
    return {multiply_add(-imaginary, value.y, sum.x), multiply_add(imaginary, value.x, sum.y)};
  }
};

/// The epilogue's descriptor, in the order of `wide::epilogue_words`.
struct Epilogue {
  /// A call gives its scalars as doubles for the wide types, and as floats for the others.
  using Scalar = Choice<is_wide<InA>, double, float>;

  Matrices<Out> c;
  alignas(8) Scalar alpha;
  alignas(8) Scalar beta;
  const Out* bias;
  const float* scale_a;
  const float* scale_b;
  double alpha_imaginary;
  double beta_imaginary;

  /// The elements from the start of a matrix of C.
  template <class Index>
  DEVICE i64 offset(Index row, Index column) const {
    return c_transposed ? column * c.leading + row : row * c.leading + column;
  }

  template <class Index>
  DEVICE Out* at(Place<Index> place) const {
    return c.matrix(place.batch) + offset(place.row, place.column);
  }

  template <class Index>
  DEVICE Out bias_at(Index row, Index column, Bias kind = bias_kind) const {
    return bias[kind == Bias::row ? row : column];
  }
};

struct CompiledSteps {
  static constexpr Bias bias = bias_kind;
  static constexpr bool reads_c = c_is_read;
};

/// The epilogue's functor. Making one reads e4m3's scales from global memory, so make one for a whole tile.
template <class Steps = CompiledSteps>
class EpilogueOp {
 public:
  DEVICE explicit EpilogueOp(const Epilogue& epilogue, Steps steps = {})
      : epilogue_(epilogue),
        alpha_(alpha_of<Sum>(epilogue)),
        beta_{static_cast<Real>(epilogue.beta), static_cast<Real>(epilogue.beta_imaginary)},
        steps_(steps) {}

  /// One element of C. `old` is its earlier value, and is ignored unless the epilogue reads C.
  template <class Index>
  DEVICE Out result(Index row, Index column, Sum sum, Out old) const {
    Sum value = steps_.bias == Bias::none ? alpha_.times(sum)
                                          : alpha_.times_plus(sum, widen(epilogue_.bias_at(row, column, steps_.bias)));
    if (steps_.reads_c) value = beta_.times_plus(widen(old), value);
    return to_element<Out>(activated(value, steps_));
  }

  /// Applies the epilogue to `count` adjacent sums in a row, and writes the results to that matrix of C. They must lie
  /// inside it and be aligned as one vector.
  template <int count, class Index>
  DEVICE void store(Out* matrix, Index row, Index column, const Sum* sums) const {
    auto* target = reinterpret_cast<Vector<Out, count>*>(matrix + epilogue_.offset(row, column));
    Vector<Out, count> values = {};
    if (steps_.reads_c) values = *target;
#pragma unroll
    for (int i = 0; i < count; ++i) values.at[i] = result<Index>(row, column + i, sums[i], values.at[i]);
    *target = values;
  }

  template <int count, class Index>
  DEVICE void store(Place<Index> place, const Sum* sums) const {
    store<count>(epilogue_.c.matrix(place.batch), place.row, place.column, sums);
  }

  /// As `store`, but skips the elements outside C. The column must be a multiple of the smaller of `count` and
  /// `c_vector`.
  template <int count>
  DEVICE void store_clipped(Place<int> place, const Sum* sums, const Shape& shape) const {
    constexpr int vector = smaller(count, c_vector);
#pragma unroll
    for (int i = 0; i < count; i += vector, place.column += vector) {
      if (shape.contains(place)) store<vector>(place, sums + i);
    }
  }

 private:
  template <class T>
  using AlphaOf = Choice<is_wide<T>, Factor<T>, Scale>;

  template <class T>
  static DEVICE AlphaOf<T> alpha_of(const Epilogue& epilogue) {
    if constexpr (is_wide<T>) {
      return {static_cast<Real>(epilogue.alpha), static_cast<Real>(epilogue.alpha_imaginary)};
    } else {
      const auto alpha = static_cast<float>(epilogue.alpha);
      return ::Epilogue{nullptr, 0, 0, alpha, 0.0F, nullptr, epilogue.scale_a, epilogue.scale_b}.scale();
    }
  }

  const Epilogue& epilogue_;
  AlphaOf<Sum> alpha_;
  Factor<Sum> beta_;
  Steps steps_;
};

}  // namespace wide
