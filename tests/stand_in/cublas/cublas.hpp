// Libraries that stand in for libcublas and libcublasLt, with their names and symbol versions. They refuse some of what
// those would, keep count, and can compute on host memory in every type but f16.
#pragma once

#include <bit>
#include <complex>
#include <cstring>
#include <vector>

#include "cublas/abi.hpp"

namespace autotune::stand_in {

inline constexpr int invalid_value = 7;
inline constexpr int not_supported = 15;

struct CublasState {
  bool computes = false;
  int products = 0;  // That were asked for, valid or not.
  cublas::Algorithm last_algorithm{};
};

/// cublasLtMatmul refuses an algorithm that starts with this word, and takes the second word as its need of workspace.
inline constexpr uint64_t bad_algorithm = 666;

/// The layout attribute that makes a matrix's address that of an array of pointers.
inline constexpr int batch_mode = 8;

using Number = std::complex<double>;

inline Number load_element(const void* data, int type, int64_t index) {
  if (type == cublas::R32F) return static_cast<const float*>(data)[index];
  if (type == cublas::R64F) return static_cast<const double*>(data)[index];
  if (type == cublas::C32F) return static_cast<const std::complex<float>*>(data)[index];
  if (type == cublas::C64F) return static_cast<const Number*>(data)[index];
  if (type == cublas::R8FE4M3) {
    const uint32_t bits = static_cast<const uint8_t*>(data)[index];
    return std::bit_cast<float>((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120F;
  }
  return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
}

inline void store_element(void* data, int type, int64_t index, Number value) {
  const std::complex<float> single(value);
  if (type == cublas::R32F) static_cast<float*>(data)[index] = single.real();
  if (type == cublas::R64F) static_cast<double*>(data)[index] = value.real();
  if (type == cublas::C32F) static_cast<std::complex<float>*>(data)[index] = single;
  if (type == cublas::C64F) static_cast<Number*>(data)[index] = value;
  if (type == cublas::R16BF)
    static_cast<uint16_t*>(data)[index] = static_cast<uint16_t>(std::bit_cast<uint32_t>(single.real()) >> 16);
}

/// One matrix of a batch, as a product reads it.
struct HostMatrix {
  const void* data;
  int type;
  int64_t start, row_step, column_step;  // In elements.
  bool is_conjugated = false;

  Number at(int64_t row, int64_t column) const {
    const Number value = load_element(data, type, start + row * row_step + column * column_step);
    return is_conjugated ? conj(value) : value;
  }

  void set(int64_t row, int64_t column, Number value) const {
    store_element(const_cast<void*>(data), type, start + row * row_step + column * column_step, value);
  }
};

/// Gives `finish(row, column, sum)` each sum of the products of `a(row, k)` and `b(k, column)`.
inline void multiply(int64_t m, int64_t n, int64_t depth, auto a, auto b, auto finish) {
  // Each element is converted once, and then read as two doubles, which is much quicker without optimisation.
  std::vector<Number> lines;
  for (int64_t i = 0; i < m * depth; ++i) lines.push_back(a(i / depth, i % depth));
  for (int64_t i = 0; i < n * depth; ++i) lines.push_back(b(i % depth, i / depth));
  for (int64_t i = 0; i < m * n; ++i) {
    const auto* x = reinterpret_cast<const double*>(lines.data() + i / n * depth);
    const auto* y = reinterpret_cast<const double*>(lines.data() + (m + i % n) * depth);
    double real = 0;
    double imaginary = 0;
    for (int64_t k = 0; k < 2 * depth; k += 2)
      real += x[k] * y[k] - x[k + 1] * y[k + 1], imaginary += x[k] * y[k + 1] + x[k + 1] * y[k];
    finish(i / n, i % n, Number(real, imaginary));
  }
}

}  // namespace autotune::stand_in

/// In libcublasLt.
extern "C" autotune::stand_in::CublasState* stand_in_state();
