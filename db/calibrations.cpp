#include "database.hpp"

namespace autotune::db {

std::vector<Calibration> Database::calibrations() const {
  std::vector<Calibration> all;
  if (version_ <= oldest_version) return all;  // Format 3 has no such table.
  Statement rows = connection_.query(
      "SELECT name, architecture, sm_count, facts, operation, kind, search, partial, finished_at, portfolio, shapes"
      " FROM calibrations JOIN gpus ON gpus.id = gpu_id ORDER BY gpu_id, operation, kind");
  while (rows.step()) {
    // Braces evaluate from left to right, which is the order of the columns.
    all.push_back({{rows.text(), rows.integer(), rows.integer(), rows.text()},
                   rows.text(),
                   rows.text(),
                   rows.text(),
                   rows.integer() != 0,
                   rows.text(),
                   rows.text(),
                   rows.text()});
  }
  return all;
}

void Database::add_calibration(const Calibration& calibration) {
  connection_.transaction([&] { insert_calibration(calibration); });
}

void Database::insert_calibration(const Calibration& calibration) {
  const auto& [gpu, operation, kind, search, partial, finished_at, portfolio, shapes] = calibration;
  // A clock that runs behind the one that stored the last calibration must not make this one the older.
  connection_
      .query(
          "INSERT INTO calibrations SELECT ?1, ?2, ?3, ?4, ?5,"
          " ifnull(nullif(?6, ''), max(strftime('%Y-%m-%dT%H:%M:%fZ', 'now'),"
          "                            ifnull(strftime('%Y-%m-%dT%H:%M:%fZ', max(finished_at), '+0.001 seconds'), "
          "''))),"
          " ?7, ?8 FROM calibrations WHERE gpu_id = ?1 AND operation = ?2 AND kind = ?3"
          " ON CONFLICT (gpu_id, operation, kind) DO UPDATE SET (search, partial, finished_at, portfolio, shapes) ="
          "  (excluded.search, excluded.partial, excluded.finished_at, excluded.portfolio, excluded.shapes)"
          " WHERE (NOT excluded.partial, excluded.finished_at, excluded.shapes) > (NOT partial, finished_at, shapes)",
          find_or_add_gpu(gpu), operation, kind, search, int64_t{partial}, finished_at, portfolio, shapes)
      .step();
}

}  // namespace autotune::db
