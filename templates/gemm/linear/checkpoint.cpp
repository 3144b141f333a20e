#include "gemm/linear/checkpoint.hpp"

#include <algorithm>
#include <numeric>

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

Objection Checkpoint::why_unsupported() const {
  if (std::min({n, k, count}) < 1) return "n, k and count must be positive";
  if (static_cast<double>(n) * static_cast<double>(k) * static_cast<double>(count) >= most_operand_bytes)
    return "the weights must number less than 2^40";
  if (layout >= Layout::Mxfp4 && has_zeros) return "only int4 weights have zero points";
  if (layout == Layout::Mxfp4) return k % 32 == 0 ? Objection() : "MXFP4 needs a k that is a multiple of 32";
  if (scale_type > ElementType::BF16) return "the scales must be f16, bf16 or f32";
  if (scale_k < 1 || (scale_k < k && scale_k % 32 != 0))
    return "the inputs that share a scale must be a multiple of 32, or all of them";
  if (scale_n < 1 || (scale_n > 1 && layout != Layout::Fp8)) return "only FP8 weights share a scale among outputs";
  return std::nullopt;
}

WeightFormat Checkpoint::format() const {
  if (layout == Layout::Mxfp4) return {.code = WeightCode::Mxfp4, .scale_type = ElementType::U8, .group = 32};
  // A scale that serves more inputs than a unit has is stored in each unit.
  const auto group = static_cast<uint8_t>(scale_k >= k ? unit_k : std::gcd(scale_k, unit_k));
  if (layout == Layout::Fp8) return {.code = WeightCode::E4m3, .group = group};
  return {.code = WeightCode::Int4, .scale_type = scale_type, .has_zeros = has_zeros, .group = group};
}

Plan Checkpoint::plan(const DeviceFacts& device) const {
  const WeightFormat to = format();
  const bool is_mxfp4 = layout == Layout::Mxfp4;
  const int64_t units = bytes() / to.unit_bytes();
  const auto constants = [](std::initializer_list<int64_t> values) {
    Words words;
    std::ranges::transform(values, std::back_inserter(words), Word::constant);
    return words;
  };
  return {{{.kernel = {built_in_program("gemm/linear/reorder.cu"), "reorder_weights", {}, architecture_name(device)},
            .grid = {std::min<int64_t>(units, 1 << 20)},
            .block = {256},
            .arguments = {Words{Word::slot(Values), Word::slot(Scales), Word::slot(Zeros)},
                          constants({static_cast<int64_t>(layout), static_cast<int64_t>(scale_type), n, k,
                                     is_mxfp4 ? 32 : std::min(scale_k, k), is_mxfp4 ? 1 : std::min(scale_n, n)}),
                          constants({units, to.unit_bytes(), to.unit_value_bytes(), to.group, size_of(to.scale_type),
                                     int64_t{has_zeros}}),
                          Words{Word::slot(Reordered)}}}}};
}

}  // namespace autotune::gemm
