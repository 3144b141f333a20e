#pragma once

#include <autotune/autotune.h>

#include "core/operation.hpp"
#include "select/winners.hpp"

namespace autotune {

enum class Match : uint8_t {
  Exact = AUTOTUNE_MATCH_EXACT,
  Nearest = AUTOTUNE_MATCH_NEAREST,
  Default = AUTOTUNE_MATCH_DEFAULT
};

constexpr std::string_view name_of(Match match) {
  return match == Match::Exact ? "exact" : match == Match::Nearest ? "nearest" : "default";
}

struct Choice {
  Match match = Match::Default;
  std::string template_name;
  Config config;
  Plan plan;
  const StoredWinner* source = nullptr;  // Null for a default.
};

/// The valid ways to run a problem, the best first: stored winners in the order of their databases, then those of the
/// nearest problems, then defaults by their estimates. At least one needs no scratch. A stored winner that is no longer
/// valid is reported to `warn`.
std::vector<Choice> rank_choices(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                 const Winners& winners, const Log& warn);

}  // namespace autotune
