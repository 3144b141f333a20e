// A file of each released format, as the release of its time wrote it. A fixture never changes.
#include <fmt/core.h>

#include "database.hpp"
#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class EveryFormat : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    const std::string script = read_file(fmt::format(AUTOTUNE_SOURCE_DIR "/tests/db/fixtures/{}.sql", GetParam()));
    ASSERT_NE(script, "") << "this format has no fixture";
    db::Connection(path_, db::Connection::Mode::Write).execute(script);
  }

  static void expect_whole(const db::Database& database) {
    EXPECT_NO_THROW(database.check());
    const std::vector<db::Winner> winners = database.winners();
    ASSERT_EQ(winners.size(), 2U);
    EXPECT_EQ(winners[0].finalist.candidate.config, "block_x=32 block_y=8");
    EXPECT_THAT(winners[0].finalist.timing, testing::FieldsAre(2.5e-6, 0.01, 1e-7, 9));
    EXPECT_THAT(winners[0].lead, testing::FieldsAre(0.25, 0, false));
    EXPECT_EQ(winners[0].figures().baseline.value().seconds, 3e-6);
    EXPECT_TRUE(winners[1].partial);
    const std::vector<db::Trial> trials = database.trials(winners[0].key);
    ASSERT_EQ(trials.size(), 2U);
    EXPECT_THAT(winners[0].method, testing::FieldsAre("cold", false));
    EXPECT_EQ(trials[0].method, winners[0].method);
    EXPECT_EQ(trials[1].message, "illegal access");
    EXPECT_EQ(database.finalists(winners[0].race_id).size(), 2U);
    EXPECT_EQ(trials[0].residency.blocks_per_gpu, 1056);
    EXPECT_EQ(database.ceilings(winners[0].key.gpu).size(), 1U);
  }

  TemporaryFolder folder_;
  std::string path_ = folder_ / "old.db";
};

TEST_P(EveryFormat, IsReadWithoutBeingChanged) {
  const std::string before = read_file(path_);
  EXPECT_EQ(db::Database::open_to_read(path_).version(), GetParam());
  expect_whole(db::Database::open_to_read(path_));
  db::Database merged = db::Database::create_temporary();
  merged.absorb(path_);
  expect_whole(merged);
  EXPECT_TRUE(read_file(path_) == before);
}

TEST_P(EveryFormat, IsUpgradedToTodaysSchemaWhenWrittenTo) {
  expect_whole(db::Database::open_to_write(path_));
  EXPECT_EQ(db::Database::open_to_read(path_).version(), db::format_version);
  const auto schema_of = [](const std::filesystem::path& path) {
    const db::Connection connection(path, db::Connection::Mode::Read);
    db::Statement row = connection.query(
        "SELECT group_concat(line) FROM (SELECT item.name || ifnull(field.name || field.type || field.\"notnull\" ||"
        " ifnull(dflt_value, '') || pk, '') || CASE item.type WHEN 'table' THEN '' ELSE ifnull(sql, '') END AS line"
        " FROM sqlite_master AS item LEFT JOIN pragma_table_info(item.name) AS field ORDER BY item.name, cid)");
    return row.step() ? row.text() : "";
  };
  EXPECT_EQ(schema_of(path_), schema_of(db::Database::create_temporary().path()));
}

INSTANTIATE_TEST_SUITE_P(Databases, EveryFormat, testing::Range(db::oldest_version, db::format_version + 1),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace autotune::test
