#include "gemm/problem/batch_kinds.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/halton.hpp"

namespace autotune::gemm {
namespace {

constexpr int64_t largest_tiny_side = 32;
constexpr int64_t least_tiny_batch = 1024;
constexpr size_t problems_per_batch_kind = 48;

/// The first shapes of every kind. Programs use these most, and the baseline has a tile that fits the larger exactly.
constexpr std::array<Shape, 3> batch_cubes{{{32, 32, 32, 2048}, {32, 32, 32, 16384}, {16, 16, 16, 16384}}};

/// Each size is log-uniform, except that a round tiny side is any multiple of 8.
Shape batch_shape(bool is_tiny, int64_t index) {
  const auto size = [&](double least, double most, int64_t base) -> int64_t {
    return std::llround(least * std::pow(most / least, halton(index, base)));
  };
  // The baseline is far faster on round sizes, so without them it would be forecast to be slow on those too.
  const bool is_round = halton(index, 17) < (is_tiny ? 0.3 : 0.5);
  const auto side = [&](int64_t base) {
    if (!is_tiny) return round_up(size(16, 512, base), is_round ? 32 : 1);
    if (is_round) return round_up(1 + static_cast<int64_t>(largest_tiny_side * halton(index, base)), 8);
    return size(1.5, largest_tiny_side, base);
  };
  return {side(2), side(3), side(5), is_tiny ? size(least_tiny_batch, 1 << 21, 7) : size(4, 4096, 7)};
}

}  // namespace

std::vector<Settings> batch_kinds() {
  std::vector<Settings> all;
  for (const char* batches : {"tiny", "pointer_arrays"}) {
    for (const char* type : {"f64", "f32", "c128", "c64", "bf16", "f16"})
      all.push_back({{"dtype", type}, {batches_key, batches}});
  }
  all.push_back({{"dtype", "e4m3"}, {batches_key, "tiny"}});
  return all;
}

std::optional<std::string_view> batch_kind_of(const Gemm& gemm) {
  const auto& [m, n, k, batch] = gemm.shape;
  if (gemm.has_pointer_arrays) return "pointer_arrays";
  if (gemm.is_plain() && batch >= least_tiny_batch && std::max({m, n, k}) <= largest_tiny_side) return "tiny";
  return std::nullopt;
}

std::vector<Problem> batch_problems(const Settings& kind, size_t multiple) {
  constexpr double most_bytes = 128 << 20;
  constexpr double most_flops = 2e10;
  const ElementType type = type_named("dtype", word(kind, "dtype"));
  Gemm gemm = plain_product({}, type, default_output(type));
  gemm.has_pointer_arrays = word(kind, batches_key) == "pointer_arrays";
  std::vector<Problem> problems;
  for (int64_t index = 1; problems.size() < problems_per_batch_kind * multiple; ++index) {
    const bool is_tiny = !gemm.has_pointer_arrays || halton(index, 13) < 0.6;
    gemm.shape =
        index <= std::ssize(batch_cubes) ? batch_cubes.at(static_cast<size_t>(index - 1)) : batch_shape(is_tiny, index);
    gemm.set_layout(layout_names.at(static_cast<size_t>(4 * halton(index, 11))));
    gemm.align_as_contiguous();
    const double bytes = std::max({gemm.stored_a().bytes(), gemm.stored_b().bytes(), gemm.stored_c().bytes()});
    Problem problem = to_problem(gemm);
    if (bytes <= most_bytes && gemm.flops() <= most_flops && std::ranges::count(problems, problem) == 0)
      problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace autotune::gemm
