#include "gemm/problem/calibration.hpp"

#include <algorithm>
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

/// A box of shapes, in which each size is log-uniform.
struct ShapeBox {
  Shape least;
  Shape most;
  bool is_ragged = false;  // Otherwise N and K are multiples of 64, as in a model's layers.
};

constexpr ShapeBox layers{{1, 256, 256}, {16384, 16384, 16384}};
constexpr ShapeBox prompts{{64, 1024, 1024}, {2048, 32768, 16384}};
constexpr ShapeBox anything{{1, 1, 1}, {20000, 20000, 20000}, true};
constexpr ShapeBox sizeable{{32, 32, 32}, {20000, 20000, 20000}, true};
constexpr ShapeBox deep{{8, 64, 16384}, {1024, 1024, 262144}};
constexpr ShapeBox shallow{{4096, 64, 64}, {131072, 16384, 1024}};
constexpr ShapeBox batched{{16, 64, 64, 4}, {1024, 1024, 1024, 512}};

/// The problems take these in turn. The first is always aligned.
constexpr std::array regions{&prompts,  &anything, &layers,   &layers,   &sizeable, &anything, &prompts,
                             &layers,   &deep,     &layers,   &anything, &prompts,  &layers,   &sizeable,
                             &anything, &prompts,  &layers,   &shallow,  &layers,   &anything, &sizeable,
                             &prompts,  &layers,   &anything, &batched};

/// Scientific codes have no layers, and their matrices are more often square.
constexpr ShapeBox dense{{128, 128, 128}, {6000, 6000, 6000}, true};
constexpr ShapeBox even{{256, 256, 256}, {8192, 8192, 8192}};
constexpr std::array wide_regions{&even,    &dense, &anything, &dense, &sizeable, &dense,
                                  &batched, &even,  &deep,     &dense, &shallow,  &anything};

Shape shape_in(const ShapeBox& region, int64_t index, bool is_m_contiguous) {
  const auto size = [&](int64_t Shape::*axis, int64_t base) {
    const auto least = static_cast<double>(region.least.*axis);
    return std::llround(least * std::pow(static_cast<double>(region.most.*axis) / least, halton(index, base)));
  };
  Shape shape{size(&Shape::m, 2), size(&Shape::n, 3), size(&Shape::k, 5), size(&Shape::batch, 7)};

  // Each alignment has binaries of its own, so a ragged size is odd, or for a third of the shapes twice an odd number.
  const int64_t unit = halton(index, 11) < 1.0 / 3 ? 2 : 1;
  const auto fit = [&](int64_t length, int64_t base, double ragged_share) {
    return halton(index, base) < ragged_share ? length / (2 * unit) * (2 * unit) + unit : round_up(length, 16);
  };
  if (is_m_contiguous) shape.m = fit(shape.m, 13, region.is_ragged || &region == &layers ? 0.7 : 0);
  shape.n = region.is_ragged ? fit(shape.n, 17, 0.8) : round_up(shape.n, 64);
  shape.k = region.is_ragged ? fit(shape.k, 19, 0.8) : round_up(shape.k, 64);
  return shape;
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
    gemm.shape = shape_in(*region, next->second++, !gemm.a.k_major);
    gemm.align_as_contiguous();
    const Problem problem = to_problem(gemm);
    if (gemm.flops() <= arithmetic.most_flops && largest_matrix_bytes(gemm) <= most_matrix_bytes &&
        std::ranges::count(problems, problem) == 0)
      problems.push_back(problem);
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
