#include "schema.hpp"

#include <array>

#include "records.hpp"

namespace autotune::db {
namespace {

constexpr const char* first_tables = R"sql(
CREATE TABLE gpus (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  architecture INTEGER NOT NULL,
  sm_count INTEGER NOT NULL,
  facts TEXT NOT NULL,
  UNIQUE (name, architecture, sm_count));

CREATE TABLE problems (
  id INTEGER PRIMARY KEY,
  gpu_id INTEGER NOT NULL REFERENCES gpus,
  operation TEXT NOT NULL,
  variant TEXT NOT NULL,
  sizes TEXT NOT NULL,
  UNIQUE (gpu_id, operation, variant, sizes));

CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  problem_id INTEGER NOT NULL REFERENCES problems,
  template TEXT NOT NULL,
  config TEXT NOT NULL,
  plan_hash TEXT NOT NULL,
  compiler TEXT NOT NULL,
  cache TEXT NOT NULL,
  status TEXT NOT NULL,
  seconds REAL,
  spread REAL,
  error REAL,
  samples INTEGER,
  message TEXT NOT NULL,
  registers INTEGER NOT NULL,
  spill_bytes INTEGER NOT NULL,
  shared_bytes INTEGER NOT NULL,
  search TEXT NOT NULL,
  stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')));
CREATE INDEX trials_of_problem ON trials (problem_id, stored_at);

CREATE TABLE races (
  id INTEGER PRIMARY KEY,
  problem_id INTEGER NOT NULL REFERENCES problems,
  search TEXT NOT NULL,
  cache TEXT NOT NULL,
  partial INTEGER NOT NULL,
  margin REAL,
  ties INTEGER NOT NULL,
  noisy INTEGER NOT NULL,
  finished_at TEXT NOT NULL);
CREATE INDEX races_of_problem ON races (problem_id, finished_at);

CREATE TABLE finalists (
  race_id INTEGER NOT NULL REFERENCES races,
  place INTEGER NOT NULL,
  template TEXT NOT NULL,
  config TEXT NOT NULL,
  plan_hash TEXT NOT NULL,
  compiler TEXT NOT NULL,
  seconds REAL NOT NULL,
  spread REAL NOT NULL,
  error REAL NOT NULL,
  samples INTEGER NOT NULL,
  PRIMARY KEY (race_id, place)) WITHOUT ROWID;

CREATE TABLE benchmarks (
  race_id INTEGER PRIMARY KEY REFERENCES races,
  seconds REAL NOT NULL,
  spread REAL NOT NULL,
  error REAL NOT NULL,
  samples INTEGER NOT NULL,
  baseline TEXT NOT NULL,
  baseline_seconds REAL,
  baseline_spread REAL,
  baseline_error REAL,
  baseline_samples INTEGER);

CREATE VIEW winners AS
SELECT gpus.name AS gpu, architecture, sm_count, facts, operation, variant, sizes, problem_id, race_id,
       template, config, plan_hash, compiler, seconds, spread, error, samples, cache, partial, margin, ties, noisy,
       finished_at
FROM problems
JOIN gpus ON gpus.id = gpu_id
JOIN races ON races.id = (SELECT id FROM races WHERE problem_id = problems.id ORDER BY finished_at DESC, id DESC LIMIT 1)
JOIN finalists ON race_id = races.id AND place = 1;
)sql";

// A winner no longer depends on ids, which a merge assigns in its own order. Races that shared a time keep their order.
// The view sorts nothing and fixes the order of its joins, because every process reads it at its start.
constexpr const char* packs_and_views = R"sql(
CREATE TEMP TABLE new_times AS
WITH RECURSIVE
  ordered AS (SELECT id, problem_id, finished_at,
                     row_number() OVER (PARTITION BY problem_id ORDER BY finished_at, id) AS nth FROM races),
  spaced AS (SELECT * FROM ordered WHERE nth = 1
             UNION ALL
             SELECT next.id, next.problem_id,
                    max(next.finished_at, strftime('%Y-%m-%dT%H:%M:%fZ', spaced.finished_at, '+0.001 seconds')), next.nth
             FROM spaced JOIN ordered AS next ON next.problem_id = spaced.problem_id AND next.nth = spaced.nth + 1)
SELECT id, finished_at FROM spaced;
CREATE INDEX temp.new_time_of_race ON new_times (id);
UPDATE races SET finished_at = (SELECT finished_at FROM new_times WHERE new_times.id = races.id);
DROP TABLE new_times;

DROP VIEW winners;
CREATE VIEW winners AS
SELECT gpus.name AS gpu, architecture, sm_count, facts, operation, variant, sizes, problems.id AS problem_id, race_id,
       template, config, plan_hash, compiler, seconds, spread, error, samples, cache, partial, margin, ties, noisy,
       finished_at, (SELECT baseline_seconds / seconds FROM benchmarks WHERE race_id = races.id) AS ratio
FROM problems
CROSS JOIN gpus ON gpus.id = gpu_id
CROSS JOIN races ON races.problem_id = problems.id
CROSS JOIN finalists ON race_id = races.id AND place = 1
WHERE NOT EXISTS (
  SELECT 1 FROM races AS rival CROSS JOIN finalists AS its ON its.race_id = rival.id AND its.place = 1
  WHERE rival.problem_id = problems.id AND rival.finished_at >= races.finished_at AND rival.id != races.id
    AND (races.finished_at, its.seconds, its.config, rival.search, rival.id)
        < (rival.finished_at, finalists.seconds, finalists.config, races.search, races.id));

CREATE VIEW named_trials AS
SELECT gpus.name AS gpu, architecture, sm_count, operation, variant, sizes, trials.*
FROM trials JOIN problems ON problems.id = problem_id JOIN gpus ON gpus.id = gpu_id;

CREATE TABLE pack (       -- One row in a pack, and none elsewhere.
  compiler TEXT NOT NULL,
  sources TEXT NOT NULL); -- The name and hash of each source of its kernels.

CREATE TABLE kernels (
  id TEXT PRIMARY KEY,    -- A hash of source, entry, options and architecture.
  architecture TEXT NOT NULL,
  entry TEXT NOT NULL,
  checksum TEXT NOT NULL, -- Of the id and the cubin.
  bytes INTEGER NOT NULL, -- Of the cubin, which is stored compressed by zlib.
  cubin BLOB NOT NULL);
)sql";

constexpr const char* kernels_and_ceilings = R"sql(
ALTER TABLE races ADD COLUMN confined TEXT NOT NULL DEFAULT '';

CREATE TABLE sources (     -- In a pack: the manifest of each user's kernel, and then the files that it names.
  operation TEXT NOT NULL,
  place INTEGER NOT NULL,
  name TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (operation, place));

ALTER TABLE trials ADD COLUMN threads INTEGER NOT NULL DEFAULT 0;
ALTER TABLE trials ADD COLUMN blocks_per_sm INTEGER NOT NULL DEFAULT 0;
ALTER TABLE trials ADD COLUMN blocks_per_gpu INTEGER NOT NULL DEFAULT 0;

CREATE TABLE ceilings (
  gpu_id INTEGER NOT NULL REFERENCES gpus,
  name TEXT NOT NULL,
  per_second REAL NOT NULL,
  measured_at TEXT NOT NULL,
  PRIMARY KEY (gpu_id, name));
)sql";

/// The nth takes a file from version n to the next. A released one never changes.
constexpr std::array<const char*, format_version> migrations{first_tables, packs_and_views, kernels_and_ceilings};

}  // namespace

int64_t version_of(const Connection& connection) {
  // One statement, so that all the values are from before or after another process creates the tables.
  Statement header = connection.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master), page_size"
      " FROM pragma_application_id, pragma_user_version, pragma_page_size");
  header.step();
  const int64_t owner = header.integer();
  const int64_t version = header.integer();
  const int64_t entries = header.integer();
  const std::string name = connection.path().string();
  // SQLite pads a cut last page with zeros, and takes a file of one byte for an empty one.
  std::error_code error;
  const auto bytes = static_cast<int64_t>(file_size(connection.path(), error));
  if (!error && bytes % header.integer() != 0) throw Error(name + ": file is truncated, or is not a database");
  if (owner == 0 && version == 0 && entries == 0) return 0;

  if (owner != application_id || version < 1) throw Error(name + ": this SQLite file is not an autotune database");
  if (version > format_version) throw Error(name + ": " + too_new(version));
  return version;
}

std::string too_new(int64_t version) {
  return "its format is version " + std::to_string(version) + " and this release reads up to version " +
         std::to_string(format_version) + "; upgrade autotune";
}

void require_integrity(const Connection& connection) {
  if (connection.integer("SELECT quick_check = 'ok' FROM pragma_quick_check") == 0) {
    throw Error(connection.path().string() + ": database disk image is malformed");
  }
}

void migrate(const Connection& connection, int64_t version) {
  if (version_of(connection) >= version) return;
  connection.transaction([&] {
    for (int64_t step = version_of(connection); step < version; ++step) {
      connection.execute(migrations.at(static_cast<size_t>(step)));
      connection.execute("PRAGMA application_id = " + std::to_string(application_id) +
                         "; PRAGMA user_version = " + std::to_string(step + 1));
    }
  });
}

}  // namespace autotune::db
