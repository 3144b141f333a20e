#include "select/winners.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "select/keys.hpp"

namespace autotune {
namespace {

using Origin = DatabaseList::Origin;

struct Contents {
  std::vector<db::Winner> winners;
  std::optional<Pack> pack;
};

Contents read_database(const std::filesystem::path& path, Origin origin) {
  if (std::error_code unknown; !std::filesystem::exists(path, unknown) && !unknown) {
    if (origin == Origin::Default) return {};
    throw db::Error(path.string() + ": no such file");
  }
  const auto database = std::make_shared<const db::Database>(db::Database::open_to_read(path));
  Contents contents{database->winners(), std::nullopt};
  if (const auto label = database->pack_label()) contents.pack = Pack{database, *label, database->kernel_ids()};
  return contents;
}

}  // namespace

std::vector<std::filesystem::path> DatabaseList::shipped_paths() const {
  std::vector<std::filesystem::path> found;
  std::error_code unknown;
  for (const auto& file : std::filesystem::directory_iterator(shipped, unknown)) {
    if (file.path().extension() == ".db") found.push_back(file.path());
  }
  std::ranges::sort(found);
  return found;
}

Winners::Winners(const DatabaseList& databases, const Log& warn) {
  std::vector<std::filesystem::path> paths = databases.paths;
  std::ranges::copy(databases.shipped_paths(), std::back_inserter(paths));
  const auto origin_of = [&](size_t i) { return i < databases.paths.size() ? databases.origin : Origin::Default; };

  // Each takes milliseconds, so they are read side by side: the first by this thread, as is any that gets no thread.
  std::vector<std::future<Contents>> readings;
  for (size_t i = 0; i < paths.size(); ++i) {
    const auto policy = i == 0 ? std::launch::deferred : std::launch::async | std::launch::deferred;
    readings.push_back(std::async(policy, read_database, paths[i], origin_of(i)));
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    try {
      Contents contents = readings[i].get();
      if (contents.pack) packs_.push_back(std::move(*contents.pack));
      add(paths[i], std::move(contents.winners));
    } catch (const db::Error& error) {
      if (origin_of(i) == Origin::Caller) throw;
      warn(fmt::format("{}; going on without it", error.what()));
    }
  }
}

void Winners::add(const std::filesystem::path& path, std::vector<db::Winner> winners) {
  all_.reserve(all_.size() + winners.size());
  for (db::Winner& winner : winners) {
    by_sizes_[winner.key.sizes].push_back(all_.size());
    all_.push_back({path, std::move(winner)});
  }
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
