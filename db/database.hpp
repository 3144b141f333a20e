#pragma once

#include <functional>
#include <span>

#include "records.hpp"
#include "sqlite.hpp"

namespace autotune::db {

/// One database file. Rows are only ever added; a problem's winner is the first finalist of its newest race.
class Database {
 public:
  /// Never creates or changes a file.
  static Database open_to_read(const std::filesystem::path& path);

  /// Creates the file and its folder if they are missing. A file that is not ours is refused and left alone.
  static Database open_to_write(const std::filesystem::path& path);

  /// For a new file that need not survive a crash.
  static Database create_throwaway(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return connection_.path(); }

  [[nodiscard]] std::vector<Winner> winners() const;
  [[nodiscard]] std::optional<Winner> winner(const Key& key) const;
  [[nodiscard]] std::vector<Trial> trials(const Key& key) const;
  [[nodiscard]] int64_t trial_count(const Key& key) const;

  /// The keys that have trials or a winner, on any GPU, without their GPUs' facts.
  void for_each_key(std::string_view operation, const std::function<void(const Key&)>& visit) const;

  /// Whether a run with these options went to its end, and its winner took part in the newest race.
  [[nodiscard]] bool has_finished(const Key& key, std::string_view search) const;

  void add_trials(const Key& key, std::span<const Trial> trials);
  int64_t add_race(const Key& key, const Race& race);
  void add_benchmark(int64_t race_id, const Benchmark& benchmark);

  /// Adds what another file has and this one lacks, or nothing if it fails. See `require_mergeable`.
  void absorb(const std::filesystem::path& other);

 private:
  explicit Database(Connection connection);

  /// 0 if there is none.
  [[nodiscard]] int64_t find_problem(const Key& key) const;
  int64_t find_or_add_problem(const Key& key);

  Connection connection_;
  bool has_schema_;
};

/// Throws unless the file exists, is ours and is whole. It rolls back what a killed writer left unfinished.
void require_mergeable(const std::filesystem::path& path);

}  // namespace autotune::db
