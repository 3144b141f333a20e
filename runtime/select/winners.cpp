#include "select/winners.hpp"

#include <fmt/core.h>

#include "database.hpp"

namespace autotune {
namespace {

std::string index_key(const db::Key& key) {
  return fmt::format("{}\n{}\n{}\n{}\n{}", key.gpu.name, key.gpu.architecture, key.gpu.sm_count, key.operation,
                     key.variant);
}

}  // namespace

Winners::Winners(const DatabaseList& databases, const Log& warn) {
  using Origin = DatabaseList::Origin;
  for (const std::filesystem::path& path : databases.paths) {
    std::error_code unknown;
    const bool is_missing = !std::filesystem::exists(path, unknown) && !unknown;
    if (is_missing && databases.origin == Origin::Default) continue;
    try {
      if (is_missing) throw db::Error(path.string() + ": no such file");
      for (db::Winner& winner : db::Database::open_to_read(path).winners()) {
        index_.emplace(index_key(winner.key), all_.size());
        all_.push_back({path, std::move(winner)});
      }
    } catch (const db::Error& error) {
      if (databases.origin == Origin::Caller) throw;
      warn(fmt::format("{}; going on without it", error.what()));
    }
  }
}

std::vector<const StoredWinner*> Winners::of_variant(const db::Key& key) const {
  std::vector<const StoredWinner*> found;
  for (auto [entry, end] = index_.equal_range(index_key(key)); entry != end; ++entry)
    found.push_back(&all_[entry->second]);
  return found;
}

std::vector<const StoredWinner*> Winners::exact(const db::Key& key) const {
  std::vector<const StoredWinner*> found = of_variant(key);
  std::erase_if(found, [&](const StoredWinner* stored) { return stored->winner.key.sizes != key.sizes; });
  return found;
}

}  // namespace autotune
