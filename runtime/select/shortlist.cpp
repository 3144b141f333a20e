#include "select/shortlist.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "select/forecast_method.hpp"
#include "select/keys.hpp"
#include "select/neighbourhood.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

constexpr size_t most_remedies = 3;
/// One doubling, so that every size is this close to a tuned power of two.
constexpr double close_distance = 1;
/// Applied to defaults beside a portfolio, whose entries were measured.
constexpr double unmeasured_penalty = 1.15;

/// How far similar problems' winners are trusted.
struct Trust {
  size_t most_winners;
  double reach;     // The distance at which a winner's measured time has half its weight.
  double farthest;  // The search radius.
  double favour;    // The discount on the nearest winner's forecast.
  /// Applied to other configs when a close winner has beaten them in a measurement. That winner may suit a shape just
  /// past a tile boundary badly, or come from a narrowed search, so a far better forecast still wins.
  double beaten_penalty;
};
constexpr Trust beside_a_portfolio{3, 1, 2, 0.05, 1.08};
constexpr Trust with_estimates{24, 3, 7.5, 0.3, 1.15};
constexpr Trust with_distance_alone{24, 3, std::numeric_limits<double>::infinity(), 0.3, 1.15};

const Trust& trust_for(const Operation& operation, const Portfolio* portfolio) {
  return portfolio != nullptr ? beside_a_portfolio : operation.has_estimates() ? with_estimates : with_distance_alone;
}

/// Makes the config valid by its template's remedies. Returns whether it could.
bool repair(const Template& source, Config& config) {
  if (!source.why_invalid(config)) return true;
  if (source.remedies().empty()) return false;
  const ParameterGrid grid(source, source.parameters());
  const std::optional<uint64_t> index =
      grid.repair(grid.nearest(config), {.most_changes = most_remedies, .order = RepairLimits::Order::Remedies});
  if (index) config = grid.config(*index);
  return index.has_value();
}

bool has_entry_of(const Template& source, const std::vector<Guess>& guesses) {
  return std::ranges::any_of(guesses,
                             [&](const Guess& guess) { return guess.is_of_portfolio && guess.source == &source; });
}

struct Evidence {
  size_t guess;
  double closeness;
  double log_ratio;
};

/// Scales each forecast by its winner's measured time over its forecast. A slowdown common to all nearby winners means
/// a slow or busy GPU, so it is removed; otherwise it would count against the winners but not the configs that they
/// beat.
void apply_evidence(const std::vector<Evidence>& evidence, std::vector<Guess>& guesses) {
  double sum = 0;
  double weight = 0;
  for (const Evidence& each : evidence) {
    sum += each.closeness * each.log_ratio;
    weight += each.closeness;
  }
  const double common = sum > 0 ? sum / weight : 0;
  for (const Evidence& each : evidence)
    guesses[each.guess].forecast *= std::exp(each.closeness * (each.log_ratio - common));
}

}  // namespace

Shortlist::Shortlist(const Operation& operation, Problem problem, const DeviceFacts& device, const Winners& winners,
                     const Log& warn)
    : operation_(operation),
      problem_(std::move(problem)),
      device_(device),
      winners_(winners),
      templates_(operation.templates(problem_, device)) {
  const std::optional<Position> position = operation.position(problem_);
  if (position) calibration_ = winners.calibration_for(operation, problem_, device, warn);
  if (calibration_ == nullptr) return;
  portfolio_ = calibration_->portfolio(operation, warn);
  around_ = portfolio_->surroundings(position.value());
  // A partial calibration has gaps, and which entries suit a shape depends on how many SMs there are to fill.
  around_.is_outside |=
      calibration_->row.partial || std::abs(calibration_->row.gpu.sm_count - device.sm_count) > device.sm_count / 4;
  speedup_ = portfolio_->speedup(problem_, around_);
}

std::vector<Guess> Shortlist::guesses(Breadth breadth) {
  std::vector<Guess> all = neighbours();
  const size_t winners = all.size();
  const bool is_narrow = breadth == Breadth::Promising && portfolio_ != nullptr && !around_.is_outside;
  if (is_narrow) add_entries(portfolio_->promising(around_), all);
  if (portfolio_ != nullptr && all.size() == winners) add_entries(portfolio_->all_entries(), all);
  const bool takes_all_defaults = !is_narrow || all.size() == winners;
  for (const auto& source : templates_) {
    const bool competes = takes_all_defaults || (source->is_specialist() && !has_entry_of(*source, all));
    if (competes && !source->why_unfit()) add_defaults(*source, all);
  }
  if (std::ranges::any_of(all, &Guess::is_close)) {
    for (Guess& guess : std::span(all).subspan(winners))
      guess.penalty *= trust_for(operation_, portfolio_).beaten_penalty;
  }
  std::ranges::stable_sort(all, {}, &Guess::score);
  return all;
}

std::optional<Seconds> Shortlist::best_of_portfolio(size_t most_entries) const {
  if (portfolio_ == nullptr) return std::nullopt;
  const std::vector<size_t> promising = portfolio_->promising(around_);
  std::vector<Guess> entries;
  add_entries(std::span(promising).first(std::min(promising.size(), most_entries)), entries);
  if (entries.empty()) add_entries(portfolio_->all_entries(), entries);
  return entries.empty() ? std::nullopt : std::optional(entries[0].forecast);
}

void Shortlist::add_entries(std::span<const size_t> entries, std::vector<Guess>& all) const {
  for (Portfolio::Forecast& each : portfolio_->forecasts(entries, templates_, around_))
    all.push_back({each.source, std::move(each.config), each.time, nullptr, true});
}

void Shortlist::add_defaults(const Template& source, std::vector<Guess>& all) {
  bool is_first = true;
  for (Config& config : source.defaults()) {
    if (source.why_refused(config)) continue;
    const VerificationRecord record = record_of(to_text(config));
    const auto does_nothing = [&] {
      return std::ranges::all_of(source.plan(config).launches,
                                 [](const Launch& each) { return each.grid.count() == 0; });
    };
    if (record.lets_default_run(problem_.sizes) || does_nothing()) {
      const Seconds time = forecast(source, config);
      all.push_back({&source, std::move(config), time, nullptr, false, portfolio_ != nullptr ? unmeasured_penalty : 1});
    } else if (is_first) {
      // The other defaults only replace the first where its binary is missing, and are no likelier to be correct.
      const VerificationRecord::Fault* here = record.fault_at(problem_.sizes);
      failed_default_ = (here != nullptr ? *here : record.faults()[0]).stored;
      return;
    }
    is_first = false;
  }
}

VerificationRecord Shortlist::record_of(const std::string& config) const {
  return {operation_, device_, config, winners_.verifications()};
}

Seconds Shortlist::forecast(const Template& source, const Config& config) const {
  return portfolio_ != nullptr ? portfolio_->forecast(source, config, around_)
                               : source.estimate(config).value_or(Seconds(1));
}

std::vector<Guess> Shortlist::neighbours() const {
  const Trust& trust = trust_for(operation_, portfolio_);
  const std::vector<NearWinner> near =
      Neighbourhood(operation_, problem_, device_, {trust.farthest, false}).winners(winners_);

  std::vector<Guess> guesses;
  std::set<std::string> seen;
  std::vector<Evidence> evidence;
  for (const auto& [apart, stored] : std::span(near).first(std::min(near.size(), 8 * trust.most_winners))) {
    const db::Candidate& candidate = stored->winner.finalist.candidate;
    const Template* source = find_template(templates_, candidate.template_name);
    if (source == nullptr || source->why_unfit() || !seen.insert(candidate.config).second) continue;
    if (operation_.verifies_ranges() && !record_of(candidate.config).covers(problem_.sizes)) continue;
    Config config = read_config(source, candidate.config);
    if (source->why_unknown(config) || !repair(*source, config)) continue;

    const Seconds time = forecast(*source, config);
    Guess& made = guesses.emplace_back(Guess{source, std::move(config), time, stored});
    const double closeness = 1 / (1 + std::pow(apart / trust.reach, 2));
    const std::optional<double> ratio = closeness > 0.05 ? time_over_forecast(*stored) : std::nullopt;
    if (ratio) evidence.push_back({guesses.size() - 1, closeness, std::log(*ratio)});
    made.penalty = 1 - trust.favour * closeness;
    made.is_close = apart <= close_distance;
    if (guesses.size() == trust.most_winners) break;
  }
  apply_evidence(evidence, guesses);
  return guesses;
}

/// The winner's measured time over its forecast, on its own problem and GPU. Nothing if that time is stale, or of
/// another method.
std::optional<double> Shortlist::time_over_forecast(const StoredWinner& stored) const {
  const db::Winner& winner = stored.winner;
  const auto& [candidate, timing] = winner.finalist;
  if (!operation_.has_estimates() || winner.method != default_method() || !(timing.seconds > 0)) return std::nullopt;
  try {
    const DeviceFacts device = facts_of(winner.key.gpu);
    const Problem problem = problem_of(winner.key);
    const Templates templates = operation_.templates(problem, device);
    const StoredConfig today(templates, candidate.template_name, candidate.config);
    if (!today.unchanged_plan(candidate.plan_hash)) return std::nullopt;
    const Seconds expected = portfolio_ == nullptr
                                 ? today.source->estimate(today.config).value()
                                 : portfolio_->forecast(*today.source, today.config,
                                                        portfolio_->surroundings(operation_.position(problem).value()));
    return Seconds(timing.seconds) / (expected + separator_time(winner.method));
  } catch (const Failure&) {
    return std::nullopt;  // The stored GPU facts are damaged.
  }
}

}  // namespace autotune
