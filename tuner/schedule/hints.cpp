#include "schedule/hints.hpp"

#include "select/keys.hpp"

namespace autotune {
namespace {

constexpr size_t most_hints = 6;
constexpr double farthest_hint = 7.5;

double distance_between(const db::Gpu& gpu, const DeviceFacts& device) {
  if (gpu.architecture != device.architecture) return 3;
  return gpu.name == device.name && gpu.sm_count == device.sm_count ? 0 : 0.5;
}

}  // namespace

std::vector<db::Candidate> similar_winners(const TuneJob& job, const Workshop& workshop) {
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
  workshop.database.for_each_raced_key(job.problem.operation, [&](const db::Key& key) { weigh(key, nullptr); });
  for (const StoredWinner& stored : workshop.other_databases.all()) {
    if (stored.winner.key.operation == job.problem.operation) weigh(stored.winner.key, &stored.winner);
  }

  std::vector<db::Candidate> candidates;
  for (const auto& [distance, found] : nearest) {
    const auto winner = found.winner != nullptr ? *found.winner : workshop.database.winner(found.key);
    if (winner) candidates.push_back(winner->finalist.candidate);
  }
  return candidates;
}

}  // namespace autotune
