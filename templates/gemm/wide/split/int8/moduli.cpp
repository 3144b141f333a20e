#include "gemm/wide/split/int8/moduli.hpp"

#include <algorithm>
#include <cmath>

namespace autotune::gemm::wide {
namespace {

using Integer = __uint128_t;

/// A limb times a sum of two residues, summed over the moduli, stays below 2^53.
constexpr int limb_bits = 38;

/// As in modular.cuh, where a residue counts in the smallest subnormal double.
constexpr int unit_exponent = -174;
constexpr int weight_exponent = unit_exponent + 1074;

template <class Holds>
uint32_t least_natural(Holds holds) {
  uint32_t number = 0;
  while (!holds(number)) ++number;
  return number;
}

ByteWeights byte_weights(uint32_t modulus, uint32_t factor) {
  ByteWeights made;
  for (size_t byte = 0; byte < made.weights.size(); ++byte)
    made.weights[byte] = static_cast<uint8_t>((Integer{factor} << 8 * byte) % modulus);
  made.offset = modulus - static_cast<uint32_t>((Integer{factor} << 63) % modulus);
  return made;
}

float inverse_rounded_up(uint32_t modulus) {
  const float nearest = 1 / static_cast<float>(modulus);
  return double{nearest} * modulus < 1 ? std::nextafter(nearest, 1.0F) : nearest;
}

void append_limbs(std::vector<double>& limbs, int count, Integer value, int exponent) {
  for (int shift = 0; shift < count * limb_bits; shift += limb_bits)
    limbs.push_back(std::ldexp(static_cast<double>((value >> shift) % (Integer{1} << limb_bits)), shift + exponent));
}

}  // namespace

const ResidueSystem& ResidueSystem::of(ElementType type) {
  static constexpr std::array<uint32_t, 14> largest{256, 255, 253, 251, 247, 241, 239,
                                                    233, 229, 227, 223, 217, 211, 199};
  // Each prime factor of these is 1 modulo 4, so -1 has a square root.
  static constexpr std::array<uint32_t, 15> with_roots{241, 233, 229, 221, 205, 197, 193, 181,
                                                       173, 157, 149, 137, 113, 109, 101};
  static const ResidueSystem for_f64(ElementType::F64, largest);
  static const ResidueSystem for_c64(ElementType::C64, std::span(with_roots).first(7));
  static const ResidueSystem for_c128(ElementType::C128, with_roots);
  return type == ElementType::F64 ? for_f64 : type == ElementType::C64 ? for_c64 : for_c128;
}

ResidueSystem::ResidueSystem(ElementType type, std::span<const uint32_t> values) : type_(type) {
  const int64_t parts = parts_of(type);
  const int limbs = values.size() <= 9 ? 2 : 3;
  Integer product = 1;
  for (const uint32_t value : values) product *= value;
  // By Cauchy and Schwarz a sum then lies within half of the product. The margin covers all roundings.
  largest_norm_ = std::sqrt(static_cast<double>(product) / 2) * (1 - 0x1p-10);
  append_limbs(basis_, limbs, product, unit_exponent);
  basis_.push_back(std::ldexp(1 / static_cast<double>(product), -unit_exponent));

  for (const uint32_t value : values) {
    const uint32_t root = parts == 1 ? 0 : least_natural([&](uint32_t each) { return (each * each + 1) % value == 0; });
    moduli_.push_back({value, inverse_rounded_up(value), byte_weights(value, 1), byte_weights(value, root)});
    // A weight is 0 modulo the other moduli, and the inverse of `factor` modulo this one.
    const Integer others = product / value;
    for (const uint32_t factor : parts == 1 ? std::vector{1U} : std::vector{2U, 2 * root}) {
      const uint32_t multiple =
          least_natural([&](uint32_t each) { return others % value * factor * each % value == 1; });
      append_limbs(basis_, limbs, others * multiple, weight_exponent);
    }
  }
}

// docs/accuracy.md derives these.
LineLimits ResidueSystem::limits(int64_t k) const {
  const bool is_single = type_ == ElementType::C64;
  const double allowed_error = static_cast<double>(std::min(k, int64_t{1} << 17)) * (is_single ? 0x1p-24 : 0x1p-53);
  const double least_overlap = 2 * std::sqrt(static_cast<double>(k * parts_of(type_))) / largest_norm_ / allowed_error;
  return {is_single ? 0x1p100 : 0x1p800, largest_norm_, std::log2(least_overlap / 4),
          std::log2(1.52 * least_overlap) / 2};
}

}  // namespace autotune::gemm::wide
