// How estimates combine the limits on a loop's speed. Every first call evaluates these, so they avoid `std::pow`.
#pragma once

#include <cmath>
#include <initializer_list>

namespace autotune::gemm {

template <int power>
constexpr double raised_to(double value) {
  if constexpr (power == 1) {
    return value;
  } else {
    const double half = raised_to<power / 2>(value);
    return half * half * (power % 2 == 1 ? value : 1);
  }
}

template <int power>
double root_of(double value) {
  if constexpr (power % 2 == 0) return root_of<power / 2>(std::sqrt(value));
  static_assert(power % 2 == 0 || power <= 3);
  return power == 3 ? std::cbrt(value) : value;
}

/// The largest of the limits, and a little more where others come close to it. A higher power adds less.
template <int power>
double soft_maximum(std::initializer_list<double> limits) {
  double sum = 0;
  for (const double limit : limits) sum += raised_to<power>(limit);
  return root_of<power>(sum);
}

}  // namespace autotune::gemm
