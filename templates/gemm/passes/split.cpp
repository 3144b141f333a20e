#include "gemm/passes/split.hpp"

#include <algorithm>

namespace autotune::gemm {
namespace {

constexpr int64_t split_threads = 1024;
constexpr int64_t split_piece = 8;

int64_t padded_length(Storage storage) { return round_up(storage.length, 64); }

int64_t split_pieces(Storage storage) {
  return storage.matrices * storage.lines * padded_length(storage) / split_piece;
}

Location reserve_terms(Plan& plan, Storage storage) {
  const int64_t matrix = storage.lines * padded_length(storage);
  return {plan.reserve_scratch(storage.matrices * split_terms * matrix * size_of(ElementType::BF16)),
          Word::constant(padded_length(storage)), Word::constant(matrix)};
}

/// The rows of A or columns of B, with their padding.
int64_t padded_lines(Storage storage, bool k_major) { return round_up(k_major ? storage.lines : storage.length, 64); }

int64_t line_groups(const Gemm& gemm) {
  constexpr int64_t group = 32;
  const auto of = [&](Storage storage, bool k_major) {
    return storage.matrices * padded_lines(storage, k_major) / group;
  };
  return of(gemm.stored_a(), gemm.a.k_major) + of(gemm.stored_b(), gemm.b.k_major);
}

Words reserve_scales(Plan& plan, Storage storage, const Operand& operand) {
  const int64_t lines = padded_lines(storage, operand.k_major);
  return {plan.reserve_scratch(storage.matrices * lines * 4), Word::constant(operand.is_shared ? 0 : lines)};
}

Words splitting_words(const Location& source, const Location& terms, const Words& scales, Storage storage) {
  Words words = source.words();
  words.insert(words.end(), {terms.address, Word::constant(storage.matrices), Word::constant(storage.lines),
                             Word::constant(storage.length), Word::constant(padded_length(storage) / split_piece)});
  words.insert(words.end(), scales.begin(), scales.end());
  return words;
}

}  // namespace

Objection why_not_split(const Gemm& gemm) {
  // The dropped products and the tensor cores' truncation cost a few dozen roundings, however short K is.
  // SGEMM's bound allows K of them.
  if (gemm.shape.k < 128) return "split keeps SGEMM's error bound only from K = 128";
  if (tile_count(gemm.shape, {32, 32}) > int64_t{1} << 27)
    return "C has too many tiles for the FMA kernel that stands by";
  if (std::max(split_pieces(gemm.stored_a()), split_pieces(gemm.stored_b())) > int64_t{1} << 31) {
    return "split takes operands of at most 2^34 elements";
  }
  return std::nullopt;
}

Inputs add_split(Plan& plan, const Gemm& gemm, const DeviceFacts& device, SplitTerms terms) {
  const bool has_scales = terms == SplitTerms::F16OrBf16;
  const int64_t blocks_per_sm = device.threads_per_sm / split_threads;
  const int64_t pieces = std::max(split_pieces(gemm.stored_a()), split_pieces(gemm.stored_b()));
  const int64_t split_blocks = std::min(ceil_div(pieces, split_threads), device.sm_count * blocks_per_sm);
  const int64_t first_blocks = has_scales ? std::min(line_groups(gemm), device.sm_count * blocks_per_sm) : split_blocks;

  const Words guard{plan.reserve_scratch(first_blocks * 8), Word::constant(first_blocks)};
  Inputs inputs{reserve_terms(plan, gemm.stored_a()), reserve_terms(plan, gemm.stored_b()), guard};
  if (has_scales) {
    inputs.a_scales = reserve_scales(plan, gemm.stored_a(), gemm.a);
    inputs.b_scales = reserve_scales(plan, gemm.stored_b(), gemm.b);
  }

  const auto add = [&](std::string_view path, const char* entry, int64_t blocks) {
    Launch& launch = plan.launches.emplace_back();
    launch.kernel = {built_in_program(path),
                     entry,
                     {{"THREADS", split_threads},
                      {"BLOCKS_PER_SM", blocks_per_sm},
                      {"HAS_SCALES", int64_t{has_scales}},
                      {"A_K_MAJOR", int64_t{has_scales && gemm.a.k_major}},
                      {"B_K_MAJOR", int64_t{has_scales && gemm.b.k_major}},
                      {"A_ALIGNED", int64_t{gemm.a.alignment == best_alignment}},
                      {"B_ALIGNED", int64_t{gemm.b.alignment == best_alignment}}},
                     architecture_name(device)};
    launch.grid.x = blocks;
    launch.block.x = split_threads;
    launch.dependent = device.overlaps_kernels();
    launch.arguments = {splitting_words(given_a, inputs.a, inputs.a_scales, gemm.stored_a()),
                        splitting_words(given_b, inputs.b, inputs.b_scales, gemm.stored_b()), guard};
  };
  if (has_scales) add("gemm/passes/scale_lines.cu", "scale_lines", first_blocks);
  add("gemm/passes/split.cu", "split_f32", split_blocks);
  plan.launches.back().arguments.emplace_back(Words{Word::constant(gemm.shape.k)});
  return inputs;
}

Cost split_cost(const Gemm& gemm, const DeviceFacts& device, SplitTerms terms) {
  constexpr Seconds launch_time{2.5e-6};
  const auto elements =
      static_cast<double>((split_pieces(gemm.stored_a()) + split_pieces(gemm.stored_b())) * split_piece);
  if (terms == SplitTerms::Bf16)
    return {.pass_launches = 2 * launch_time, .pass_traffic = device.transfer_time(elements * (4 + split_terms * 2))};
  // A block scales whole lines, so few lines leave SMs idle. Half of the SMs can keep memory busy.
  const double idling =
      std::max(static_cast<double>(device.sm_count) / 2 / static_cast<double>(line_groups(gemm)), 1.0);
  return {.pass_launches = 4 * launch_time, .pass_traffic = device.transfer_time(elements * (4 * idling + 4 + 2 * 2))};
}

}  // namespace autotune::gemm
