#include "calibrate/trial_choice.hpp"

#include <algorithm>
#include <numeric>

namespace autotune {
namespace {

constexpr double compiling_penalty = 1.03;
/// Estimates are least comparable between templates, so each template gets a trial unless it looks far slower.
constexpr double untried_template_discount = 0.5;
/// Applied for each chosen trial that differs from the candidate in only one or two parameters.
constexpr double likeness_penalty = 1.01;

bool are_alike(const Config& one, const Config& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0, std::plus(), std::not_equal_to()) <= 2;
}

}  // namespace

void TrialChoice::add_varied(Candidates candidates, const std::vector<size_t>& counts, Limits limits) {
  std::vector<std::vector<Option>> options(candidates.size());
  for_each_index(candidates.size(), [&](size_t shape) {
    for (Candidate& candidate : candidates[shape]) {
      if (candidate.is_timed || counts[shape] == 0) continue;
      const Plan plan = candidate.source->plan(candidate.config);
      options[shape].push_back({std::move(candidate), plan.main_kernel_id()});
    }
  });
  // The shapes pick in turn, and the new binaries are released evenly over all the picks.
  const size_t picks = std::reduce(counts.begin(), counts.end());
  const size_t earlier_binaries = new_binaries_;
  for (size_t turn = 0, picked = 0; picked < picks; ++turn) {
    for (size_t shape = 0; shape < options.size(); ++shape) {
      if (turn >= counts[shape]) continue;
      const bool has_quota = (new_binaries_ - earlier_binaries) * picks < ++picked * limits.new_binaries;
      pick(shape, options[shape], has_quota || turn == 0, limits);
    }
  }
}

void TrialChoice::add_best(Candidates candidates, size_t count) {
  for (size_t shape = 0; shape < candidates.size(); ++shape) {
    candidates[shape].resize(std::min(candidates[shape].size(), count));
    for (Candidate& candidate : candidates[shape]) {
      if (!candidate.is_timed && !has_chosen(shape, candidate)) chosen_[shape].push_back(std::move(candidate));
    }
  }
}

bool TrialChoice::is_new(const std::string& binary) {
  const auto [known, is_first_ask] = is_new_.try_emplace(binary);
  if (is_first_ask) known->second = !builder_.has(binary);
  return known->second;
}

bool TrialChoice::has_chosen(size_t shape, const Candidate& candidate) const {
  return std::ranges::any_of(chosen_[shape], [&](const Candidate& chosen) {
    return chosen.source == candidate.source && chosen.config == candidate.config;
  });
}

void TrialChoice::pick(size_t shape, std::vector<Option>& options, bool may_compile, const Limits& limits) {
  const double first_discount = limits.tries_each_template ? untried_template_discount : 1;
  const Option* best = nullptr;
  double best_score = 0;
  for (const Option& option : options) {
    const Candidate& candidate = option.candidate;
    if (best != nullptr && candidate.seconds * first_discount >= best_score) break;
    if ((!may_compile && is_new(option.binary)) || has_chosen(shape, candidate)) continue;
    double score = candidate.seconds * (is_new(option.binary) ? compiling_penalty : 1);
    if (std::ranges::count(chosen_[shape], candidate.source, &Candidate::source) == 0) score *= first_discount;
    for (const Candidate& chosen : chosen_[shape]) {
      if (chosen.source == candidate.source)
        score *= limits.crowding * (are_alike(chosen.config, candidate.config) ? likeness_penalty : 1);
    }
    if (best != nullptr && score >= best_score) continue;
    best = &option;
    best_score = score;
  }
  if (best == nullptr) return;
  new_binaries_ += std::exchange(is_new_[best->binary], false) ? 1 : 0;
  chosen_[shape].push_back(best->candidate);
}

}  // namespace autotune
