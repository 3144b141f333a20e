#include "schema.hpp"

#include "records.hpp"

namespace autotune::db {
namespace {

constexpr const char* tables = R"sql(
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

}  // namespace

bool has_schema(const Connection& connection) {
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
  if (owner == 0 && version == 0 && entries == 0) return false;

  if (owner != application_id) throw Error(name + ": this SQLite file is not an autotune database");
  if (version > format_version) {
    throw Error(name + ": its format is version " + std::to_string(version) + " and this release reads up to version " +
                std::to_string(format_version) + "; upgrade autotune");
  }
  return true;
}

void require_integrity(const Connection& connection) {
  if (connection.integer("SELECT quick_check = 'ok' FROM pragma_quick_check") == 0) {
    throw Error(connection.path().string() + ": database disk image is malformed");
  }
}

void create_schema_if_missing(const Connection& connection) {
  if (has_schema(connection)) return;
  connection.transaction([&] {
    if (has_schema(connection)) return;
    connection.execute(tables);
    connection.execute("PRAGMA application_id = " + std::to_string(application_id) +
                       "; PRAGMA user_version = " + std::to_string(format_version));
  });
}

}  // namespace autotune::db
