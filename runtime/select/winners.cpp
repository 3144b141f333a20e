#include "select/winners.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "select/keys.hpp"

namespace autotune {

std::vector<std::filesystem::path> DatabaseList::shipped_paths() const {
  std::vector<std::filesystem::path> found;
  std::error_code unknown;
  for (const auto& file : std::filesystem::directory_iterator(shipped, unknown)) {
    if (file.path().extension() == ".db") found.push_back(file.path());
  }
  std::ranges::sort(found);
  return found;
}

const Portfolio* StoredCalibration::portfolio(const Operation& operation, const Log& warn) const {
  std::call_once(read_, [&] {
    try {
      portfolio_.emplace(operation, read_calibration(row), facts_of(row.gpu));
    } catch (const std::runtime_error& error) {
      warn(fmt::format("{}: {}. It is not used; `autotune calibrate` replaces it", database, error.what()));
    }
  });
  return portfolio_ ? &*portfolio_ : nullptr;
}

// Threads would save 3 ms here, but the host program may have configured our shared SQLite as single-threaded.
Winners::Winners(const DatabaseList& databases, const Log& warn) {
  for (const std::filesystem::path& path : databases.paths) read(path, databases.origin, warn);
  for (const std::filesystem::path& path : databases.shipped_paths()) read(path, DatabaseList::Origin::Default, warn);
}

void Winners::read(const std::filesystem::path& path, DatabaseList::Origin origin, const Log& warn) {
  std::error_code unknown;
  const bool is_missing = !std::filesystem::exists(path, unknown) && !unknown;
  if (is_missing && origin == DatabaseList::Origin::Default) return;
  try {
    if (is_missing) throw db::Error(path.string() + ": no such file");
    const auto database = std::make_shared<const db::Database>(db::Database::open_to_read(path));
    std::vector<db::Winner> winners = database->winners();
    // Read verifications after winners: a tuner stores a winner's verifications first, so none can be missing.
    std::ranges::move(database->verifications(), std::back_inserter(verifications_));
    for (db::Calibration& row : database->calibrations()) calibrations_->emplace_back(path, std::move(row));
    if (const auto label = database->pack_label()) packs_.push_back({database, *label, database->kernel_ids()});
    all_.reserve(all_.size() + winners.size());
    for (db::Winner& winner : winners) {
      by_sizes_[winner.key.sizes].push_back(all_.size());
      all_.push_back({path, std::move(winner)});
    }
  } catch (const db::Error& error) {
    if (origin == DatabaseList::Origin::Caller) throw;
    warn(fmt::format("{}; going on without it", error.what()));
  }
}

void Winners::prepend_calibrations(const db::Database& database) {
  for (db::Calibration& row : database.calibrations()) calibrations_->emplace_front(database.path(), std::move(row));
}

std::vector<const StoredWinner*> Winners::on_any_gpu(const db::Key& key) const {
  std::vector<const StoredWinner*> found;
  const auto alike = by_sizes_.find(key.sizes);
  if (alike == by_sizes_.end()) return found;
  for (const size_t index : alike->second) {
    const db::Key& other = all_[index].winner.key;
    if (other.operation == key.operation && other.variant == key.variant) found.push_back(&all_[index]);
  }
  return found;
}

std::vector<const StoredWinner*> Winners::exact(const db::Key& key) const {
  std::vector<const StoredWinner*> found = on_any_gpu(key);
  std::erase_if(found, [&](const StoredWinner* stored) { return !stored->winner.key.gpu.is(key.gpu); });
  return found;
}

const StoredCalibration* Winners::calibration_for(const Operation& operation, const Problem& problem,
                                                  const DeviceFacts& device, const Log& warn) const {
  if (calibrations_->empty()) return nullptr;
  std::vector<std::string> kinds;
  for (const Settings& kind : operation.kinds_serving(problem)) kinds.push_back(to_text(kind));
  std::multimap<std::tuple<bool, bool, int64_t, ptrdiff_t>, const StoredCalibration*> ranked;
  for (const StoredCalibration& stored : *calibrations_) {
    const db::Calibration& row = stored.row;
    const auto kind = std::ranges::find(kinds, row.kind);
    if (kind == kinds.end() || row.operation != operation.name() || row.gpu.architecture != device.architecture)
      continue;
    ranked.emplace(std::tuple(row.partial, row.gpu.name != device.name, std::abs(row.gpu.sm_count - device.sm_count),
                              kind - kinds.begin()),
                   &stored);
  }
  for (const auto& [rank, stored] : ranked) {
    if (stored->portfolio(operation, warn) != nullptr) return stored;
  }
  return nullptr;
}

const std::vector<PlacedWinner>& Winners::placed(const Operation& operation) const {
  const std::lock_guard lock(places_->mutex);
  if (const auto known = places_->by_operation.find(&operation); known != places_->by_operation.end())
    return known->second;
  std::vector<PlacedWinner> all;
  std::unordered_map<std::string_view, Problem> by_variant;  // Variants are few, and long to read.
  std::unordered_map<const StoredWinner*, std::optional<Position>> by_problem;
  for (const StoredWinner& stored : all_) {
    const db::Key& key = stored.winner.key;
    if (key.operation != operation.name()) continue;
    // Most problems have a winner in several databases.
    const auto [place, is_first] = by_problem.try_emplace(on_any_gpu(key).front());
    if (is_first) {
      const auto [entry, is_new] = by_variant.try_emplace(key.variant);
      if (is_new) entry->second = problem_of(key);
      entry->second.sizes = parse_settings(key.sizes);
      place->second = operation.position(entry->second);
    }
    if (const std::optional<Position>& position = place->second) all.push_back({&stored, *position});
  }
  return places_->by_operation.emplace(&operation, std::move(all)).first->second;
}

}  // namespace autotune
