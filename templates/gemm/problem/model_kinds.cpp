#include "gemm/problem/model_kinds.hpp"

#include <algorithm>
#include <cmath>

#include "support/halton.hpp"
#include "support/text.hpp"

namespace autotune::gemm {
namespace {

constexpr size_t problems_per_kind = 48;

bool is_gated(const Settings& variant) {
  Epilogue epilogue;
  if (find_value(variant, "epilogue") != nullptr) epilogue.set_steps(word(variant, "epilogue"));
  return epilogue.is_gated();
}

Gemm usual_product(const Settings& kind) {
  const auto has = [&](std::string_view key) { return find_value(kind, key) != nullptr; };
  const ElementType type = type_named("dtype", word(kind, "dtype"));
  Gemm gemm = plain_product({}, type, default_output(type));
  gemm.set_layout(word(kind, "layout"));
  if (has("along")) gemm.grouping = static_cast<Grouping>(index_of_name("along", word(kind, "along"), grouping_names));
  if (has("scaling")) gemm.set_scaling(word(kind, "scaling"));
  if (has("weights")) gemm.weights = WeightFormat::read(word(kind, "weights"), type);
  if (has("epilogue")) gemm.epilogue.set_steps(word(kind, "epilogue"));
  return gemm;
}

/// Each size is log-uniform, and the widths are multiples of 128.
Shape model_shape(const Gemm& gemm, int64_t index) {
  const auto size = [&](double least, double most, int64_t base) {
    return least * std::pow(most / least, halton(index, base));
  };
  const auto width = [&](double least, double most, int64_t base) {
    return round_up(std::llround(size(least, most, base)), scale_block);
  };
  if (gemm.grouping == Grouping::None) {
    // cuBLAS, the baseline, takes block scales only for multiples of 4 rows.
    const int64_t m = round_up(std::llround(size(1, 16384, 2)), varies_along_k(gemm.a.scaling) ? 4 : 1);
    return {m, width(768, 32768, 3), width(1024, 16384, 5)};
  }
  const auto groups = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size(8, 512, 7))));
  const double mean_rows = gemm.grouping == Grouping::K ? size(32, 2048, 2) : size(1.0 / 16, 2048, 2);
  const int64_t rows = std::llround(std::ceil(mean_rows * static_cast<double>(groups)));
  if (gemm.grouping == Grouping::K) return {width(512, 8192, 3), width(512, 8192, 5), rows, groups};
  return {rows, width(512, 16384, 3), width(512, 8192, 5), groups};
}

/// At most about a millisecond on an H100. A layer's experts may take a GiB; its result also needs room for the
/// reference.
bool is_quick_to_measure(const Gemm& gemm) {
  const double most_bytes = gemm.grouping == Grouping::None ? 256 << 20 : 1 << 30;
  return gemm.flops() <= 4e11 && std::max(gemm.stored_a().bytes(), gemm.stored_b().bytes()) <= most_bytes &&
         gemm.stored_c().bytes() <= (gemm.grouping == Grouping::K ? 512 << 20 : 256 << 20);
}

}  // namespace

bool is_plain(const Settings& variant) {
  const auto has = [&](std::string_view key) { return find_value(variant, key) != nullptr; };
  return !has("along") && !has("scaling") && !has("weights") && !is_gated(variant);
}

std::vector<Settings> model_kinds(Grouping grouping) {
  std::vector<Settings> all;
  const auto add = [&](const char* type, const char* layout, const std::optional<Setting>& form = std::nullopt) {
    Settings& kind = all.emplace_back(Settings{{"dtype", type}, {"layout", layout}});
    if (grouping != Grouping::None)
      kind.push_back({"along", std::string(grouping_names[static_cast<size_t>(grouping)])});
    if (form) kind.push_back(*form);
  };
  for (const char* type : {"bf16", "f16"}) {
    if (grouping == Grouping::None) add(type, "nt", Setting{"epilogue", "swiglu"});
    if (grouping == Grouping::M) add(type, "nt");
    if (grouping != Grouping::None) add(type, grouping == Grouping::M ? "nn" : "tn");
  }
  if (grouping == Grouping::K) return all;
  for (const char* scaling : {"row", "block"}) add("e4m3", "nt", Setting{"scaling", scaling});
  for (const char* type : {"bf16", "f16"}) {
    for (const char* code : {"int4", "mxfp4", "e4m3"}) add(type, "nt", Setting{"weights", code});
  }
  return all;
}

// A gate changes only the epilogue, so it makes a kind only of a product that would otherwise be plain.
std::optional<Settings> model_kind_of(const Settings& variant) {
  const auto has = [&](std::string_view key) { return find_value(variant, key) != nullptr; };
  if (has("align_a") && std::min(integer(variant, "align_a"), integer(variant, "align_b")) < best_alignment)
    return std::nullopt;
  Settings kind;
  for (const char* key : {"dtype", "layout", "along", "scaling", "weights"}) {
    if (has(key)) kind.push_back({key, word(variant, key)});
  }
  if (has("weights")) kind.back().value = split(word(variant, "weights"), "+").at(0);
  if (is_plain(kind)) kind.push_back({"epilogue", "swiglu"});
  return kind;
}

std::vector<Problem> model_problems(const Settings& kind, size_t multiple) {
  Gemm gemm = usual_product(kind);
  std::vector<Problem> problems;
  for (int64_t index = 1; problems.size() < problems_per_kind * multiple; ++index) {
    gemm.shape = model_shape(gemm, index);
    if (!is_quick_to_measure(gemm)) continue;
    if (Problem problem = to_problem(gemm); std::ranges::count(problems, problem) == 0)
      problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace autotune::gemm
