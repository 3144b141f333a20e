// What the references for plain products share: their arguments, the epilogue in FP64, and the error that a correct
// kernel may have on random data. They share no code with the candidates, so that a bug in theirs cannot also be here.
#pragma once

#include "gemm/problem/reference_activation.cuh"

using i64 = long long;

/// A narrow floating-point type. Magnitudes from `first_special` up are infinite or NaN.
template <class Bits, int fraction_bits, unsigned bias, unsigned first_special>
struct Narrow {
  Bits bits;

  __device__ explicit operator float() const {
    constexpr unsigned sign = 1U << (8 * sizeof(Bits) - 1);
    const unsigned fields = (bits % sign) << (23 - fraction_bits);
    // Read as an f32, the fields are off only by the exponent's bias, subnormals included.
    const float size = bits % sign < first_special ? __uint_as_float(fields) * __uint_as_float((254 - bias) << 23)
                                                   : __uint_as_float(fields | 0x7f800000U);
    return bits < sign ? size : -size;
  }
};
using f32 = float;
using f16 = Narrow<unsigned short, 10, 15, 0x7c00>;
using bf16 = Narrow<unsigned short, 7, 127, 0x7f80>;
using e4m3 = Narrow<unsigned char, 3, 7, 0x7f>;

enum class Option { none, tensor, column, row };

struct Shape {
  i64 m, n, k, batch;
};

template <class T>
struct Matrix {
  const T* data;
  i64 leading, batch_stride;

  __device__ i64 index(i64 batch, i64 line, i64 along) const { return batch * batch_stride + line * leading + along; }
};

struct Epilogue {
  Matrix<OUT_TYPE> c;
  alignas(8) float alpha;
  alignas(8) float beta;
  const OUT_TYPE* bias;
  const float *scale_a, *scale_b;
};

struct Tolerance {
  double of_magnitude;  // Times the sum of the terms' magnitudes: accumulation.
  double of_result;     // Times the result: rounding to C's type.
  double absolute;      // Underflow in C's type.
};

/// The sum of one element's terms, and that of their magnitudes.
struct Dot {
  double sum;
  double magnitudes;
};

struct Results {
  double* expected;
  float* allowed;
};

/// Applies the epilogue to one element, and writes its expected value and allowed error.
__device__ inline void finish(Dot dot, i64 batch, i64 row, i64 column, const Epilogue& epilogue,
                              const Tolerance& tolerance, Results results) {
  constexpr Option bias_kind = Option::BIAS, a_scaling = Option::A_SCALING, b_scaling = Option::B_SCALING;
  double scale = epilogue.alpha;
  if (a_scaling == Option::tensor) scale *= *epilogue.scale_a;
  if (b_scaling == Option::tensor) scale *= *epilogue.scale_b;
  const i64 at = epilogue.c.index(batch, row, column);
  const double old = READS_C ? double{epilogue.beta} * float(epilogue.c.data[at]) : 0;
  const double bias = bias_kind == Option::none ? 0 : float(epilogue.bias[bias_kind == Option::row ? row : column]);
  const double result = activate(scale * dot.sum + old + bias);
  const double magnitude = fabs(scale) * dot.magnitudes + fabs(old) + fabs(bias);
  results.expected[at] = result;
  results.allowed[at] =
      float(tolerance.of_magnitude * magnitude + tolerance.of_result * fabs(result) + tolerance.absolute);
}
