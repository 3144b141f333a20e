#pragma once

#include "explain/evidence.hpp"

namespace autotune {

/// A statement about a winner, shown in the terminal and in the report.
struct Fact {
  std::string label;
  std::string text;
  bool is_detail = false;  // A short screen can do without it.
};

/// What a clock, the compiler or the driver reported.
std::vector<Fact> measured_facts(const Evidence& evidence);

/// Figures derived from the measured ones, under idealised assumptions.
std::vector<Fact> calculated_facts(const Evidence& evidence);

/// What is missing or outdated, and what to do about it.
std::vector<std::string> caveats(const Evidence& evidence);

}  // namespace autotune
