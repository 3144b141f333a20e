#include "schedule/hints.hpp"

#include <algorithm>

#include "select/keys.hpp"

namespace autotune {
namespace {

constexpr size_t most_hints = 6;
constexpr size_t leaders_per_sibling = 80;
constexpr double farthest_hint = 7.5;
constexpr double farthest_close_sibling = 3;

double distance_between(const db::Gpu& gpu, const DeviceFacts& device) {
  if (gpu.architecture != device.architecture) return 3;
  return gpu.name == device.name && gpu.sm_count == device.sm_count ? 0 : 0.5;
}

}  // namespace

Hints::Hints(const TuneJob& job, const Workshop& workshop) : job_(job), database_(workshop.database) {
  const auto weigh = [&](const db::Key& key, const db::Winner* winner) {
    const double distance =
        job.operation.distance(job.problem, problem_of(key)) + distance_between(key.gpu, job.device);
    if (distance <= farthest_hint) nearest_.emplace(distance, Neighbour{key, winner});
    if (nearest_.size() > most_hints) nearest_.erase(std::prev(nearest_.end()));
  };
  database_.for_each_key(job.problem.operation, [&](const db::Key& key) { weigh(key, nullptr); });
  for (const StoredWinner& stored : workshop.other_databases.all()) {
    if (stored.winner.key.operation == job.problem.operation) weigh(stored.winner.key, &stored.winner);
  }
}

std::vector<db::Candidate> Hints::winners() const {
  std::vector<db::Candidate> winners;
  for (const auto& [distance, neighbour] : nearest_) {
    const auto winner = neighbour.winner != nullptr ? *neighbour.winner : database_.winner(neighbour.key);
    if (winner) winners.push_back(winner->finalist.candidate);
  }
  return winners;
}

bool Hints::is_sibling(const Neighbour& neighbour) const {
  return neighbour.winner == nullptr && neighbour.key.variant == to_text(job_.problem.variant) &&
         neighbour.key.gpu.architecture == job_.device.architecture;
}

bool Hints::has_close_sibling() const {
  // At distance 0 is the problem itself, if its search was interrupted.
  return std::any_of(nearest_.upper_bound(0), nearest_.upper_bound(farthest_close_sibling),
                     [&](const auto& entry) { return is_sibling(entry.second); });
}

std::vector<db::Candidate> Hints::leaders() const {
  std::vector<db::Candidate> leaders;
  for (const auto& [distance, neighbour] : nearest_) {
    if (!is_sibling(neighbour)) continue;
    std::vector<db::Trial> trials = database_.trials(neighbour.key);
    std::erase_if(trials, [](const db::Trial& trial) { return !trial.timing; });
    std::ranges::stable_sort(trials, {}, [](const db::Trial& trial) { return trial.timing.value().seconds; });
    trials.resize(std::min(trials.size(), leaders_per_sibling));
    for (const db::Trial& trial : trials) leaders.push_back(trial.candidate);
  }
  return leaders;
}

}  // namespace autotune
