#include "schedule/compile_budget.hpp"

#include <algorithm>
#include <utility>

#include "search/strategy.hpp"

namespace autotune {
namespace {

constexpr int64_t fewest_binaries = 16;
constexpr double good_margin = 1.25;
constexpr double near_margin = 1.05;
constexpr int64_t enough_good_binaries = 8;

// While more binaries are wanted, compiling a new one is preferred to another launch of one already tried.
constexpr double cost_of_compiling = 10;
constexpr double cost_of_repeating = 30;

}  // namespace

void CompileBudget::plan_for(int64_t trials) { quota_ = wanted_ = std::max(trials / 8 * 3, fewest_binaries); }

bool CompileBudget::note_cached(Point point) {
  if (lacks_a_kernel(point)) return false;
  const double seconds = estimate(point);
  double& best = cached_.try_emplace(kernels_of(point)[0]->first, seconds).first->second;
  best = std::min(best, seconds);
  best_estimate_ = std::min(best_estimate_, best);
  return true;
}

bool CompileBudget::lacks_a_kernel(Point point) {
  return std::ranges::any_of(kernels_of(point), [](auto kernel) { return kernel->second.state == State::Missing; });
}

int64_t CompileBudget::cached_within(double estimate) const {
  return std::ranges::count_if(cached_, [&](const auto& entry) { return entry.second < estimate; });
}

void CompileBudget::prefer_cached(Seconds best_estimate) {
  if (cached_within(near_margin * best_estimate.count()) == 0) return;
  if (cached_within(good_margin * best_estimate.count()) >= enough_good_binaries) quota_ = 0;
}

void CompileBudget::start_quota() {
  if (!is_cache_only()) quota_ = wanted_ - cached_within(good_margin * best_estimate_) * 3 / 2;
}

void CompileBudget::note_trial(Point point) {
  const auto& kernels = kernels_of(point);
  tried_ += kernels[0]->second.state != State::Tried ? 1 : 0;
  for (const auto kernel : kernels) {
    auto& [state, is_main] = kernel->second;
    compiled_ += std::exchange(state, State::Tried) == State::Missing && is_main ? 1 : 0;
  }
  best_estimate_ = std::min(best_estimate_, estimate(point));
}

double CompileBudget::cost(Point point) {
  const State state = kernels_of(point)[0]->second.state;
  const bool wants_binaries = tried_ < wanted_;
  const bool may_compile = compiled_ < quota_;
  if (state == State::Missing) return wants_binaries && may_compile ? cost_of_compiling : last_resort;
  // Only the kernels of passes can be missing here. They are few, and compile quickly.
  if ((quota_ < compiled_ || is_cache_only()) && lacks_a_kernel(point)) return last_resort;
  return state == State::Tried && wants_binaries && may_compile ? cost_of_repeating : 1;
}

const std::vector<CompileBudget::Kernels::iterator>& CompileBudget::kernels_of(Point point) {
  constexpr size_t most_remembered = 50'000;
  if (plans_.size() > most_remembered) plans_.clear();
  const auto [known, is_new] = plans_.try_emplace(point);
  if (!is_new) return known->second;
  const Plan plan = space_.template_of(point).plan(space_.config(point));
  const std::string& main_entry = plan.launches[plan.main_launch].kernel.entry;
  for (const Launch& launch : plan.launches) {
    const auto [kernel, is_new_kernel] =
        kernels_.try_emplace(launch.kernel.id(), Binary{.is_main = launch.kernel.entry == main_entry});
    if (is_new_kernel && builder_.has(kernel->first)) kernel->second.state = State::Cached;
    known->second.push_back(kernel);
  }
  std::swap(known->second[0], known->second[plan.main_launch]);
  return known->second;
}

}  // namespace autotune
