#pragma once

#include <autotune/autotune.h>

#include <deque>
#include <limits>
#include <list>

#include "select/shortlist.hpp"

namespace autotune {

enum class Match : uint8_t {
  Exact = AUTOTUNE_MATCH_EXACT,
  OtherGpu = AUTOTUNE_MATCH_OTHER_GPU,
  Nearest = AUTOTUNE_MATCH_NEAREST,
  Calibrated = AUTOTUNE_MATCH_CALIBRATED,
  Borrowed = AUTOTUNE_MATCH_BORROWED,
  Default = AUTOTUNE_MATCH_DEFAULT
};

std::string_view name_of(Match match);

/// Where a config comes from. At most one of the pointers is set.
struct Origin {
  Match match = Match::Default;
  const StoredWinner* winner = nullptr;
  const StoredCalibration* calibration = nullptr;

  /// Null for a default.
  const std::string* database() const;

  /// "exact: race 3 of tuning.db", and for other matches whose winner or calibration it was.
  std::string describe() const;
};

/// A call's speed as a multiple of the baseline's.
struct Speedup {
  enum class Basis : uint8_t {
    Unknown = AUTOTUNE_SPEEDUP_UNKNOWN,
    Forecast = AUTOTUNE_SPEEDUP_FORECAST,
    Measured = AUTOTUNE_SPEEDUP_MEASURED
  };

  Basis basis = Basis::Unknown;
  double ratio = 0;
  double assured_ratio = 0;  // The ratio less its uncertainty. 0 unless the evidence is from this very GPU.
  Seconds time{};            // Of the call, with its separator.
  const db::FasterAlgorithm* algorithm = nullptr;  // The baseline's, if it was measured on this GPU.

  /// One per cent is about what two measurements of one kernel differ by.
  bool is_clearly_faster() const { return ratio >= 1.01 && assured_ratio >= 1; }
};

std::string_view name_of(Speedup::Basis basis);

inline constexpr std::string_view last_resort_name = "general";
inline constexpr int64_t any_scratch = std::numeric_limits<int64_t>::max();

struct Choice {
  Origin origin;
  std::string template_name;
  Config config;
  Plan plan;
  Seconds forecast{};  // Zero for this very problem's winner, the last resort and users' kernels.
  Speedup speedup;
};

struct PlanLimits {
  int64_t scratch_bytes = any_scratch;
  std::function<bool(const Kernel&)> has_kernel = [](const Kernel& /*kernel*/) { return true; };
};

/// Lazily yields the valid plans for a problem within the limits, best first: its winners on this GPU, then on other
/// GPUs of the architecture, each in database order; then the shortlist; then the operation's last resort. The
/// operation, device and winners must outlive it.
class Ranking {
 public:
  /// A stored winner that is no longer valid is reported to `warn`.
  Ranking(const Operation& operation, Problem problem, const DeviceFacts& device, const Winners& winners, Log warn,
          PlanLimits limits = {});

  std::optional<Choice> next();

  /// A quick check before ranking. If the likeliest entries are not clearly faster than the baseline, returns a choice
  /// without a plan, which holds their speed-up. Otherwise returns nothing.
  std::optional<Choice> hopeless_choice();

  /// Call this when `next` gave nothing. Throws if the cause is a user's default config that failed verification.
  void require_verified_config() const;

  /// The portfolio that serves the problem. Null if there is none, or if `next` has given only the problem's winners.
  const Portfolio* portfolio() const {
    return approaches_.empty() ? nullptr : approaches_.front().shortlist.portfolio();
  }

  /// Whether a winner on this GPU was passed over for want of a kernel.
  bool has_missed_winner() const { return has_missed_winner_; }

  /// The speed of the best plan that was passed over because it needs more scratch, if any was.
  const std::optional<Speedup>& with_more_scratch() const { return with_more_scratch_; }

 private:
  struct Approach {
    Fallback fallback;
    Shortlist shortlist;
  };

  struct Waiting {
    Guess guess;
    const Approach* approach;
  };

  std::optional<Choice> next_winner();
  std::optional<Choice> next_guess();
  std::optional<std::string> why_unverified(const StoredWinner& stored) const;
  void warn_of_stale_winners() const;
  void warn_of(const StoredWinner& stored, const std::string& cause) const;
  Speedup speedup_of(const StoredWinner& stored, const Template& source, const Config& config, const Plan& plan) const;
  Speedup speedup_of(const Waiting& waiting) const;
  Seconds forecast_of(const Waiting& waiting) const;
  Speedup forecast_speedup(const Shortlist& shortlist, std::optional<Seconds> best, Seconds own) const;
  Choice choice_of(const Waiting& waiting, Plan plan) const;
  Approach& own_approach();
  Approach& add_approach(const Fallback& fallback);
  void add_guesses(Approach& approach, Shortlist::Breadth breadth);
  bool is_first_beyond_scratch(const Plan& plan) const;
  bool is_within_limits(const Plan& plan);

  const Operation& operation_;
  Problem problem_;
  const DeviceFacts& device_;
  const Winners& winners_;
  Log warn_;
  PlanLimits limits_;

  std::deque<const StoredWinner*> winners_left_;
  std::list<Approach> approaches_;  // The first is the problem itself.
  std::multimap<Seconds, Waiting> guesses_left_;
  std::optional<Guess> first_guess_;
  std::optional<Seconds> best_forecast_;  // Of the portfolio's entries, whatever the limits.
  std::optional<Speedup> with_more_scratch_;
  std::optional<Shortlist::Breadth> breadth_;
  bool has_missed_kernel_ = false;
  bool has_missed_winner_ = false;
  bool has_taken_fallbacks_ = false;
  bool has_ended_ = false;
};

/// What the library would run if it had every kernel. Winners that are no longer valid are passed over in silence.
std::optional<Choice> first_choice(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                   const Winners& winners, int64_t scratch_bytes = any_scratch);

}  // namespace autotune
