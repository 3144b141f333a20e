// The product of a wide type in about twice its precision, and for each real number of C the error that a correct
// kernel may have on random data. This file shares no code with the candidates, so that a bug in theirs cannot also be
// in the reference.
#include "gemm/problem/reference_activation.cuh"

using i64 = long long;
using Real = REAL_TYPE;

constexpr int parts = PARTS;  // The real numbers in an element.
constexpr int side = SIDE;    // A patch of C belongs to side x side adjacent threads.
constexpr int span = SPAN;    // A thread computes span x span elements, `side` apart.

enum class Option { none, column, row };
constexpr Option bias_kind = Option::BIAS;

struct Shape {
  i64 m, n, k, batch;
};

/// The imaginary part is 0 in a real type.
struct Number {
  double real, imaginary;

  __device__ double size() const { return parts == 2 ? fabs(real) + fabs(imaginary) : fabs(real); }
};

struct alignas(sizeof(Real) * parts) Element {
  Real part[parts];

  __device__ Number read(bool conjugates = false) const {
    const double imaginary = parts == 2 ? part[parts - 1] : 0;
    return {part[0], conjugates ? -imaginary : imaginary};
  }
};

struct Matrix {
  const Element* data;
  i64 leading, batch_stride;

  __device__ i64 index(i64 batch, i64 line, i64 along) const { return batch * batch_stride + line * leading + along; }
};

struct Form {
  i64 a_is_k_major, b_is_k_major;
  i64 conjugates;  // Bit 0 for A, and bit 1 for B.
  Number alpha, beta;
  i64 reads_c;
  const Element* bias;
};

struct Tolerance {
  double of_magnitude;  // Times the sum of the terms' magnitudes: accumulation.
  double of_result;     // Times the result: rounding to C's type.
  double absolute;      // Underflow.
};

/// A sum of products. For doubles it is a double-double: `low` collects the exact rounding error of every product and
/// addition. The intrinsics keep the compiler from fusing what must be rounded.
struct Total {
  double high = 0;
  double low = 0;

  __device__ void add(double x, double y) {
    if (sizeof(Real) == sizeof(float)) {
      high = fma(x, y, high);
      return;
    }
    const double product = __dmul_rn(x, y);
    const double sum = __dadd_rn(high, product);
    const double added = __dsub_rn(sum, high);
    const double lost = __dadd_rn(__dsub_rn(high, __dsub_rn(sum, added)), __dsub_rn(product, added));
    low = __dadd_rn(low, __dadd_rn(lost, __fma_rn(x, y, -product)));
    high = sum;
  }
};

struct Sum {
  Total real, imaginary;
  double magnitude = 0;

  __device__ void add(Number x, Number y) {
    magnitude = fma(x.size(), y.size(), magnitude);
    real.add(x.real, y.real);
    if (parts == 1) return;
    real.add(-x.imaginary, y.imaginary);
    imaginary.add(x.real, y.imaginary);
    imaginary.add(x.imaginary, y.real);
  }
};

/// Applies the epilogue to one element's sum. `expected` and `allowed` are that element's.
__device__ __attribute__((noinline)) void finish(Sum sum, Form form, const Element* old, const Element* bias,
                                                 Tolerance tolerance, double* expected, float* allowed) {
  Sum whole;
  whole.add(form.alpha, {sum.real.high, sum.imaginary.high});
  whole.add(form.alpha, {sum.real.low, sum.imaginary.low});
  whole.magnitude = form.alpha.size() * sum.magnitude;
  if (form.reads_c != 0) whole.add(form.beta, old->read());
  if (bias_kind != Option::none) whole.add({1, 0}, bias->read());
  for (int i = 0; i < parts; ++i) {
    const Total total = i == 0 ? whole.real : whole.imaginary;
    expected[i] = activate(total.high + total.low);
    allowed[i] =
        float(tolerance.of_magnitude * whole.magnitude + tolerance.of_result * fabs(expected[i]) + tolerance.absolute);
  }
}

// A term takes so many operations that reading the inputs through L1 is fast enough.
extern "C" __global__ void __launch_bounds__(256, 1)
    gemm_wide_reference(Shape shape, Matrix a, Matrix b, Matrix c, Form form, Tolerance tolerance, double* expected,
                        float* allowed) {
  constexpr i64 patch = i64{side} * span;
  const i64 patches_m = (shape.m + patch - 1) / patch;
  const i64 patches_n = (shape.n + patch - 1) / patch;
  const i64 a_step = form.a_is_k_major != 0 ? 1 : a.leading;
  const i64 b_step = form.b_is_k_major != 0 ? 1 : b.leading;
  for (i64 thread = i64{blockIdx.x} * blockDim.x + threadIdx.x;
       thread < shape.batch * patches_m * patches_n * side * side; thread += i64{gridDim.x} * blockDim.x) {
    const i64 index = thread / side / side;
    const i64 batch = index / (patches_m * patches_n);
    const i64 top = index / patches_n % patches_m * patch + thread / side % side;
    const i64 left = index % patches_n * patch + thread % side;
    const Element* rows[span];
    const Element* columns[span];
#pragma unroll
    for (i64 i = 0; i < span; ++i) {
      const i64 row = min(top + i * side, shape.m - 1);
      const i64 column = min(left + i * side, shape.n - 1);
      rows[i] = a.data + (form.a_is_k_major != 0 ? a.index(batch, row, 0) : a.index(batch, 0, row));
      columns[i] = b.data + (form.b_is_k_major != 0 ? b.index(batch, column, 0) : b.index(batch, 0, column));
    }
    Sum sums[span * span];
#pragma unroll 1
    for (i64 k = 0; k < shape.k; ++k) {
#pragma unroll
      for (int i = 0; i < span * span; ++i) {
        sums[i].add(Element(rows[i / span][k * a_step]).read((form.conjugates & 1) != 0),
                    Element(columns[i % span][k * b_step]).read((form.conjugates & 2) != 0));
      }
    }
#pragma unroll
    for (int i = 0; i < span * span; ++i) {
      const i64 row = top + i / span * i64{side};
      const i64 column = left + i % span * i64{side};
      if (row >= shape.m || column >= shape.n) continue;
      const i64 at = c.index(batch, row, column);
      finish(sums[i], form, c.data + at, form.bias + (bias_kind == Option::row ? row : column), tolerance,
             expected + at * parts, allowed + at * parts);
    }
  }
}
