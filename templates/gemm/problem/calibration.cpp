#include "gemm/problem/calibration.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "gemm/problem/batch_kinds.hpp"
#include "gemm/problem/model_kinds.hpp"
#include "support/halton.hpp"
#include "support/text.hpp"

namespace autotune::gemm {
namespace {

struct Arithmetic {
  ElementType type;
  Math math;
  size_t problems;    // Fewer where there are few good configs to tell apart.
  double most_flops;  // About half a millisecond on an H100, or for a wide type a few.
};

constexpr std::array<Arithmetic, 12> arithmetics{{{ElementType::BF16, Math::Fma, 240, 3e11},
                                                  {ElementType::F16, Math::Fma, 240, 3e11},
                                                  {ElementType::F32, Math::Fma, 160, 3e10},
                                                  {ElementType::F32, Math::Split, 48, 1e11},
                                                  {ElementType::F32, Math::Tf32, 48, 2e11},
                                                  {ElementType::E4M3, Math::Fma, 48, 4e11},
                                                  {ElementType::F64, Math::Fma, 64, 6e10},
                                                  {ElementType::C128, Math::Fma, 48, 6e10},
                                                  {ElementType::C64, Math::Fma, 48, 6e10},
                                                  {ElementType::C64, Math::Split, 48, 2e11},
                                                  {ElementType::F64, Math::Split, 24, 3e11},
                                                  {ElementType::C128, Math::Split, 24, 3e11}}};

constexpr double most_matrix_bytes = 256 << 20;

double largest_matrix_bytes(const Gemm& gemm) {
  return std::max({gemm.stored_a().bytes(), gemm.stored_b().bytes(), gemm.stored_c().bytes()});
}

Settings kind_of(std::string_view type, std::string_view math, std::string_view layout) {
  return {{"dtype", std::string(type)}, {"math", std::string(math)}, {"layout", std::string(layout)}};
}

Settings kind_of(const Arithmetic& arithmetic, std::string_view layout) {
  return kind_of(name_of(arithmetic.type), math_names[static_cast<size_t>(arithmetic.math)], layout);
}

enum class Sizes : uint8_t {
  Ragged,
  Inference,  // N and K are multiples of 64, as in a model's layers.
  Training,   // The same, but where N and K are multiples of 256, so is a large M.
  Round       // Each is a power of two, or one and a half times that. The baseline is at its best on these.
};

/// A box of shapes, in which each size is log-uniform.
struct ShapeBox {
  Shape least;
  Shape most;
  Sizes sizes;
};

constexpr ShapeBox layers{{1, 256, 256}, {16384, 16384, 16384}, Sizes::Training};
constexpr ShapeBox prompts{{64, 1024, 1024}, {2048, 32768, 16384}, Sizes::Inference};
constexpr ShapeBox decoding{{1, 2048, 2048}, {96, 32768, 20480}, Sizes::Inference};
constexpr ShapeBox powers{{512, 512, 512}, {16384, 16384, 16384}, Sizes::Round};
constexpr ShapeBox anything{{1, 1, 1}, {20000, 20000, 20000}, Sizes::Ragged};
constexpr ShapeBox sizeable{{32, 32, 32}, {20000, 20000, 20000}, Sizes::Ragged};
constexpr ShapeBox deep{{8, 64, 16384}, {1024, 1024, 262144}, Sizes::Inference};
constexpr ShapeBox shallow{{4096, 64, 64}, {131072, 16384, 1024}, Sizes::Training};
constexpr ShapeBox batched{{16, 64, 64, 4}, {1024, 1024, 1024, 512}, Sizes::Inference};

/// The problems take these in turn. The first is always aligned.
constexpr std::array regions{&prompts,  &anything, &layers,   &powers,   &sizeable, &anything, &decoding,
                             &layers,   &deep,     &layers,   &anything, &prompts,  &layers,   &sizeable,
                             &anything, &prompts,  &layers,   &shallow,  &powers,   &anything, &sizeable,
                             &prompts,  &layers,   &anything, &batched,  &decoding, &layers};

/// Scientific codes have no layers, and their matrices are more often square.
constexpr ShapeBox dense{{128, 128, 128}, {6000, 6000, 6000}, Sizes::Ragged};
constexpr ShapeBox even{{256, 256, 256}, {8192, 8192, 8192}, Sizes::Training};
constexpr std::array wide_regions{&even,    &dense,  &anything, &dense, &sizeable, &dense,
                                  &batched, &powers, &deep,     &dense, &shallow,  &anything};

/// The last measured shapes are these cubes, which programs use more than any other one shape. They may have this many
/// times the FLOPs of the others.
constexpr std::array<int64_t, 4> cube_sides{512, 1024, 2048, 4096};
constexpr double cube_allowance = 5;

int64_t nearest_round_size(int64_t size) {
  const auto half_power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size))) / 2;
  return (size + half_power / 2) / half_power * half_power;
}

Shape shape_in(const ShapeBox& region, int64_t index, bool is_m_contiguous) {
  const auto size = [&](int64_t Shape::*axis, int64_t base) {
    const auto least = static_cast<double>(region.least.*axis);
    return std::llround(least * std::pow(static_cast<double>(region.most.*axis) / least, halton(index, base)));
  };
  Shape shape{size(&Shape::m, 2), size(&Shape::n, 3), size(&Shape::k, 5), size(&Shape::batch, 7)};
  if (region.sizes == Sizes::Round)
    return {nearest_round_size(shape.m), nearest_round_size(shape.n), nearest_round_size(shape.k)};

  // Each alignment has binaries of its own, so a ragged size is odd, or for a third of the shapes twice an odd number.
  const int64_t unit = halton(index, 11) < 1.0 / 3 ? 2 : 1;
  const auto fit = [&](int64_t length, int64_t base, double ragged_share) {
    return halton(index, base) < ragged_share ? length / (2 * unit) * (2 * unit) + unit : round_up(length, 16);
  };
  const bool is_ragged = region.sizes == Sizes::Ragged;
  if (is_m_contiguous) shape.m = fit(shape.m, 13, is_ragged || &region == &layers ? 0.7 : 0);
  if (is_ragged) return {shape.m, fit(shape.n, 17, 0.8), fit(shape.k, 19, 0.8), shape.batch};

  // Most models' widths are multiples of 256.
  const bool is_coarse = halton(index, 17) < 0.5;
  const auto width = [&](int64_t length) { return round_up(length, is_coarse && length > 384 ? 256 : 64); };
  if (is_coarse && region.sizes == Sizes::Training && shape.m > 768) shape.m = width(shape.m);
  return {shape.m, width(shape.n), width(shape.k), shape.batch};
}

Gemm reshaped(Gemm gemm, const Shape& shape) {
  gemm.shape = shape;
  gemm.align_as_contiguous();
  return gemm;
}

/// A problem without sizes may have a kind as its variant.
std::optional<Settings> own_kind(const Problem& problem) {
  const Settings& variant = problem.variant;
  if (find_value(variant, batches_key) != nullptr) return variant;
  if (!is_plain(variant)) return model_kind_of(variant);
  const std::string& type = word(variant, "dtype");
  if (const auto batches = problem.sizes.empty() ? std::nullopt : batch_kind_of(from_problem(problem)))
    return Settings{{"dtype", type}, {batches_key, std::string(*batches)}};
  return kind_of(type, word(variant, "math"), word(variant, "layout"));
}

}  // namespace

std::vector<Settings> kinds() {
  std::vector<Settings> all;
  for (const Arithmetic& arithmetic : arithmetics) {
    // A linear layer's layout goes first, and then its gradients'.
    for (const std::string_view layout : {"nt", "nn", "tn", "tt"}) all.push_back(kind_of(arithmetic, layout));
  }
  std::ranges::move(batch_kinds(), std::back_inserter(all));
  std::ranges::move(model_kinds(Grouping::None), std::back_inserter(all));
  return all;
}

std::vector<Settings> kinds_serving(const Problem& problem) {
  const std::string& type = word(problem.variant, "dtype");
  const std::optional<Settings> own = own_kind(problem);
  if (!own) return {};
  std::vector<Settings> serving{*own};
  // f16 and bf16 run at the same speed.
  if (type == "f16" || type == "bf16") set_value(serving.emplace_back(*own), "dtype", type == "f16" ? "bf16" : "f16");
  // A split of doubles pays only on the largest products, where the estimates are enough to choose it.
  if ((type == "f64" || type == "c128") && std::ranges::count(*own, Setting{"math", "split"}) > 0)
    set_value(serving.emplace_back(*own), "math", "fma");
  return serving;
}

std::vector<Problem> calibration_problems(const Settings& kind, size_t multiple) {
  if (find_value(kind, batches_key) != nullptr) return batch_problems(kind, multiple);
  if (!is_plain(kind)) return model_problems(kind, multiple);
  const std::string& layout = word(kind, "layout");
  const Arithmetic& arithmetic =
      *std::ranges::find(arithmetics, kind, [&](const Arithmetic& each) { return kind_of(each, layout); });
  Gemm gemm = plain_product({}, arithmetic.type, default_output(arithmetic.type));
  gemm.math = arithmetic.math;
  gemm.set_layout(layout);

  std::vector<Problem> cubes;
  for (const int64_t side : cube_sides) {
    const Gemm cube = reshaped(gemm, {side, side, side});
    if (cube.flops() <= cube_allowance * arithmetic.most_flops) cubes.push_back(to_problem(cube));
  }

  // Each layout and region has its own part of the sequence.
  const auto start = static_cast<int64_t>(1 + 1000 * index_of_name("layout", layout, layout_names));
  std::vector<std::pair<const ShapeBox*, int64_t>> next_indices;
  using Boxes = std::span<const ShapeBox* const>;
  const Boxes turns = is_wide(arithmetic.type) ? Boxes(wide_regions) : Boxes(regions);
  std::vector<Problem> problems;
  while (problems.size() < arithmetic.problems * multiple) {
    const ShapeBox* region = turns[problems.size() % turns.size()];
    auto next = std::ranges::find(next_indices, region, &std::pair<const ShapeBox*, int64_t>::first);
    if (next == next_indices.end()) next = next_indices.insert(next, {region, start + 131 * std::ssize(next_indices)});
    gemm = reshaped(gemm, shape_in(*region, next->second++, !gemm.a.k_major));
    const Problem problem = to_problem(gemm);
    if (gemm.flops() <= arithmetic.most_flops && largest_matrix_bytes(gemm) <= most_matrix_bytes &&
        std::ranges::count(problems, problem) + std::ranges::count(cubes, problem) == 0)
      problems.push_back(problem);
    if (problems.size() + cubes.size() == arithmetic.problems) std::ranges::copy(cubes, std::back_inserter(problems));
  }
  return problems;
}

std::vector<Problem> likely_next(const Gemm& gemm) {
  std::vector<Problem> problems{to_problem(gemm)};
  // These calls have no number of tokens.
  if (is_wide(gemm.input_type()) || batch_kind_of(gemm)) return problems;
  // The number of tokens is M in a row-major call, N in a column-major one, and K in a weight gradient. A grouped
  // product has each token several times.
  std::vector<int64_t Shape::*> token_sizes{gemm.grouping == Grouping::K ? &Shape::k : &Shape::m};
  if (gemm.is_plain()) token_sizes.push_back(&Shape::n);
  const int64_t most_tokens = gemm.grouping == Grouping::None ? 32768 : 262144;
  for (const auto tokens : token_sizes) {
    // A line's length decides how wide its vectors are, so lines keep their lengths modulo 16.
    const bool is_line_length =
        tokens == &Shape::k ? gemm.a.k_major || gemm.b.k_major : tokens == &Shape::n || !gemm.a.k_major;
    Gemm other = gemm;
    for (int64_t count = 1; count <= most_tokens; count += 1 + count / 4) {
      other.shape.*tokens = is_line_length ? count / 16 * 16 + (gemm.shape.*tokens + 15) % 16 + 1 : count;
      const bool fits = largest_matrix_bytes(other) < static_cast<double>(most_operand_bytes);
      if (Problem problem = to_problem(other); fits && problem != problems.back())
        problems.push_back(std::move(problem));
    }
  }
  return problems;
}

}  // namespace autotune::gemm
