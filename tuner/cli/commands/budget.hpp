#pragma once

#include <algorithm>
#include <optional>

#include "core/numbers.hpp"

namespace autotune {

/// Shares --budget between searches that run one after another.
class Budget {
 public:
  /// Without a total, no search has a limit.
  Budget(std::optional<Seconds> total, size_t searches, Seconds already_spent)
      : left_(total ? std::optional(*total - already_spent) : std::nullopt), searches_left_(searches) {}

  /// The next search's equal part of what is left.
  std::optional<Seconds> take_share() {
    if (!left_) return std::nullopt;
    share_ = *left_ / static_cast<double>(searches_left_--);
    *left_ -= share_;
    return share_;
  }

  /// Hands on what that search did not use. An overrun is not charged: every search ends with a race, and a long list
  /// of them would leave the last with nothing.
  void settle(Seconds spent) {
    if (left_) *left_ += std::max(share_ - spent, Seconds(0));
  }

 private:
  std::optional<Seconds> left_;
  size_t searches_left_;
  Seconds share_{};
};

}  // namespace autotune
