// What a source gets from nvcc's implicit headers or the C headers, and standard.cuh lacks. Users' kernel ids cover the
// text of standard.cuh, so additions go here. This file is included only after a source has failed without it.
#pragma once

// Unlike those of standard.cuh, these are constant expressions.
#ifndef INFINITY
#define INFINITY (1.0F / 0.0F)
#define NAN (0.0F / 0.0F)
#endif
#ifndef HUGE_VALF
#define HUGE_VALF INFINITY
#define HUGE_VAL (static_cast<double>(INFINITY))
#endif

#include "autotune/standard.cuh"

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

#ifndef M_E
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif

// NOLINTBEGIN(misc-unused-using-decls): they are for the user's source
namespace std {
using ::abs, ::fabs, ::fmax, ::fmin, ::fmod, ::fma, ::copysign, ::ldexp, ::frexp;
using ::ceil, ::floor, ::round, ::rint, ::trunc, ::isfinite, ::isinf, ::isnan, ::signbit;
using ::memcpy, ::memset, ::printf;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh, ::lgamma, ::tgamma;
using ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p, ::erf, ::erfc;
}  // namespace std
// NOLINTEND(misc-unused-using-decls)
