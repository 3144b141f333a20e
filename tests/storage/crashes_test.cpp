// Every command that writes, killed or out of disk space at points spread over all of its writes. The variable
// FAULT_POINTS says at how many points each command meets each of the three faults.
#include <fmt/core.h>

#include <map>
#include <set>

#include "select/winners.hpp"
#include "stand_in/fixture.hpp"
#include "support/faulty_disk.hpp"
#include "support/manifests.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

namespace fs = std::filesystem;

struct WritingCommand {
  std::string name;
  std::string arguments;
  std::string output;  // The file that it replaces. Empty if it writes the database.
  std::string database = "t.db";
  bool commits_in_steps = false;
};

std::ostream& operator<<(std::ostream& stream, const WritingCommand& command) { return stream << command.arguments; }

class Crashes : public OnStandIn, public testing::WithParamInterface<WritingCommand> {
 protected:
  using WinnerSet = std::set<std::string>;

  /// Each run starts from a copy of the folder `start`.
  void SetUp() override {
    OnStandIn::SetUp();
    store("start/t.db", call(512, 512, 512), stand_in::Hopper);
    write_file(folder_ / "start/scale.cu", scale_source);
    const Ending ending = run(folder_, R"(cd start && mkdir tmp && export AUTOTUNE_DB=t.db &&
        autotune() { scripted_autotune "$@"; } && few='--dtype bf16 --template direct --trials 3' &&
        autotune --shape 1..4x64x64 $few && autotune --shape 8..32x64x64 $few --db other.db &&
        autotune db export --db other.db --out out.jsonl && cp out.jsonl other.jsonl &&
        autotune report --db other.db --out out.html &&
        autotune db pack --db other.db --gpu Scripted --dtype bf16 --layout nn --out pack.db)");
    ASSERT_EQ(ending.status, 0) << ending.err;
    db::Connection(folder_ / "start/t.db", db::Connection::Mode::Write)
        .execute("UPDATE trials SET plan_hash = 'stale', message = hex(zeroblob(2000)) WHERE id % 2 = 0");
    db::Connection(folder_ / "start/old.db", db::Connection::Mode::Write)
        .execute(read_file(AUTOTUNE_SOURCE_DIR "/tests/db/fixtures/3.sql"));
  }

  void restart() {
    fs::remove_all(folder_ / "run");
    fs::copy(folder_ / "start", folder_ / "run", fs::copy_options::recursive);
  }

  /// With an empty kernel cache, or a pack would get the cubin that this process has compiled.
  Ending run_with(const std::string& variables) {
    return run(folder_,
               fmt::format("cd run && TMPDIR=tmp XDG_CACHE_HOME=$PWD AUTOTUNE_DB={} {} scripted_autotune {}; exit $?",
                           GetParam().database, on_faulty_disk(variables), GetParam().arguments));
  }

  /// As the library reads them, with the calibrations.
  WinnerSet winners() {
    WinnerSet found;
    if (!fs::exists(database_)) return found;
    const Winners read({{database_}, DatabaseList::Origin::Caller}, {});
    for (const auto& [path, winner] : read.all())
      found.insert(winner.key.variant + winner.key.sizes + winner.finalist.candidate.config);
    for (const StoredCalibration& stored : read.calibrations()) found.insert(stored.row.kind);
    return found;
  }

  std::string output() { return GetParam().output.empty() ? "" : read_file(folder_ / "run/" + GetParam().output); }

  void expect_nothing_lost(const Ending& ending) {
    const WinnerSet found = winners();
    EXPECT_TRUE(std::ranges::includes(found, winners_before_));
    EXPECT_TRUE(std::ranges::includes(winners_after_, found));
    EXPECT_TRUE(found == winners_before_ || found == winners_after_ || GetParam().commits_in_steps);
    EXPECT_TRUE(output() == output_before_ || output() == output_after_);
    EXPECT_TRUE(ending.status != 0 || (found == winners_after_ && output() == output_after_));
    EXPECT_EQ(open(folder_ / "run/t.db").select(call(512, 512, 512)).match, AUTOTUNE_MATCH_EXACT);
    if (!fs::exists(database_)) return;
    EXPECT_NO_THROW(db::Database::open_to_read(database_).check());
    // What is committed is what SQLite's own rollback leaves.
    db::roll_back_hot_journal(database_);
    EXPECT_EQ(winners(), found);
  }

  void expect_the_next_run_to_finish_and_clean_up() {
    const Ending ending = run_with("");
    EXPECT_EQ(ending.status, 0) << ending.err;
    EXPECT_EQ(winners(), winners_after_);
    EXPECT_TRUE(output() == output_after_);
    for (const auto& file : fs::recursive_directory_iterator(folder_ / "run"))
      EXPECT_THAT(file.path().filename().string(), testing::Not(testing::ContainsRegex("autotune|-journal|-mj")));
  }

  std::string database_ = folder_ / "run/" + GetParam().database;
  WinnerSet winners_before_;
  WinnerSet winners_after_;
  std::string output_before_;
  std::string output_after_;
};

TEST_P(Crashes, LoseNoCommittedWinnerAndNoEarlierOutput) {
  restart();
  winners_before_ = winners();
  output_before_ = output();
  const Ending whole = run_with("DISK_FAULT=count");
  ASSERT_EQ(whole.status, 0) << whole.err;
  winners_after_ = winners();
  output_after_ = output();
  const auto calls = static_cast<int64_t>(fs::file_size(folder_ / "run/calls"));

  const char* wanted = std::getenv("FAULT_POINTS");  // NOLINT(concurrency-mt-unsafe): no thread sets variables
  const int64_t points = std::min(calls, wanted != nullptr ? parse_integer(wanted).value() : 4);
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  int64_t faults = 0;
  int64_t journals = 0;
  for (const std::string fault : {"kill", "full", "frozen"}) {
    for (int64_t point = 0; point < points; ++point) {
      const int64_t at =
          std::uniform_int_distribution(point * calls / points + 1, (point + 1) * calls / points)(random);
      restart();
      const Ending ending = run_with(fmt::format("DISK_FAULT={} DISK_FAULT_AT={}", fault, at));
      SCOPED_TRACE(fmt::format("{} at call {} of {}: status {}\n{}", fault, at, calls, ending.status, ending.err));
      faults += fs::exists(folder_ / "run/fault") ? 1 : 0;
      const bool has_journal = fs::exists(db::journal_of(database_));
      journals += has_journal ? 1 : 0;
      if (fault != "kill") {
        EXPECT_LE(ending.status, 2);
      }
      EXPECT_FALSE(fault == "full" && has_journal) << "a writer that fails must roll back";
      expect_nothing_lost(ending);
      if (GetParam().name == "Init") fs::remove(folder_ / "run/scale.toml");  // It never replaces a file.
      expect_the_next_run_to_finish_and_clean_up();
    }
  }
  EXPECT_GE(faults, points);
  fmt::print("{}: {} faults among {} calls, and {} left a journal\n", GetParam().name, faults, calls, journals);
}

const std::string two_problems = "--shape 48..64x64x64 --dtype bf16 --template direct --trials 3 --strategy random";

INSTANTIATE_TEST_SUITE_P(
    Every, Crashes,
    testing::Values(WritingCommand{"Tune", two_problems, "", "t.db", true},
                    WritingCommand{"FirstTune", two_problems, "", "new.db", true},
                    WritingCommand{"Calibrate", "calibrate --math tf32 --layout nt --template direct"},
                    WritingCommand{"Merge", "db merge other.db --out t.db"},
                    WritingCommand{"Upgrade", "db merge other.db --out old.db", "", "old.db"},
                    WritingCommand{"Import", "db import other.jsonl"}, WritingCommand{"Prune", "db prune"},
                    WritingCommand{"Export", "db export --out out.jsonl", "out.jsonl"},
                    WritingCommand{"Report", "report --out out.html", "out.html"},
                    WritingCommand{"Pack", "db pack --gpu Scripted --dtype bf16 --layout nn --out pack.db", "pack.db"},
                    WritingCommand{"Init", "init scale.cu", "scale.toml"}),
    [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace autotune::test
