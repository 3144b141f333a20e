// Device headers, compiled for the host inside the namespace `kernel_side`, and what NVRTC would declare for them.
#pragma once
#pragma GCC system_header  // The only way to make GCC 12 accept `#pragma unroll` in silence.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

// NOLINTBEGIN
#define __device__
#define __host__
#define __forceinline__ inline

namespace kernel_side {

using std::min;
constexpr struct { unsigned x; } threadIdx{};
inline size_t __cvta_generic_to_shared(const void*) { return 0; }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(uint64_t{a} * b >> 32); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double2ll_rn(double x) { return std::llrint(x); }
inline int __double2hiint(double x) { return static_cast<int>(std::bit_cast<int64_t>(x) >> 32); }
inline float __fmul_rn(float a, float b) { return a * b; }

inline double __hiloint2double(int high, int low) {
  return std::bit_cast<double>(int64_t{high} << 32 | static_cast<unsigned>(low));
}

inline float __fmul_rz(float a, float b) {
  const float nearest = a * b;
  return std::abs(double{nearest}) > std::abs(double{a} * b) ? std::nextafter(nearest, 0.0F) : nearest;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
  return sum;
}

#include "gemm/wide/split/int8/guard.cuh"
#include "gemm/wide/split/int8/modular.cuh"

}  // namespace kernel_side
// NOLINTEND
