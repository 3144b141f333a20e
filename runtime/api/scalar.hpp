#pragma once

#include <array>
#include <cstring>

namespace autotune {

/// Alpha or beta.
struct Scalar {
  double real = 0;
  double imaginary = 0;

  /// From one or two values in a caller's memory, which need not be aligned.
  template <class Real>
  static Scalar read(const void* pointer, bool is_complex) {
    std::array<Real, 2> parts{};
    std::memcpy(parts.data(), pointer, is_complex ? sizeof parts : sizeof(Real));
    return {parts[0], parts[1]};
  }

  bool is_zero() const { return real == 0 && imaginary == 0; }
};

}  // namespace autotune
