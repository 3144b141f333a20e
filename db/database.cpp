#include "database.hpp"

namespace autotune::db {
namespace {

/// Format 3 timed every call back to back.
std::string method_columns(int64_t version) { return version == oldest_version ? "cache, 0" : "cache, separate_calls"; }

std::string select_winners(int64_t version) {
  return "SELECT gpu, architecture, sm_count, facts, operation, variant, sizes, race_id,"
         " template, config, plan_hash, compiler, winners.seconds, winners.spread, winners.error, winners.samples, " +
         method_columns(version) +
         ", partial, margin, ties, noisy, finished_at, (SELECT search FROM races WHERE id = race_id),"
         " (SELECT confined FROM races WHERE id = race_id), " +
         (version == oldest_version ? "''," : "(SELECT replaces FROM races WHERE id = race_id),") +
         " benchmarks.seconds, benchmarks.spread, benchmarks.error, benchmarks.samples,"
         " baseline, baseline_seconds, baseline_spread, baseline_error, baseline_samples, " +
         (version == oldest_version ? "'', 0" : "algorithm, algorithm_speedup") +
         " FROM winners LEFT JOIN benchmarks USING (race_id)";
}

// Braces evaluate from left to right, which is the order of the columns.
Candidate read_candidate(Statement& row) { return {row.text(), row.text(), row.text(), row.text()}; }

Key read_key(Statement& row) {
  return {{row.text(), row.integer(), row.integer(), row.text()}, row.text(), row.text(), row.text()};
}

Method read_method(Statement& row) { return {row.text(), row.integer() != 0}; }

Timing read_timing(Statement& row) { return {row.real(), row.real(), row.real(), row.integer()}; }

std::optional<Timing> read_optional_timing(Statement& row) {
  if (!row.next_is_null()) return read_timing(row);
  row.skip(4);
  return std::nullopt;
}

Winner read_winner(Statement& row) {
  Winner winner{.key = read_key(row),
                .race_id = row.integer(),
                .finalist = {read_candidate(row), read_timing(row)},
                .method = read_method(row),
                .partial = row.integer() != 0,
                .lead = {row.optional_real(), row.integer(), row.integer() != 0},
                .finished_at = row.text(),
                .search = row.text(),
                .confined = row.text(),
                .replaces = row.text(),
                .benchmark = std::nullopt};
  if (const auto timing = read_optional_timing(row))
    winner.benchmark = {*timing, row.text(), read_optional_timing(row), {row.text(), row.real()}};
  return winner;
}

void bind_candidate(Statement& statement, const Candidate& candidate) {
  statement.bind(candidate.template_name, candidate.config, candidate.plan_hash, candidate.compiler);
}

void bind_timing(Statement& statement, const std::optional<Timing>& timing) {
  if (timing) {
    statement.bind(timing->seconds, timing->spread, timing->error, timing->samples);
  } else {
    statement.bind(std::nullopt, std::nullopt, std::nullopt, std::nullopt);
  }
}

}  // namespace

Database::Database(Connection connection, std::unique_ptr<TemporaryFile> temporary)
    : temporary_(std::move(temporary)), connection_(std::move(connection)), version_(version_of(connection_)) {}

Database Database::open_to_read(const std::filesystem::path& path) {
  return Database(Connection(path, Connection::Mode::Read));
}

Database Database::open_to_write(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path(), error);
  if (error) throw Error(path.string() + ": cannot create its folder: " + error.message());
  Database database(Connection(path, Connection::Mode::Write));
  if (database.pack_label()) throw Error(path.string() + ": it is a pack, which is never written to");
  require_integrity(database.connection_);
  migrate(database.connection_);
  database.version_ = format_version;
  // SQLite opens a read-only file or folder without complaint. Find out now, not after the first measurements.
  database.connection_.execute("BEGIN IMMEDIATE; PRAGMA user_version = " + std::to_string(format_version) +
                               "; ROLLBACK");
  return database;
}

Database Database::create_temporary(const std::filesystem::path& folder, int64_t version) {
  auto temporary = std::make_unique<TemporaryFile>(folder);
  Connection connection(temporary->path(), Connection::Mode::Write);
  // Packs start as temporary databases. Half of SQLite's default page size makes a pack about 3% smaller.
  connection.execute("PRAGMA page_size = 2048; PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
  migrate(connection, version);
  return Database(std::move(connection), std::move(temporary));
}

Database Database::upgraded() const {
  Database copy = create_temporary(std::filesystem::temp_directory_path(), 0);
  copy.connection_.copy_from(connection_);
  migrate(copy.connection_);
  copy.version_ = format_version;
  return copy;
}

std::vector<Winner> Database::winners() const {
  std::vector<Winner> winners;
  if (version_ == 0) return winners;
  Statement rows = connection_.query(select_winners(version_) + " ORDER BY problem_id");
  while (rows.step()) winners.push_back(read_winner(rows));
  return winners;
}

std::optional<Winner> Database::winner(const Key& key) const {
  const int64_t problem = find_problem(key);
  if (problem == 0) return std::nullopt;
  Statement row = connection_.query(select_winners(version_) + " WHERE problem_id = ?", problem);
  return row.step() ? std::optional(read_winner(row)) : std::nullopt;
}

void Database::for_each_key(std::string_view operation, const std::function<void(const Key&)>& visit) const {
  if (version_ == 0) return;
  Statement rows = connection_.query(
      "SELECT name, architecture, sm_count, facts, operation, variant, sizes FROM problems"
      " JOIN gpus ON gpus.id = gpu_id WHERE ?1 IN (operation, '')",
      operation);
  while (rows.step()) visit(read_key(rows));
}

std::vector<Finalist> Database::finalists(int64_t race_id) const {
  std::vector<Finalist> finalists;
  Statement rows = connection_.query(
      "SELECT template, config, plan_hash, compiler, seconds, spread, error, samples FROM finalists"
      " WHERE race_id = ? ORDER BY place",
      race_id);
  while (rows.step()) finalists.push_back({read_candidate(rows), read_timing(rows)});
  return finalists;
}

std::vector<Ceiling> Database::ceilings(const Gpu& gpu) const {
  std::vector<Ceiling> ceilings;
  if (version_ == 0) return ceilings;
  Statement rows = connection_.query(
      "SELECT ceilings.name, per_second, measured_at FROM ceilings JOIN gpus ON gpus.id = gpu_id"
      " WHERE gpus.name = ? AND architecture = ? AND sm_count = ? ORDER BY ceilings.name",
      gpu.name, gpu.architecture, gpu.sm_count);
  while (rows.step()) ceilings.push_back({rows.text(), rows.real(), rows.text()});
  return ceilings;
}

std::vector<Trial> Database::trials(const Key& key) const {
  std::vector<Trial> trials;
  const int64_t problem = find_problem(key);
  if (problem == 0) return trials;
  Statement rows = connection_.query(
      "SELECT template, config, plan_hash, compiler, " + method_columns(version_) +
          ", status, seconds, spread, error, samples, message,"
          " registers, spill_bytes, shared_bytes, search, stored_at, threads, blocks_per_sm, blocks_per_gpu"
          " FROM trials WHERE problem_id = ? ORDER BY id",
      problem);
  while (rows.step()) {
    trials.push_back({read_candidate(rows),
                      read_method(rows),
                      rows.text(),
                      read_optional_timing(rows),
                      rows.text(),
                      rows.integer(),
                      rows.integer(),
                      rows.integer(),
                      rows.text(),
                      rows.text(),
                      {rows.integer(), rows.integer(), rows.integer()}});
  }
  return trials;
}

int64_t Database::trial_count(const Key& key) const {
  const int64_t problem = find_problem(key);
  return problem == 0 ? 0 : connection_.integer("SELECT count(*) FROM trials WHERE problem_id = ?", problem);
}

bool Database::has_finished(const Key& key, std::string_view search) const {
  const int64_t problem = find_problem(key);
  constexpr std::string_view sql =
      "SELECT 1 FROM races"
      " JOIN finalists AS best ON best.race_id = races.id AND best.place = 1"
      " JOIN finalists AS raced ON raced.race_id = (SELECT race_id FROM winners WHERE problem_id = ?1)"
      "  AND raced.template = best.template AND raced.config = best.config"
      " WHERE problem_id = ?1 AND search = ?2 AND NOT partial";
  return problem != 0 && connection_.integer(sql, problem, search) != 0;
}

void Database::add_trials(const Key& key, std::span<const Trial> trials) {
  if (!trials.empty()) connection_.transaction([&] { insert_trials(key, trials); });
}

void Database::add_trials(std::span<const std::pair<Key, std::vector<Trial>>> by_problem) {
  if (by_problem.empty()) return;
  connection_.transaction([&] {
    for (const auto& [key, trials] : by_problem) insert_trials(key, trials);
  });
}

void Database::insert_trials(const Key& key, std::span<const Trial> trials) {
  const int64_t problem = find_or_add_problem(key);
  for (const Trial& trial : trials) {
    Statement insert = connection_.query(
        "INSERT INTO trials (problem_id, template, config, plan_hash, compiler, seconds, spread, error, samples,"
        " cache, separate_calls, status, message, registers, spill_bytes, shared_bytes, search, threads,"
        " blocks_per_sm, blocks_per_gpu) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        problem);
    bind_candidate(insert, trial.candidate);
    bind_timing(insert, trial.timing);
    insert
        .bind(trial.method.cache, int64_t{trial.method.separate_calls}, trial.status, trial.message, trial.registers,
              trial.spill_bytes, trial.shared_bytes, trial.search, trial.residency.threads,
              trial.residency.blocks_per_sm, trial.residency.blocks_per_gpu)
        .step();
  }
}

int64_t Database::add_race(const Key& key, const Race& race) {
  int64_t race_id = 0;
  connection_.transaction([&] {
    // A clock that runs behind the one that stored the last race must not make this race the older.
    connection_
        .query(
            "INSERT INTO races (problem_id, search, cache, separate_calls, partial, margin, ties, noisy, confined,"
            " replaces, finished_at)"
            " SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,"
            " max(strftime('%Y-%m-%dT%H:%M:%fZ', 'now'),"
            "     ifnull(strftime('%Y-%m-%dT%H:%M:%fZ', max(finished_at), '+0.001 seconds'), ''))"
            " FROM races WHERE problem_id = ?1",
            find_or_add_problem(key), race.search, race.method.cache, int64_t{race.method.separate_calls},
            int64_t{race.partial}, race.lead.margin, race.lead.ties, int64_t{race.lead.noisy}, race.confined,
            race.replaces)
        .step();
    race_id = connection_.integer("SELECT last_insert_rowid()");
    int64_t place = 0;
    for (const Finalist& finalist : race.finalists) {
      Statement insert =
          connection_.query("INSERT INTO finalists VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", race_id, ++place);
      bind_candidate(insert, finalist.candidate);
      bind_timing(insert, finalist.timing);
      insert.step();
    }
  });
  return race_id;
}

void Database::add_benchmark(int64_t race_id, const Benchmark& benchmark) {
  connection_.transaction([&] {
    Statement insert =
        connection_.query("INSERT OR REPLACE INTO benchmarks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", race_id);
    bind_timing(insert, benchmark.timing);
    insert.bind(benchmark.baseline_name);
    bind_timing(insert, benchmark.baseline);
    insert.bind(benchmark.algorithm.text, benchmark.algorithm.speedup);
    insert.step();
  });
}

void Database::set_ceilings(const Gpu& gpu, std::span<const Ceiling> ceilings) {
  connection_.transaction([&] {
    for (const auto& [name, per_second, measured_at] : ceilings) {
      connection_
          .query(
              "INSERT OR REPLACE INTO ceilings"
              " VALUES (?, ?, ?, ifnull(nullif(?, ''), strftime('%Y-%m-%dT%H:%M:%fZ', 'now')))",
              find_or_add_gpu(gpu), name, per_second, measured_at)
          .step();
    }
  });
}

int64_t Database::find_problem(const Key& key) const {
  if (version_ == 0) return 0;
  return connection_.integer(
      "SELECT problems.id FROM problems JOIN gpus ON gpus.id = gpu_id"
      " WHERE name = ? AND architecture = ? AND sm_count = ? AND operation = ? AND variant = ? AND sizes = ?",
      key.gpu.name, key.gpu.architecture, key.gpu.sm_count, key.operation, key.variant, key.sizes);
}

int64_t Database::find_or_add_problem(const Key& key) {
  connection_
      .query("INSERT OR IGNORE INTO problems (gpu_id, operation, variant, sizes) VALUES (?, ?, ?, ?)",
             find_or_add_gpu(key.gpu), key.operation, key.variant, key.sizes)
      .step();
  return find_problem(key);
}

int64_t Database::find_or_add_gpu(const Gpu& gpu) {
  connection_
      .query("INSERT OR IGNORE INTO gpus (name, architecture, sm_count, facts) VALUES (?, ?, ?, ?)", gpu.name,
             gpu.architecture, gpu.sm_count, gpu.facts)
      .step();
  return connection_.integer("SELECT id FROM gpus WHERE name = ? AND architecture = ? AND sm_count = ?", gpu.name,
                             gpu.architecture, gpu.sm_count);
}

}  // namespace autotune::db
