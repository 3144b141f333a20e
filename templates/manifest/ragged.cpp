// The other shapes on which a winner is verified.
#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "manifest/operation.hpp"
#include "manifest/template.hpp"

namespace autotune::manifest {
namespace {

using Sizes = std::vector<int64_t>;
using Allows = std::function<bool(const Sizes&)>;

/// How far past an odd size a multiple that the constraints ask for may lie.
constexpr int64_t farthest_step = 4096;

/// Smaller than the shape, smaller than most tiles, and larger: by much, if the shape would not fill a GPU.
std::array<Sizes, 3> ragged_aims(const Sizes& own) {
  constexpr std::array<int64_t, most_sizes> primes{13, 37, 5, 3, 7, 3, 5, 3};
  double volume = 1;
  for (const int64_t size : own) volume *= static_cast<double>(size);
  const double growth = std::max(std::pow(0x1p19 / volume, 1 / static_cast<double>(own.size())), 1.0);
  std::array<Sizes, 3> aims;
  for (size_t i = 0; i < own.size(); ++i) {
    const auto scaled = [&](double factor) { return static_cast<int64_t>(static_cast<double>(own[i]) * factor) | 1; };
    aims[0].push_back(scaled(0.61));
    aims[1].push_back(std::min(primes[i], scaled(0.3)));
    aims[2].push_back(scaled(growth) + 2);
  }
  return aims;
}

/// The first allowed shape from the aim up, with only these of its sizes changed.
std::optional<Sizes> first_allowed(Sizes sizes, const Sizes& aim, size_t first, size_t last, const Allows& allows) {
  for (int64_t step = 0; step < farthest_step; ++step) {
    for (size_t i = first; i < last; ++i) sizes[i] = aim[i] + step;
    if (allows(sizes)) return sizes;
  }
  return std::nullopt;
}

/// Constraints may fix some sizes, ask for multiples of others, or tie two together.
Sizes nearest_allowed(const Sizes& own, const Sizes& aim, const Allows& allows) {
  if (allows(aim)) return aim;
  Sizes sizes = own;
  for (size_t i = 0; i < own.size(); ++i) sizes = first_allowed(sizes, aim, i, i + 1, allows).value_or(sizes);
  return sizes != own
             ? sizes
             : first_allowed(own, Sizes(own.size(), std::ranges::min(aim)), 0, own.size(), allows).value_or(own);
}

bool reads_files(const ArgumentSpec& argument) { return argument.contents.file || argument.contents.expected; }

}  // namespace

std::vector<Problem> KernelOperation::ragged_problems(const Problem& problem, const DeviceFacts& device,
                                                      const Config& config) const {
  const Sizes own = numbers_in(problem.sizes);
  const Allows allows = [&](const Sizes& sizes) {
    try {
      return sizes != own && !KernelTemplate(manifest_, this->problem(sizes).sizes, device).why_invalid(config);
    } catch (const Failure&) {
      return false;
    }
  };
  std::vector<Problem> problems;
  const auto add = [&](const Sizes& sizes) {
    if (allows(sizes) && std::ranges::count(problems, this->problem(sizes)) == 0)
      problems.push_back(this->problem(sizes));
  };
  if (manifest_.verify_shapes) {
    for (const Settings& sizes : *manifest_.verify_shapes) add(numbers_in(sizes));
  } else if (!own.empty() && std::ranges::none_of(manifest_.arguments, reads_files)) {
    for (const Sizes& aim : ragged_aims(own)) add(nearest_allowed(own, aim, allows));
  }
  return problems;
}

}  // namespace autotune::manifest
