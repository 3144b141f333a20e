// The constants of products by residues, laid out as the kernels in this folder read them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/element.hpp"

namespace autotune::gemm::wide {

/// `ByteWeights` and `Modulus` mirror the structs in modular.cuh.
struct ByteWeights {
  std::array<uint8_t, 8> weights{};
  uint32_t offset = 0;
};

struct Modulus {
  uint32_t value = 0;
  float inverse = 0;
  ByteWeights identity;
  ByteWeights times_root;
};

/// Mirrors the struct in guard.cuh.
struct LineLimits {
  double most_squares = 0;
  double largest_norm = 0;
  double log_zero = 0;
  double log_least_mean = 0;
};

/// Pairwise coprime moduli, as many as give the product the error of one by FMA.
class ResidueSystem {
 public:
  /// For a wide type.
  static const ResidueSystem& of(ElementType type);

  const std::vector<Modulus>& moduli() const { return moduli_; }
  int64_t planes() const { return std::ssize(moduli_) * parts_of(type_); }

  /// The `Basis` of modular.cuh.
  const std::vector<double>& basis() const { return basis_; }

  LineLimits limits(int64_t k) const;

 private:
  ResidueSystem(ElementType type, std::span<const uint32_t> values);

  ElementType type_;
  std::vector<Modulus> moduli_;
  std::vector<double> basis_;
  double largest_norm_ = 0;
};

}  // namespace autotune::gemm::wide
