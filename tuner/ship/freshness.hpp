#pragma once

#include "core/operation.hpp"
#include "database.hpp"

namespace autotune {

using Verifications = std::span<const db::Verification>;

/// Judges the configs stored under a key by today's templates. Empty if the problem is not one of the operation's that
/// this release understands. A config that failed verification there is invalid. The arguments must outlive it.
db::Judge judge_of(const Operation& operation, const db::Key& key, Verifications verifications);

/// Unknown is reported as Invalid, since this release cannot run the winner.
std::optional<db::Freshness> freshness_of(const Operation& operation, const db::Winner& winner,
                                          Verifications verifications);

/// The failure that keeps a winner from running at its own shape. Without the manifest of a user's kernel, the newest
/// verification at that shape decides.
std::optional<db::Verification> rejection_of(const Operation& operation, const db::Winner& winner,
                                             Verifications verifications);

constexpr std::string_view name_of(db::Freshness freshness) {
  constexpr std::array<std::string_view, 3> names{"current", "stale", "invalid"};
  return names.at(static_cast<size_t>(freshness));
}

}  // namespace autotune
