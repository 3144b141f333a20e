#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <vector>

#include "records.hpp"

namespace autotune {

using Log = std::function<void(const std::string& message)>;

/// Who asked for the databases decides what a missing or unreadable one means.
struct DatabaseList {
  enum class Origin : uint8_t {
    Caller,       // A failure.
    Environment,  // A warning.
    Default       // A warning, unless it is only missing.
  };

  std::vector<std::filesystem::path> paths;
  Origin origin = Origin::Default;
};

struct StoredWinner {
  std::string database;
  db::Winner winner;
};

/// The winners of several databases, read once.
class Winners {
 public:
  Winners(const DatabaseList& databases, const Log& warn);

  /// In the order of the databases.
  [[nodiscard]] const std::vector<StoredWinner>& all() const { return all_; }
  [[nodiscard]] std::vector<const StoredWinner*> exact(const db::Key& key) const;
  /// Those that match the key in all but its sizes, or in those too.
  [[nodiscard]] std::vector<const StoredWinner*> of_variant(const db::Key& key) const;

 private:
  std::vector<StoredWinner> all_;
  std::multimap<std::string, size_t> index_;
};

}  // namespace autotune
