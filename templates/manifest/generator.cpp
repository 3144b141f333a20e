#include "manifest/generator.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "manifest/plan.hpp"
#include "support/failure.hpp"

namespace autotune::manifest {
namespace {

std::optional<uint64_t> element_bits(const Datum& value, ElementType type) {
  const auto* whole = std::get_if<int64_t>(&value);
  const auto* real = std::get_if<double>(&value);
  if ((whole == nullptr && real == nullptr) || type == ElementType::E4M3) return std::nullopt;
  if (!is_integer(type)) return real_bits(whole != nullptr ? static_cast<double>(*whole) : *real, type);
  if (whole == nullptr && !(std::abs(*real) < 0x1p63)) return std::nullopt;
  const int64_t number = whole != nullptr ? *whole : static_cast<int64_t>(*real);
  return can_hold(type, number) ? std::optional(static_cast<uint64_t>(number)) : std::nullopt;
}

uint64_t generate_element(const Formula& formula, ElementType type, int64_t index) {
  try {
    const Datum value = formula.expression.evaluate(std::array{Datum(index)});
    if (const std::optional<uint64_t> bits = element_bits(value, type)) return *bits;
    refuse_input(fmt::format("{} cannot be stored as {}", expression::to_text(value), name_of(type)));
  } catch (const Failure& failure) {
    formula.place.refuse(fmt::format("{}, in `{}` with i={}", failure.what(), formula.text, index));
  }
}

}  // namespace

Formula read_generator(const Node& table) {
  table.allow_only({"formula"});
  const Node& node = table.at("formula");
  try {
    return {expression::Expression(node.scalar, std::array{expression::Name{"i"}}), node.scalar, node.place};
  } catch (const Failure& failure) {
    node.place.refuse(failure.what());
  }
}

DataFile generated_elements(const Formula& formula, ElementType type, int64_t count) {
  if (count > 0) {
    for (const int64_t index : {int64_t{0}, count - 1}) generate_element(formula, type, index);
  }
  return {.generate = [formula, type](int64_t offset, std::span<char> bytes) {
    const auto size = static_cast<size_t>(size_of(type));
    int64_t index = offset / size_of(type);
    for (size_t at = 0; at < bytes.size(); at += size) {
      const uint64_t bits = generate_element(formula, type, index++);
      std::memcpy(&bytes[at], &bits, size);
    }
  }};
}

}  // namespace autotune::manifest
