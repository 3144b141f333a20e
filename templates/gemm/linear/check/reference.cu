// A scaled, quantized, gated or grouped product in FP64, and for each element the error that a correct kernel may have
// on random data. This file shares no code with the candidates, so that a bug in theirs cannot also be in the
// reference.
#include "gemm/problem/reference_activation.cuh"

using i64 = long long;
using Byte = unsigned char;

/// A binary floating-point type, of which only finite values occur here.
template <class Bits, int width, int fraction_bits, int bias>
struct Float {
  Bits bits;

  __device__ explicit operator double() const {
    const unsigned sign = 1U << (width - 1);
    // Read as an f32, the fields are off only by the exponent's bias, subnormals included.
    const double size = __uint_as_float((bits % sign) << (23 - fraction_bits)) * __uint_as_float((254U - bias) << 23);
    return bits < sign ? size : -size;
  }
};
using f32 = float;
using f16 = Float<unsigned short, 16, 10, 15>;
using bf16 = Float<unsigned short, 16, 7, 127>;
using e4m3 = Float<Byte, 8, 3, 7>;
using e2m1 = Float<Byte, 4, 1, 1>;
using u8 = Float<Byte, 9, 0, 127>;  // e8m0.

enum class Option { none, tensor, row, row_block, block, column, m, k, int4, mxfp4, e4m3 };
constexpr Option grouping = Option::GROUPING, code = Option::WEIGHT_CODE, bias_kind = Option::BIAS;

constexpr int side = 16;  // A block is side x side threads.
constexpr int span = 4;   // A thread computes span x span sums.
constexpr int tile = side * span;
constexpr int halves = GATED ? 2 : 1;

template <class T>
struct Matrix {
  const T* data;
  i64 leading, group_stride;
};

struct Product {
  i64 m, n, k, groups;
  Matrix<A_TYPE> a;
  Matrix<B_TYPE> b;
  Matrix<OUT_TYPE> c;
  alignas(8) float alpha;
  alignas(8) float beta;
  const OUT_TYPE* bias;
  const float *scale_a, *scale_b;
  i64 a_scale_line, a_scale_k, b_scale_line, b_scale_k, b_scale_group;
  const int* ends;
};

struct Tolerance {
  double of_magnitude;  // Times the sum of the terms' magnitudes: accumulation.
  double of_result;     // Times the result: rounding to C's type.
  double absolute;      // Underflow in C's type.
  double of_norm;       // Times the root of the sum of the terms' squares: rounding each weight to A's type.
};

__device__ double scale(Option sharing, const float* scales, i64 line, i64 line_stride, i64 k, i64 k_stride) {
  if (sharing == Option::none) return 1;
  if (sharing == Option::tensor) return scales[0];
  if (sharing == Option::row) return scales[line * line_stride];
  return scales[(sharing == Option::block ? line / 128 : line) * line_stride + k / 128 * k_stride];
}

__device__ double token_at(const Product& p, i64 row, i64 k) {
  return double(p.a.data[A_K_MAJOR ? row * p.a.leading + k : k * p.a.leading + row]) *
         scale(Option::A_SHARING, p.scale_a, row, p.a_scale_line, k, p.a_scale_k);
}

struct Unit {
  static constexpr int bits = code == Option::e4m3 ? 8 : 4;
  static constexpr int groups = 128 / WEIGHT_GROUP;

  unsigned words[bits / 2][8][4][4];  // By piece, row, quarter of 8 inputs, and word.
  SCALE_TYPE scales[groups][8][2];
#if HAS_ZEROS
  Byte zeros[groups][8][2];
#endif
};

__device__ double weight_at(const Product& p, i64 group, i64 column, i64 k) {
  if (code == Option::none) {
    const i64 at = B_K_MAJOR ? column * p.b.leading + k : k * p.b.leading + column;
    return double(p.b.data[(grouping == Option::m ? group * p.b.group_stride : 0) + at]) *
           scale(Option::B_SHARING, p.scale_b + group * p.b_scale_group, column, p.b_scale_line, k, p.b_scale_k);
  }
  const i64 slabs = (p.n + 63) / 64, blocks = (p.k + 127) / 128;
  const Unit& unit =
      reinterpret_cast<const Unit*>(p.b.data)[((group * slabs + column / 64) * blocks + k / 128) * 4 + column / 16 % 4];
  const int upper = int(column % 8), lower = int(column / 8 % 2), input = int(k % 128);
  const int first_bit = (input / 8 * 2 + lower) * Unit::bits;  // Among the lane's even inputs, or its odd ones.
  const unsigned word = unit.words[first_bit / 64][upper][input / 2 % 4][first_bit / 16 % 4];
  const auto value = Byte(word >> (input % 2 * 16 + first_bit % 16) & ((1U << Unit::bits) - 1));
#if HAS_ZEROS
  const int zero = unit.zeros[input / WEIGHT_GROUP][upper][lower];
#else
  const int zero = 8;
#endif
  return double(unit.scales[input / WEIGHT_GROUP][upper][lower]) * (code == Option::int4   ? value - zero
                                                                    : code == Option::e4m3 ? double(e4m3{value})
                                                                                           : double(e2m1{value}));
}

/// The rows and the range of K of a group's product.
struct Part {
  i64 group, first_row, end_row, first_k, end_k;
};

struct Sums {
  double values[span * span] = {};
  float magnitudes[span * span] = {};
  float squares[span * span] = {};
};

/// With a gate, the second half of the tile's columns of B are the partners of the first.
__device__ Sums multiply(const Product& p, const Part& part, i64 top, i64 left) {
  __shared__ double a_tile[side][tile + 1];
  __shared__ double b_tile[side][tile + 1];
  Sums sums;
  for (i64 first_k = part.first_k; first_k < part.end_k; first_k += side) {
#pragma unroll 1
    for (int line = int(threadIdx.y); line < tile; line += side) {
      const i64 k = first_k + threadIdx.x;
      const i64 column = left + line % (tile / halves);
      const bool has_k = k < part.end_k;
      a_tile[threadIdx.x][line] = has_k && top + line < part.end_row ? token_at(p, top + line, k) : 0;
      b_tile[threadIdx.x][line] = has_k && column < p.n / halves
                                      ? weight_at(p, part.group, column + line / (tile / halves) * (p.n / halves), k)
                                      : 0;
    }
    __syncthreads();
#pragma unroll 1
    for (int k = 0; k < side; ++k) {
#pragma unroll
      for (int i = 0; i < span * span; ++i) {
        const double x = a_tile[k][i / span * side + threadIdx.y];
        const double y = b_tile[k][i % span * side + threadIdx.x];
        const float term = float(x) * float(y);
        sums.values[i] += x * y;
        sums.magnitudes[i] += fabsf(term);
        if (code != Option::none) sums.squares[i] += term * term;
      }
    }
    __syncthreads();
  }
  return sums;
}

struct Estimate {
  double value, error;
};

__device__ Estimate before_activation(const Product& p, const Tolerance& tolerance, const Sums& sums, int i, i64 group,
                                      i64 row, i64 column, double old) {
  const bool has_bias = bias_kind != Option::none && group < p.groups;
  const double bias = has_bias ? double(p.bias[bias_kind == Option::row ? row : group * p.n + column]) : 0;
  const double alpha = p.alpha;
  return {alpha * sums.values[i] + old + bias,
          tolerance.of_magnitude * (fabs(alpha) * sums.magnitudes[i] + fabs(old) + fabs(bias)) +
              tolerance.of_norm * fabs(alpha) * sqrtf(sums.squares[i])};
}

extern "C" __global__ void __launch_bounds__(side* side)
    linear_reference(Product p, Tolerance tolerance, double* expected, float* allowed) {
  const i64 columns = p.n / halves;
  const i64 tiles_n = (p.n + tile - 1) / tile;
  i64 begin = 0;
  // Along M, the rows past the last end are one more group.
  for (i64 group = 0; group < p.groups + (grouping == Option::m ? 1 : 0); ++group) {
    const i64 limit = grouping == Option::k ? p.k : p.m;
    const i64 end = grouping == Option::none || group == p.groups ? limit : min(max(i64{p.ends[group]}, begin), limit);
    const Part part = grouping == Option::k ? Part{group, 0, p.m, begin, end}
                                            : Part{group, begin, end, 0, group < p.groups ? p.k : 0};
    begin = end;
    if (group % gridDim.y != blockIdx.y) continue;
    for (i64 index = blockIdx.x; part.first_row + index / tiles_n * tile < part.end_row; index += gridDim.x) {
      const i64 top = part.first_row + index / tiles_n * tile;
      const i64 left = index % tiles_n * (tile / halves);
      const Sums sums = multiply(p, part, top, left);
#pragma unroll
      for (int i = 0; i < span * span; ++i) {
        const i64 row = top + i / span * i64{side} + threadIdx.y;
        const i64 column = left + i % span * i64{side} + threadIdx.x;
        if (i % span >= span / halves || row >= part.end_row || column >= columns) continue;
        const i64 at = (grouping == Option::k ? group * p.c.group_stride : 0) + row * p.c.leading + column;
        const double old = READS_C ? p.beta * double(p.c.data[at]) : 0;
        const auto [sum, sum_error] = before_activation(p, tolerance, sums, i, group, row, column, old);
        double result = activate(sum);
        double error = sum_error * (Function::ACTIVATION == Function::none ? 1 : 1.2);  // No activation is steeper.
        if (GATED) {
          const Estimate factor = before_activation(p, tolerance, sums, i + span / 2, group, row, column + columns, 0);
          error = error * (fabs(factor.value) + factor.error) + fabs(result) * factor.error;
          result *= factor.value;
        }
        expected[at] = result;
        allowed[at] = float(error + tolerance.of_result * fabs(result) + tolerance.absolute);
      }
    }
  }
}
