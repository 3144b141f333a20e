#include "measure/findings.hpp"

#include <fmt/core.h>

#include <cmath>

namespace autotune {
namespace {

/// Two digits, and never less than the value.
std::string rounded_up(double value) { return fmt::format("{:.2g}", value * 1.06); }

std::string describe_tolerances(const Buffer& buffer, const Findings& findings) {
  const std::optional<Expectation>& right = buffer.expectation;
  const double absolute = right ? right->absolute.value_or(0) : 0;
  const std::string given = right ? fmt::format("atol {:.2g}, rtol {:.2g}; ", absolute, right->relative) : "";
  const double ratio = findings.worst_ratio;
  if (!std::isfinite(findings.worst_error)) return given + "no tolerance would pass";
  if (!right) return fmt::format("{} times the tolerance would pass", rounded_up(ratio));
  if (!std::isfinite(ratio) || right->relative == 0)
    return fmt::format("{}atol = {} would pass", given, rounded_up(findings.worst_error));
  return fmt::format("{}atol = {} with rtol = {} would pass", given, rounded_up(absolute * ratio),
                     rounded_up(right->relative * ratio));
}

/// The indices of an unordered output are those that it has once it is sorted.
std::string indexed_name(const Buffer& buffer) { return buffer.is_unordered() ? "sorted " + buffer.name : buffer.name; }

}  // namespace

std::string describe_elements(const Buffer& buffer, const Elements& elements) {
  if (elements.count == 1) return fmt::format("1 element of {} (index {})", indexed_name(buffer), elements.last);
  const bool is_run = elements.last - elements.first() + 1 == elements.count;
  return fmt::format("{} elements of {} ({}indices {} to {})", elements.count, indexed_name(buffer),
                     is_run ? "" : "among ", elements.first(), elements.last);
}

std::string describe_wrong(const Buffer& buffer, const Findings& findings) {
  const int digits = size_of(buffer.type) == 8 || is_integer(buffer.type) ? 17 : 9;
  const std::string which = findings.wrong.count == 1 ? fmt::format("1 element of {} is wrong,", indexed_name(buffer))
                                                      : fmt::format("{} elements of {} are wrong, the first",
                                                                    findings.wrong.count, indexed_name(buffer));
  // A floating-point output that is only written starts as NaNs.
  const bool may_be_unwritten = std::isnan(findings.shown_found) && buffer.access == Buffer::Access::Write;
  const std::string found =
      may_be_unwritten ? "NaN or nothing written" : fmt::format("{:.{}g}", findings.shown_found, digits);
  return fmt::format("{} at index {}: expected {:.{}g}, found {} ({})", which, findings.wrong.first(),
                     findings.shown_expected, digits, found, describe_tolerances(buffer, findings));
}

std::string describe_misplaced(const Buffer& buffer, const Elements& written, const Elements& by_reference) {
  // A byte too often equals the poison by chance.
  if (!buffer.is_unordered() || buffer.expectation->file || size_of(buffer.type) == 1) return {};
  if (written.first() == by_reference.first() && written.last == by_reference.last) return {};
  return fmt::format("it wrote {} from index {} to {}, and the reference from {} to {}", buffer.name, written.first(),
                     written.last, by_reference.first(), by_reference.last);
}

std::string describe_damage(const Buffer& buffer) {
  return (buffer.access == Buffer::Access::Read ? "wrote into or around the input " : "wrote outside ") + buffer.name;
}

std::string describe_unwritten(const Buffer& buffer, const Findings& findings) {
  const Elements& elements = findings.unwritten;
  if (elements.count == 0) return {};
  const char* verb = elements.count == 1 ? "was" : "were";
  if (buffer.is_unordered()) {
    if (buffer.access != Buffer::Access::Write) return {};
    return fmt::format("{} of the {} elements of {} {} never written", elements.count, buffer.count, buffer.name, verb);
  }
  if (buffer.access == Buffer::Access::Write)
    return fmt::format("{} {} never written", describe_elements(buffer, elements), verb);
  // An update may well leave some values as they were. Only a run at the end suggests a missed tail.
  const bool is_tail = elements.first() + elements.count == static_cast<uint64_t>(buffer.count);
  return is_tail ? fmt::format("{} {} never changed", describe_elements(buffer, elements), verb) : "";
}

}  // namespace autotune
