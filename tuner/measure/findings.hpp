#pragma once

#include <string>

#include "core/test_case.hpp"

namespace autotune {

/// The layouts match device/findings.cuh, which describes the fields.
struct Elements {
  uint64_t count = 0;
  uint64_t first_inverted = 0;
  uint64_t last = 0;

  uint64_t first() const { return ~first_inverted; }
};

struct Findings {
  Elements wrong;
  Elements intruded;
  Elements unwritten;
  uint64_t damaged = 0;
  uint64_t compared = 0;
  uint64_t not_numbers = 0;
  double squared_error = 0;
  double squared_expected = 0;
  double worst_error = 0;
  double worst_ratio = 0;
  int64_t shown_index = -1;
  double shown_expected = 0;
  double shown_found = 0;
  Elements written;
  uint64_t checksum = 0;
};

std::string describe_elements(const Buffer& buffer, const Elements& elements);

/// How many are wrong, the values of the shown one, and the tolerances under which all would pass.
std::string describe_wrong(const Buffer& buffer, const Findings& findings);

/// Empty unless an unordered output has its values in another span of elements than the reference's.
std::string describe_misplaced(const Buffer& buffer, const Elements& written, const Elements& by_reference);

std::string describe_damage(const Buffer& buffer);

/// What the reference never wrote in an output. Empty if there is nothing to tell.
std::string describe_unwritten(const Buffer& buffer, const Findings& findings);

}  // namespace autotune
