// Inputs that test split math for the wide types, and an exact enough sum of their products.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <vector>

namespace autotune::test {

/// A sum of products in twice the precision of a double.
class ExactSum {
 public:
  void add(double x, double y) {
    const double product = x * y;
    const double sum = high_ + product;
    const double taken = sum - high_;
    low_ += std::fma(x, y, -product) + ((high_ - (sum - taken)) + (product - taken));
    high_ = sum;
    magnitude_ += std::abs(product);
  }

  /// What a plain sum gives, Inf and NaN included.
  double plain() const { return high_; }
  double magnitude() const { return magnitude_; }
  double error_of(double result) const { return std::abs(result - high_ - low_); }

 private:
  double high_ = 0;
  double low_ = 0;
  double magnitude_ = 0;
};

struct HardInput {
  /// For a row of A or column of B. A complex element takes one call for each part.
  using Values = std::function<double(int64_t line, int64_t k)>;

  const char* name;
  bool passes_guard;  // Of the int8 template, for a K from 512 to 2,048.
  Values a;
  Values b = a;
  bool is_exact = false;  // No product or sum of them is rounded.
};

/// For elements whose parts are of this type. The generator must outlive them.
template <class Real>
std::vector<HardInput> hard_inputs(std::mt19937& random) {
  using Values = HardInput::Values;
  constexpr int range = std::numeric_limits<Real>::max_exponent;
  constexpr double subnormal = std::numeric_limits<Real>::min() / 1024;
  const Values normal = [&](int64_t, int64_t) { return std::normal_distribution<double>()(random); };
  const Values positive = [&](int64_t, int64_t) { return std::uniform_real_distribution<double>()(random); };
  const auto times = [](const Values& one, const Values& other) -> Values {
    return [=](int64_t line, int64_t k) { return one(line, k) * other(line, k); };
  };
  const auto always = [](double value) -> Values { return [=](int64_t, int64_t) { return value; }; };
  const auto kept = [=](double share) {
    return times(normal, [=](int64_t, int64_t) { return positive(0, 0) < share ? 1 : 0; });
  };
  const auto spread = [=](double binades) {
    return times(normal, [=](int64_t, int64_t) { return std::exp2(binades * positive(0, 0)); });
  };
  const auto with_one = [=](double value) -> Values {
    return [=](int64_t line, int64_t k) { return line == 1 && k == 7 ? value : normal(line, k); };
  };
  const auto with_first = [=](double value) -> Values {
    return [=](int64_t line, int64_t k) { return k == 0 ? value : normal(line, k); };
  };
  const Values by_line = [](int64_t line, int64_t) {
    return line % 5 == 0 ? 0 : std::ldexp(1, static_cast<int>(line * 97 % (range * 2 / 3) - range / 3));
  };
  const Values integers = [&](int64_t, int64_t) { return static_cast<double>(random() % 201) - 100; };
  const Values ones = [&](int64_t, int64_t) { return random() % 2 == 0 ? 1 : -1; };
  const Values even_k = [](int64_t, int64_t k) { return k % 2 == 0 ? 1 : 1e-9; };
  const Values odd_k = [](int64_t, int64_t k) { return k % 2 == 1 ? 1 : 1e-9; };
  // Equal lines whose norms sweep a binade, so that some sums are as large as the scales allow.
  const Values constant = [](int64_t line, int64_t) { return std::exp2(static_cast<double>(line % 16) / 16); };

  return {{"normal", true, normal},
          {"positive", true, positive},
          {"of opposite signs", true, positive, times(positive, always(-1))},
          {"constant", true, constant},
          {"integers", true, integers, integers, true},
          {"ones", true, ones, ones, true},
          {"a few zeros", true, kept(0.97)},
          {"spread over 2 binades", true, spread(2)},
          {"lines of zeros and of very different sizes", true, times(normal, by_line)},
          {"one subnormal", true,
           [=](int64_t, int64_t k) { return k == 7 ? subnormal : std::ldexp(ones(0, 0), -range * 3 / 8); }, normal},
          {"one large element paired with zeros", true, with_first(30), with_first(0)},
          {"one huge element paired with zeros", false, with_first(0x1p20), with_first(0)},
          {"large elements paired with small ones", false, times(normal, even_k), times(normal, odd_k)},
          {"sparse", false, kept(0.02)},
          {"sparse in B", false, normal, kept(0.02)},
          {"spread over 40 binades", false, spread(40)},
          {"subnormal", false, times(normal, always(subnormal)), times(normal, always(std::exp2(range / 4.0)))},
          {"near overflow", false, times(positive, always(std::exp2(range - 14))), positive},
          {"past overflow", false, times(positive, always(std::exp2(range - 4))), always(0x1p10)},
          {"one infinity", false, with_one(INFINITY), normal},
          {"one NaN", false, normal, with_one(NAN)}};
}

}  // namespace autotune::test
