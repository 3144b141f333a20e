#include "gemm/passes/passes.hpp"

#include <algorithm>

#include "gemm/families/family.hpp"

namespace autotune::gemm {
namespace {

constexpr std::array<int64_t, 25> split_counts{1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13,
                                               14, 16, 18, 20, 22, 24, 26, 28, 32, 48, 64, 128};
constexpr std::array<std::string_view, 4> repack_names{"none", "a", "b", "both"};

/// Whether the kernel cannot read A, and B, as they are.
std::pair<bool, bool> must_repack(const Gemm& gemm, Needs needs, bool swaps) {
  const auto must = [&](bool is_kernels_a, const Operand& operand) {
    const bool has_readable_layout = operand.k_major || !needs.k_major || (is_kernels_a && needs.transposes_a);
    const bool has_readable_lines =
        operand.alignment == best_alignment || !needs.aligned || (is_kernels_a && needs.shifts_a);
    return !needs.terms && !(has_readable_layout && has_readable_lines);
  };
  return {must(!swaps, gemm.a), must(swaps, gemm.b)};
}

// The key does not hold leading dimensions, so this takes the lines to be contiguous.
bool straddles(Storage storage) {
  const int64_t bytes = storage.line_bytes();
  return storage.alignment < best_alignment || (bytes % repacked_alignment != 0 && bytes >= shortest_padded_line);
}

bool gains_by_repack(Needs needs, bool k_major, Storage storage) {
  return !needs.terms && (straddles(storage) || (needs.k_major && !k_major));
}

}  // namespace

Parameter split_k_parameter() {
  Parameter parameter{"split_k", {split_counts.begin(), split_counts.end()}};
  parameter.values.emplace_back("stream");
  return parameter;
}

Parameter repack_parameter() {
  Parameter parameter{"repack", {}};
  for (const std::string_view name : repack_names) parameter.values.emplace_back(std::string(name));
  return parameter;
}

Parameter swap_parameter() { return {"swap", {0, 1}}; }

Objection why_not_on_tensor_cores(const Gemm& gemm) {
  if (const Objection objection = why_not_tiled(gemm.shape)) return objection;
  if (gemm.input_type() == ElementType::F32 && gemm.math == Math::Fma)
    return "it serves f32 only with split or tf32 math";
  return gemm.math == Math::Split ? why_not_split(gemm) : std::nullopt;
}

// Only 16-bit elements can be transposed on their way from shared memory.
Needs tensor_needs(const Gemm& gemm) {
  return {.k_major = size_of(term_type(gemm)) != 2, .terms = gemm.math == Math::Split};
}

ElementType term_type(const Gemm& gemm) { return gemm.math == Math::Split ? ElementType::BF16 : gemm.input_type(); }

Kernel Call::kernel(std::string architecture, std::string_view path, std::string entry, Settings macros) const {
  const auto batch_step = [&](bool is_shared) { return term == gemm.input_type() ? 1 : is_shared ? 0 : split_terms; };
  macros.insert(macros.end(), {{"DIVIDES_K", int64_t{divides_k}},
                               {"SEGMENTS_K", int64_t{segments_k}},
                               {"TERM_TYPE", std::string(name_of(term))},
                               {"A_BATCH_STEP", batch_step(gemm.a.is_shared)},
                               {"B_BATCH_STEP", batch_step(gemm.b.is_shared)}});
  return make_kernel(gemm, std::move(architecture), path, std::move(entry), std::move(macros), output);
}

Launch Call::launch(const DeviceFacts& device, std::string_view path, std::string entry, Settings macros,
                    int64_t threads, std::initializer_list<Words> more) const {
  Launch made{.kernel = kernel(architecture_name(device), path, std::move(entry), std::move(macros)),
              .grid = {items},
              .block = {threads},
              .dependent = device.overlaps_kernels()};
  made.arguments = {shape_words(gemm.shape), inputs.a.words(), inputs.b.words(), epilogue_words(output), schedule};
  made.arguments.insert(made.arguments.end(), more.begin(), more.end());
  return made;
}

Passes::Passes(const Gemm& gemm, const DeviceFacts& device, Needs needs, const Config& config)
    : gemm_(gemm), device_(device), needs_(needs), view_(gemm) {
  if (const Value* splits = find_value(config, "split_k")) {
    splits_ = std::holds_alternative<int64_t>(*splits) ? std::get<int64_t>(*splits) : stream_k;
  }
  if (const auto* which = std::get_if<std::string>(find_value(config, "repack"))) {
    const auto mode = [&](bool k_major) { return needs.k_major && !k_major ? Repack::Transpose : Repack::Copy; };
    if (*which == "a" || *which == "both") repacks_.a = mode(gemm.a.k_major);
    if (*which == "b" || *which == "both") repacks_.b = mode(gemm.b.k_major);
  }
  if (const Value* products = find_value(config, "products");
      needs.terms && products != nullptr && *products == Value(3))
    terms_ = SplitTerms::F16OrBf16;
  if (needs.terms || repacks_.a != Repack::None) view_.a.alignment = best_alignment;
  if (needs.terms || repacks_.b != Repack::None) view_.b.alignment = best_alignment;
  if (repacks_.a == Repack::Transpose) view_.a.k_major = true;
  if (repacks_.b == Repack::Transpose) view_.b.k_major = true;
  if (const auto* swaps = std::get_if<int64_t>(find_value(config, "swap")); swaps != nullptr && *swaps != 0) {
    view_ = view_.swapped();
    output_ = Output::Transposed;
  }
}

double Passes::straddling() const {
  if (needs_.terms) return 1;
  return 1 + 0.4 * (int{repacks_.a == Repack::None && straddles(gemm_.stored_a())} +
                    int{repacks_.b == Repack::None && straddles(gemm_.stored_b())});
}

Objection Passes::why_not_read(Repack repack, bool is_required, bool k_major, Storage storage) const {
  if (is_required) {
    return repack == Repack::None ? Objection("an input's alignment or layout needs it repacked") : std::nullopt;
  }
  const bool gains = gains_by_repack(needs_, k_major, storage);
  return repack != Repack::None && !gains ? Objection("an input gains nothing by being repacked") : std::nullopt;
}

Objection Passes::why_invalid(const Cover& cover) const {
  const auto [must_a, must_b] = must_repack(gemm_, needs_, output_ == Output::Transposed);
  if (const Objection objection = why_not_read(repacks_.a, must_a, gemm_.a.k_major, gemm_.stored_a())) return objection;
  if (const Objection objection = why_not_read(repacks_.b, must_b, gemm_.b.k_major, gemm_.stored_b())) return objection;
  if (const Objection objection = why_not_repacked(gemm_, repacks_)) return objection;
  return k_partition(cover).why_invalid();
}

Cost Passes::cost(const KPartition& k_partition) const {
  Cost made = needs_.terms ? split_cost(gemm_, device_, terms_) : repack_cost(gemm_, device_, repacks_);
  made.add(k_partition.reduction_cost(device_));
  return made;
}

Plan Passes::plan(const Cover& cover, const std::function<Launch(const Call&)>& multiply) const {
  Plan plan;
  Inputs inputs{given_a, given_b};
  if (needs_.terms) inputs = add_split(plan, gemm_, device_, terms_);
  if (repacks_.any()) inputs = add_repack(plan, gemm_, device_, repacks_);
  if (output_ == Output::Transposed) {
    std::swap(inputs.a, inputs.b);
    std::swap(inputs.a_scales, inputs.b_scales);
  }

  const KPartition tiles = k_partition(cover);
  const Words schedule = tiles.schedule(tiles.divides_k() ? plan.reserve_scratch(tiles.partial_bytes()) : Word());
  plan.main_launch = plan.launches.size();
  const auto add_kernel = [&](ElementType term) {
    plan.launches.push_back(
        multiply({view_, output_, inputs, schedule, tiles.items(), tiles.divides_k(), tiles.segments_k(), term}));
  };
  if (terms_ == SplitTerms::F16OrBf16) add_kernel(ElementType::F16);
  add_kernel(needs_.terms ? term_type(gemm_) : gemm_.input_type());

  if (tiles.divides_k()) plan.launches.push_back(tiles.reduction(view_, output_, device_, schedule, inputs.guard));
  if (needs_.terms) plan.launches.push_back(fma_fallback(gemm_, device_, inputs.guard));
  return plan;
}

std::string_view least_repack(const Gemm& gemm, Needs needs, bool swaps) {
  const auto [a, b] = must_repack(gemm, needs, swaps);
  return repack_names[size_t{a} + 2 * size_t{b}];
}

void fit_repack(Config& config, const Gemm& gemm, Needs needs) {
  const Value* swap = find_value(config, "swap");
  const auto [must_a, must_b] = must_repack(gemm, needs, swap != nullptr && *swap == Value(1));
  const auto named = std::ranges::find(repack_names, word(config, "repack")) - repack_names.begin();
  const bool a = must_a || (named % 2 == 1 && gains_by_repack(needs, gemm.a.k_major, gemm.stored_a()));
  const bool b = must_b || (named / 2 == 1 && gains_by_repack(needs, gemm.b.k_major, gemm.stored_b()));
  set_value(config, "repack", std::string(repack_names[size_t{a} + 2 * size_t{b}]));
}

int64_t split_count_within(int64_t most) {
  return *std::prev(std::ranges::upper_bound(split_counts, std::max<int64_t>(most, 1)));
}

int64_t filling_split_k(const Shape& shape, Tile tile, int64_t workers, int64_t least_depth) {
  return split_count_within(std::min(workers / tile_count(shape, tile), shape.k / least_depth));
}

}  // namespace autotune::gemm
