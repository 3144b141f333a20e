#include "select/calibration.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

class Calibrate : public Scripted {
 protected:
  Calibration stored() { return read_calibration(db::Database::open_to_read(folder_ / "t.db").calibrations().at(0)); }

  nlohmann::json query(const std::string& arguments) {
    return report("query --shape 300x4096x4096 --math tf32 --layout nt " + arguments)["results"][0];
  }

  const std::string quick_ = "calibrate --math tf32 --layout nt --template direct";
};

TEST_F(Calibrate, StoresABoundedPortfolioWithTheBaselinesTimesAndServesUntunedShapes) {
  const std::string arguments = "calibrate --math tf32 --layout nt --template mma";
  const nlohmann::json result = report(arguments)["results"][0];
  EXPECT_EQ(result["kind"]["math"], "tf32");
  EXPECT_EQ(result["partial"], false);
  EXPECT_EQ(result["shapes"], 48);
  EXPECT_LE(result["configs"], 24);
  for (const Calibration::Shape& shape : stored().shapes) EXPECT_TRUE(shape.baseline_seconds);
  EXPECT_EQ(count("winners"), 0);
  EXPECT_THAT(autotune("db list").out, HasSubstr("(only template=mma)"));

  const nlohmann::json choice = query("--gpu Scripted");
  EXPECT_EQ(choice["match"], "calibrated");
  EXPECT_EQ(choice["template"], "mma");
  EXPECT_EQ(choice["speedup_basis"], "forecast");
  EXPECT_EQ(query("--arch sm_90")["match"], "borrowed");
  EXPECT_EQ(query("--arch sm_80")["speedup_basis"], "unknown");

  EXPECT_EQ(report(arguments)["results"][0]["already_stored"], true);
  EXPECT_THAT(logged("measure"), IsEmpty());

  // A scripted time is within 10% above its estimate, so a model that has learnt anything is closer than that.
  const nlohmann::json tuned =
      report("--shape 300x4096x4096 --math tf32 --layout nt --template mma --trials 1")["results"][0];
  EXPECT_EQ(tuned["config"], choice["config"]);
  EXPECT_NEAR(choice["forecast_seconds"].get<double>() / tuned["seconds"].get<double>(), 1, 0.07);
}

TEST_F(Calibrate, AGpuWithAsManySmsAsACalibratedOneOnlyTimesItsPortfolio) {
  report(quick_ + " --db twin.db");
  db::Connection(folder_ / "twin.db", db::Connection::Mode::Write)
      .execute("UPDATE gpus SET name = 'Twin'; UPDATE calibrations SET search = 'template=direct code=older'");
  const std::string arguments = quick_ + " --db t.db:twin.db";
  EXPECT_THAT(autotune(arguments).err, AllOf(HasSubstr("step 5"), testing::Not(HasSubstr("step 2"))));
  for (const Calibration::Shape& shape : stored().shapes) EXPECT_TRUE(shape.baseline_seconds);
  EXPECT_THAT(autotune(arguments + " --force").err, HasSubstr("step 2"));

  db::Connection(folder_ / "twin.db", db::Connection::Mode::Write)
      .execute("UPDATE calibrations SET search = 'code=all'");
  EXPECT_THAT(autotune(quick_ + " --db other.db:twin.db").err, HasSubstr("step 2"));
}

TEST_F(Calibrate, ABudgetLeavesAPartialOneAndTheSameCommandResumes) {
  EXPECT_EQ(report(quick_ + " --budget 2s", "trial_ms=20")["results"][0]["partial"], true);
  EXPECT_EQ(report(quick_)["results"][0]["partial"], false);
  EXPECT_EQ(count("trials"), count("(SELECT DISTINCT problem_id, config FROM trials)"));

  const Ending forced = autotune(quick_ + " --force --budget 2s", "trial_ms=20");
  EXPECT_THAT(forced.err, HasSubstr("the earlier, complete one stands"));
  EXPECT_EQ(count("calibrations WHERE NOT partial"), 1);
}

TEST_F(Calibrate, AConfigThatFailsAnywhereStaysOutOfThePortfolio) {
  report(quick_, "is_wrong_if_odd=32 faults=1024");
  EXPECT_GT(count("trials WHERE status = 'wrong_answer'"), 0);
  for (const Calibration::Entry& entry : stored().entries) {
    EXPECT_EQ(count("trials WHERE status != 'timed' AND config = '" + to_text(entry.config) + "'"), 0);
  }
}

TEST_F(Calibrate, ItMergesExportsAndSurvivesPruning) {
  report(quick_);
  const nlohmann::json listed = report("db list")["calibrations"];
  ASSERT_EQ(listed.size(), 1U);
  const auto without_database = [](nlohmann::json calibrations) {
    for (nlohmann::json& each : calibrations) each.erase("database");
    return calibrations;
  };
  EXPECT_EQ(report("db export --winners-only --out text")["calibrations"], 1);
  EXPECT_EQ(report("db import text --out imported.db")["calibrations"], 1);
  EXPECT_EQ(report("db merge imported.db t.db --out merged.db")["calibrations"], 1);
  report("db prune --db imported.db");
  for (const std::string name : {"imported.db", "merged.db"})
    EXPECT_EQ(without_database(report("db list --db " + name)["calibrations"]), without_database(listed));
  EXPECT_THAT(report("db list --dtype bf16")["calibrations"], IsEmpty());

  execute("UPDATE calibrations SET shapes = '[1]'");
  EXPECT_THAT(report("db check t.db", "", 1)["results"][0]["message"].get<std::string>(), HasSubstr("damaged"));
  EXPECT_EQ(report(quick_)["results"][0]["standing"], "current");
}

TEST_F(Calibrate, APackOfItRunsWhatACompilerWould) {
  report(quick_);
  EXPECT_EQ(report("db pack --gpu Scripted --math tf32 --layout nt --out pack.db")["calibrations"], 1);
  const nlohmann::json packed = query("--db pack.db --gpu Scripted --never-compile");
  EXPECT_EQ(packed["match"], "calibrated");
  EXPECT_EQ(packed["config"], query("--gpu Scripted")["config"]);
}

TEST_F(Calibrate, KindsThatAreNotPlainAreChosenOnlyByName) {
  for (const auto& [flags, kinds] :
       std::vector<std::pair<std::string, std::string>>{{"--dtype bf16", "6 kinds"},
                                                        {"--dtype f64", "6 kinds"},
                                                        {"--dtype c64 --math split", "4 kinds"},
                                                        {"--dtype c128 --template tiny", "2 kinds"},
                                                        {"--dtype e4m3 --layout nt", "1 kind"},
                                                        {"--scaling row,block", "2 kinds"},
                                                        {"--weights int4", "1 kind"},
                                                        {"--epilogue swiglu", "1 kind"},
                                                        {"--kernel grouped", "3 kinds"},
                                                        {"--kernel grouped --dtype e4m3", "2 kinds"},
                                                        {"--along k", "1 kind"}})
    EXPECT_THAT(autotune("calibrate --budget 1ms " + flags).err, HasSubstr("Calibrating " + kinds)) << flags;
}

TEST_F(Calibrate, AGroupedPortfolioServesOtherShapesAndIsPacked) {
  EXPECT_EQ(report("calibrate --kernel grouped --weights int4 --template mma")["results"][0]["operation"], "grouped");
  EXPECT_EQ(report("db pack --gpu Scripted --weights int4 --out pack.db")["calibrations"], 1);
  const std::string query = "query --shape 300x1536x2048 --weights int4 --gpu Scripted --db pack.db --never-compile";
  EXPECT_EQ(report(query + " --groups 32")["results"][0]["match"], "calibrated");
  EXPECT_EQ(report(query)["results"][0]["speedup_basis"], "unknown");
}

TEST_F(Calibrate, TinyBatchesHaveOneCalibrationForAllLayoutsAndPointerArraysAnother) {
  EXPECT_EQ(report("calibrate --dtype c128 --template tiny")["results"].size(), 2U);
  const std::string query = "query --dtype c128 --math fma --gpu Scripted --shape ";
  for (const char* batch : {"5x9x3 --layout cn --batch 300000", "8 --batch 50000 --reads-c --pointer-arrays"}) {
    const nlohmann::json result = report(query + batch)["results"][0];
    EXPECT_EQ(result["match"], "calibrated") << batch;
    EXPECT_EQ(result["speedup_basis"], "forecast") << batch;
  }
  EXPECT_EQ(report(query + "512")["results"][0]["match"], "default");
}

TEST_F(Calibrate, BadOptionsAreRefusedBeforeAnythingIsStored) {
  for (const char* options : {"--dtype i32", "--layout xx", "--template nothing", "--budget soon", "--shape 64",
                              "--dtype bf16 --template sliced", "--dtype bf16 --math split",
                              "--dtype bf16 --scaling row", "--kernel my.toml"})
    EXPECT_EQ(autotune(std::string("calibrate ") + options).status, 2) << options;
  EXPECT_FALSE(std::filesystem::exists(folder_ / "t.db"));
}

}  // namespace
}  // namespace autotune::test
