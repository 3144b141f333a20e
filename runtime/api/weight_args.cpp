#include "api/weight_args.hpp"

#include "api/checks.hpp"
#include "gemm/problem/gemm.hpp"

namespace autotune {

gemm::WeightFormat read_weight_format(const autotune_weight_format& given) {
  using checks::require;
  using enum gemm::WeightCode;
  const auto code = checks::read_enum<gemm::WeightCode>("weights.code", given.code, AUTOTUNE_WEIGHTS_E4M3);
  if (code == None) return {};
  const auto check = [&](bool holds, const char* field, int32_t value) {
    require(holds, "weights.{} is {}, which {} weights cannot have; autotune_checkpoint_format gives the format", field,
            value, gemm::weight_code_names[static_cast<size_t>(code)]);
  };
  const int32_t group = given.group_size;
  const int32_t type = given.scale_dtype;
  check(group == 32 || (code != Mxfp4 && (group == 64 || group == 128)), "group_size", group);
  check(code == Int4 ? type >= AUTOTUNE_F32 && type <= AUTOTUNE_BF16
                     : type == (code == Mxfp4 ? int32_t{AUTOTUNE_U8} : int32_t{AUTOTUNE_F32}),
        "scale_dtype", type);
  check(given.zero_points == 0 || (code == Int4 && given.zero_points == 1), "zero_points", given.zero_points);
  return {.code = code,
          .scale_type = static_cast<ElementType>(type),
          .has_zeros = given.zero_points == 1,
          .group = static_cast<uint8_t>(group)};
}

autotune_weight_format to_weight_format(const gemm::WeightFormat& format) {
  return {static_cast<int32_t>(format.code), format.group, static_cast<int32_t>(format.scale_type),
          int32_t{format.has_zeros}};
}

gemm::Checkpoint read_checkpoint(const autotune_checkpoint& given) {
  using Layout = gemm::Checkpoint::Layout;
  gemm::Checkpoint checkpoint{.layout = checks::read_enum<Layout>("layout", given.layout, AUTOTUNE_CHECKPOINT_FP8),
                              .has_zeros = given.zero_points != nullptr,
                              .n = given.n,
                              .k = given.k,
                              .count = given.count,
                              .scale_k = given.scale_k,
                              .scale_n = given.scale_n};
  if (checkpoint.layout != Layout::Mxfp4)
    checkpoint.scale_type = checks::read_enum<ElementType>("scale_dtype", given.scale_dtype, AUTOTUNE_BF16);
  if (const Objection objection = checkpoint.why_unsupported()) {
    checks::refuse("{}; n is {}, k is {}, count is {}, scale_k is {}, scale_n is {}, and zero_points is {}", *objection,
                   given.n, given.k, given.count, given.scale_k, given.scale_n, checkpoint.has_zeros ? "set" : "NULL");
  }
  return checkpoint;
}

ReorderSlots reorder_slots(const autotune_checkpoint& given, void* weights) {
  const auto address = [](const char* field, const void* pointer, int64_t alignment) {
    checks::require(pointer != nullptr, "{} is NULL", field);
    return checks::aligned_address(field, pointer, alignment);
  };
  // Eight int4 values or zero points fill a 32-bit word. The other layouts hold bytes.
  const int64_t word_bytes = given.layout >= AUTOTUNE_CHECKPOINT_MXFP4 ? 1 : 4;
  const int64_t scale_bytes =
      given.layout == AUTOTUNE_CHECKPOINT_MXFP4 ? 1 : size_of(static_cast<ElementType>(given.scale_dtype));
  ReorderSlots slots{};
  slots[gemm::Checkpoint::Values] = address("values", given.values, word_bytes);
  slots[gemm::Checkpoint::Scales] = address("scales", given.scales, scale_bytes);
  slots[gemm::Checkpoint::Zeros] = checks::aligned_address("zero_points", given.zero_points, word_bytes);
  slots[gemm::Checkpoint::Reordered] = address("weights", weights, gemm::best_alignment);
  checks::require(weights != given.values, "weights is also values; the reordering cannot be done in place");
  return slots;
}

}  // namespace autotune
