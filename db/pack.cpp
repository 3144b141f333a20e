// What only a pack needs.
#include "database.hpp"

namespace autotune::db {
namespace {

constexpr int64_t first_version_with_packs = 2;

}  // namespace

std::optional<PackLabel> Database::pack_label() const {
  if (version_ < first_version_with_packs) return std::nullopt;
  Statement row = connection_.query("SELECT compiler, sources FROM pack");
  return row.step() ? std::optional(PackLabel{row.text(), row.text()}) : std::nullopt;
}

std::vector<std::string> Database::kernel_ids() const {
  std::vector<std::string> ids;
  for (Statement rows = connection_.query("SELECT id FROM kernels ORDER BY id"); rows.step();)
    ids.push_back(rows.text());
  return ids;
}

std::optional<PackedKernel> Database::kernel(const std::string& id) const {
  Statement row = connection_.query("SELECT architecture, entry, checksum, cubin FROM kernels WHERE id = ?", id);
  return row.step() ? std::optional(PackedKernel{id, row.text(), row.text(), row.text(), row.text()}) : std::nullopt;
}

void Database::add_winner(const Winner& winner) {
  const int64_t race = add_race(winner.key, {"", winner.cache, winner.partial, {winner.finalist}, winner.lead});
  connection_.query("UPDATE races SET finished_at = ? WHERE id = ?", winner.finished_at, race).step();
  if (winner.benchmark) add_benchmark(race, *winner.benchmark);
}

void Database::make_pack(const PackLabel& label, std::span<const PackedKernel> kernels) {
  connection_.execute("PRAGMA synchronous = FULL");
  connection_.transaction([&] {
    connection_.query("INSERT INTO pack VALUES (?, ?)", label.compiler, label.sources).step();
    for (const auto& [id, architecture, entry, checksum, cubin] : kernels) {
      connection_.query("INSERT INTO kernels VALUES (?, ?, ?, ?, ?)", id, architecture, entry, checksum, Blob{cubin})
          .step();
    }
  });
}

}  // namespace autotune::db
