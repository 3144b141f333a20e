#include "select/rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "select/keys.hpp"

namespace autotune {

std::string describe_origin(Match match, const StoredWinner* source) {
  if (source == nullptr) return "default: no stored winner suits this problem and GPU better";
  const db::Key& key = source->winner.key;
  const std::string whose = match == Match::Exact ? ""
                            : match == Match::OtherGpu
                                ? fmt::format("the winner on {} ({} SMs), ", key.gpu.name, key.gpu.sm_count)
                                : fmt::format("from the winner of {}, ", key.sizes);
  return fmt::format("{}: {}race {} of {}", name_of(match), whose, source->winner.race_id, source->database);
}

Ranking::Ranking(const Operation& operation, Problem problem, const DeviceFacts& device, const Winners& winners,
                 Log warn, Means means)
    : operation_(operation),
      problem_(std::move(problem)),
      device_(device),
      winners_(winners),
      warn_(std::move(warn)),
      means_(std::move(means)) {
  const db::Key key = to_key(problem_, device);
  for (const StoredWinner* stored : winners.on_any_gpu(key)) {
    if (stored->winner.key.gpu.architecture == device.architecture) winners_left_.push_back(stored);
  }
  std::ranges::stable_partition(winners_left_,
                                [&](const StoredWinner* stored) { return stored->winner.key.gpu.is(key.gpu); });
}

std::optional<Choice> Ranking::next() {
  if (auto choice = next_winner()) return choice;
  if (auto choice = next_guess()) return choice;
  if (std::exchange(has_ended_, true)) return std::nullopt;
  std::optional<Plan> plan = operation_.last_resort(problem_, device_);
  if (!plan || !is_within_means(*plan)) return std::nullopt;
  return Choice{Match::Default, std::string(last_resort_name), {}, std::move(*plan)};
}

std::optional<Choice> Ranking::next_winner() {
  while (!winners_left_.empty()) {
    const StoredWinner* stored = winners_left_.front();
    winners_left_.pop_front();
    const bool is_exact = stored->winner.key.gpu.is(identity_of(device_));
    const db::Candidate& candidate = stored->winner.finalist.candidate;
    const Templates templates = operation_.templates(problem_, device_);
    const Template* source = find_template(templates, candidate.template_name);
    const Config config = parse_settings(candidate.config);
    if (const Objection objection = source != nullptr ? source->why_refused(config) : "its template is unknown") {
      if (!is_exact) continue;
      warn_(fmt::format("{}: the winner for {} cannot be used, because {}; tune it again", stored->database,
                        stored->winner.key.sizes, *objection));
      continue;
    }
    Plan plan = source->plan(config);
    if (is_within_means(plan)) {
      return Choice{is_exact ? Match::Exact : Match::OtherGpu, candidate.template_name, config, std::move(plan),
                    stored};
    }
    has_missed_winner_ |= is_exact && plan.scratch_bytes <= means_.scratch_bytes;
  }
  return std::nullopt;
}

std::optional<Choice> Ranking::next_guess() {
  // First as if every kernel could be had, so that a pack of a call's kernels runs what a compiler would.
  if (ways_.empty()) add_guesses(add_way({problem_, std::identity()}), false);
  while (true) {
    if (has_missed_kernel_ && !std::exchange(has_taken_detours_, true)) {
      add_guesses(ways_.front(), true);
      for (const Detour& detour : operation_.detours(problem_, device_)) add_guesses(add_way(detour), true);
    }
    if (guesses_left_.empty()) return std::nullopt;
    const auto [guess, detour] = std::move(guesses_left_.extract(guesses_left_.begin()).mapped());
    Plan plan = detour->complete(guess.source->plan(guess.config));
    if (!is_within_means(plan)) continue;
    if (guess.origin == nullptr && !operation_.is_built_in()) warn_if_confined(guess.config);
    return Choice{guess.origin != nullptr ? Match::Nearest : Match::Default,
                  std::string(guess.source->name()),
                  guess.config,
                  std::move(plan),
                  guess.origin,
                  operation_.is_built_in() ? guess.forecast + detour->time : Seconds(0)};
  }
}

/// There is nothing better to run, but it may be known to be wrong.
void Ranking::warn_if_confined(const Config& config) const {
  for (const PlacedWinner& placed : winners_.placed(operation_)) {
    const db::Winner& winner = placed.stored->winner;
    if (winner.confined.empty() || winner.finalist.candidate.config != to_text(config)) continue;
    return warn_(fmt::format("{} {} runs the default config, which did not pass on other shapes when it was tuned: {}",
                             problem_.operation, to_text(problem_.sizes), winner.confined));
  }
}

const Ranking::Way& Ranking::add_way(const Detour& detour) {
  return ways_.emplace_back(Way{detour, Shortlist(operation_, detour.problem, device_, winners_)});
}

void Ranking::add_guesses(const Way& way, bool needs_kernels) {
  const Detour& kept = way.detour;
  const auto can_run = [&](const Guess& guess) {
    if (!needs_kernels && means_.scratch_bytes == any_scratch) return true;
    const Plan plan = kept.complete(guess.source->plan(guess.config));
    return needs_kernels ? is_within_means(plan) : plan.scratch_bytes <= means_.scratch_bytes;
  };
  for (Guess& guess : way.shortlist.guesses(can_run)) {
    const Seconds score = guess.score() + kept.time;
    guesses_left_.emplace(score, Waiting{std::move(guess), &kept});
  }
}

bool Ranking::is_within_means(const Plan& plan) {
  if (plan.scratch_bytes > means_.scratch_bytes) return false;
  const bool has_kernels = std::ranges::all_of(plan.launches, means_.has_kernel, &Launch::kernel);
  has_missed_kernel_ |= !has_kernels;
  return has_kernels;
}

std::optional<Choice> first_choice(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                   const Winners& winners, int64_t scratch_bytes) {
  return Ranking(operation, problem, device, winners, [](const std::string& /*warning*/) {}, {scratch_bytes}).next();
}

}  // namespace autotune
