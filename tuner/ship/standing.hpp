#pragma once

#include "core/operation.hpp"
#include "database.hpp"

namespace autotune {

/// Judges the configs stored under a key by today's templates. Empty if the problem is not one of the operation's that
/// this release understands.
db::Judge judge_of(const Operation& operation, const db::Key& key);

/// One that is unknown counts as invalid, since this release cannot run it.
std::optional<db::Standing> standing_of(const Operation& operation, const db::Winner& winner);

constexpr std::string_view name_of(db::Standing standing) {
  constexpr std::array<std::string_view, 3> names{"current", "stale", "invalid"};
  return names.at(static_cast<size_t>(standing));
}

}  // namespace autotune
