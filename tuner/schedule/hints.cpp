#include "schedule/hints.hpp"

#include <algorithm>

#include "select/keys.hpp"

namespace autotune {
namespace {

constexpr size_t most_hints = 6;
constexpr size_t leaders_per_sibling = 80;
constexpr double farthest_hint = 7.5;

double distance_between(const db::Gpu& gpu, const DeviceFacts& device) {
  if (gpu.architecture != device.architecture) return 3;
  return gpu.name == device.name && gpu.sm_count == device.sm_count ? 0 : 0.5;
}

}  // namespace

Hints find_hints(const TuneJob& job, const Workshop& workshop) {
  struct Found {
    db::Key key;
    const db::Winner* winner;  // Null for one that is still to be read.
  };
  std::multimap<double, Found> nearest;
  const auto weigh = [&](const db::Key& key, const db::Winner* winner) {
    const double distance =
        job.operation.distance(job.problem, problem_of(key)) + distance_between(key.gpu, job.device);
    if (distance <= farthest_hint) nearest.emplace(distance, Found{key, winner});
    if (nearest.size() > most_hints) nearest.erase(std::prev(nearest.end()));
  };
  workshop.database.for_each_key(job.problem.operation, [&](const db::Key& key) { weigh(key, nullptr); });
  for (const StoredWinner& stored : workshop.other_databases.all()) {
    if (stored.winner.key.operation == job.problem.operation) weigh(stored.winner.key, &stored.winner);
  }

  Hints hints;
  const std::string variant = to_text(job.problem.variant);
  for (const auto& [distance, found] : nearest) {
    const auto winner = found.winner != nullptr ? *found.winner : workshop.database.winner(found.key);
    if (winner) hints.winners.push_back(winner->finalist.candidate);
    const bool shares_binaries = found.key.variant == variant && found.key.gpu.architecture == job.device.architecture;
    if (found.winner == nullptr && shares_binaries) hints.siblings.push_back(found.key);
  }
  return hints;
}

std::vector<db::Candidate> leaders_of(const std::vector<db::Key>& problems, const db::Database& database) {
  std::vector<db::Candidate> leaders;
  for (const db::Key& key : problems) {
    std::vector<db::Trial> trials = database.trials(key);
    std::erase_if(trials, [](const db::Trial& trial) { return !trial.timing; });
    std::ranges::stable_sort(trials, {}, [](const db::Trial& trial) { return trial.timing->seconds; });
    for (const db::Trial& trial : std::span(trials).first(std::min(trials.size(), leaders_per_sibling)))
      leaders.push_back(trial.candidate);
  }
  return leaders;
}

}  // namespace autotune
