#include "schedule/tariff.hpp"

#include "schedule/entry.hpp"

namespace autotune {

double Tariff::cost(Point point) {
  constexpr size_t most_remembered = 50'000;
  if (binary_at_.size() > most_remembered) binary_at_.clear();
  const auto [known, is_new] = binary_at_.try_emplace(point);
  if (is_new) {
    const auto [binary, is_new_binary] =
        binaries_.try_emplace(binary_of(space_.template_of(point).plan(space_.config(point))));
    if (is_new_binary) binary->second = builder_.has(binary->first);
    known->second = binary;
  }

  const auto& [binary, is_cached] = *known->second;
  const bool wants_binaries = std::ssize(tried_) < wanted_binaries_;
  if (tried_.contains(binary)) return wants_binaries ? 6 : 1;
  if (is_cached) return 1;
  // Not forbidden, since some templates have no launch options.
  return wants_binaries ? 10 : 1e6;
}

}  // namespace autotune
