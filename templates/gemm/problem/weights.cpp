#include "gemm/problem/weights.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::gemm {

bool WeightFormat::is_valid() const {
  if (code == WeightCode::Mxfp4) return group == 32 && scale_type == ElementType::U8 && !has_zeros;
  if (group != 32 && group != 64 && group != 128) return false;
  if (code == WeightCode::E4m3) return scale_type == ElementType::F32 && !has_zeros;
  return code == WeightCode::Int4 && scale_type <= ElementType::BF16;
}

std::string WeightFormat::name() const {
  std::string text(weight_code_names[static_cast<size_t>(code)]);
  if (code == WeightCode::Int4 || code == WeightCode::E4m3) text += fmt::format("+g{}", group);
  if (code == WeightCode::Int4) text += fmt::format("+{}{}", name_of(scale_type), has_zeros ? "+zeros" : "");
  return text;
}

WeightFormat WeightFormat::read(std::string_view text, ElementType activations) {
  const std::vector<std::string> parts = split(text, "+, ");
  const std::string first = parts.empty() ? "" : standard_type_name(parts[0]);
  const auto code =
      static_cast<WeightCode>(index_of_name("weights", lower_case(first) == "fp8" ? "e4m3" : first, weight_code_names));
  if (code == WeightCode::None && parts.size() == 1) return {};

  WeightFormat format{.code = code, .group = 128};
  if (code == WeightCode::Int4 && size_of(activations) == 2) format.scale_type = activations;
  if (code == WeightCode::Mxfp4) format = {.code = code, .scale_type = ElementType::U8, .group = 32};
  constexpr std::array<std::string_view, 7> options{"f32", "f16", "bf16", "g32", "g64", "g128", "zeros"};
  for (const std::string& part : std::span(parts).subspan(1)) {
    const std::string option = standard_type_name(part);
    // The nearest name to g16 would be f16.
    if (lower_case(option).starts_with('g') && std::ranges::count(options, lower_case(option)) == 0) {
      refuse_input(fmt::format(
          "weights '{}' need g32, g64 or g128: the largest that divides the checkpoint's group size", text));
    }
    const size_t index = index_of_name("option of weights", option, options);
    if (index < 3) {
      format.scale_type = static_cast<ElementType>(index);
    } else if (index < 6) {
      format.group = static_cast<uint8_t>(32 << (index - 3));
    } else {
      format.has_zeros = true;
    }
  }
  if (!format.is_valid()) {
    refuse_input(fmt::format(
        "weights '{}' are not a known format; only int4 takes a type of scales or zeros, and mxfp4 has groups of 32",
        text));
  }
  return format;
}

}  // namespace autotune::gemm
