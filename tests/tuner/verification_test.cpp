// Where a user's configs are verified, and so may run.
#include "support/manifests.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

using testing::Not;

class Verification : public Scripted {
 protected:
  void SetUp() override { write_scale(folder_); }

  nlohmann::json tune(const std::string& shape, const std::string& script = "is_fast=32") {
    return report("--kernel scale.toml --shape " + shape, script + " planted=planted")["results"][0];
  }

  /// What `query` says runs, as in "exact 32", or else its error.
  std::string choice(const std::string& shape, const std::string& source = "--kernel scale.toml") {
    const Ending ending = autotune("query --json --gpu Scripted --shape " + shape + " " + source);
    if (ending.status != 0) return ending.err;
    const auto result = nlohmann::json::parse(ending.out)["results"][0];
    return result["match"].get<std::string>() + " " + result["config"]["block_x"].dump();
  }

  /// Of the winner that a new database gets.
  std::string range(const Edits& edits, const std::string& shape, const std::string& script = "is_fast=32") {
    std::filesystem::remove(folder_ / "t.db");
    write_scale(folder_, edits);
    const std::string out = autotune("--kernel scale.toml --shape " + shape, script + " planted=planted").out;
    const size_t start = out.find(" for ", out.find("Verified")) + 5;
    return out.substr(start, out.find('\n', start) - start);
  }

  void plant(const std::string& lines) { write_file(folder_ / "planted", lines); }

  const std::string rule_ = "block_x * items <= 1024";
  const std::pair<std::string, std::string> two_sizes_{R"(["n"])", R"(["n", "k"])"};
  const std::pair<std::string, std::string> tighter_{"\"write\"", "\"write\", rtol = 1e-7"};
};

TEST_F(Verification, EveryCommandSaysWhatWasNotChecked) {
  write_scale(folder_, {{"\"write\"", R"("write", compare = "none")"}});
  const std::string note = "out was not checked, and may be wrong";
  EXPECT_THAT(autotune("--kernel scale.toml --shape 1000", "is_fast=32").out,
              AllOf(HasSubstr("Not verified: no output was checked"), HasSubstr(note)));
  for (const std::string command : {"query", "explain"})
    EXPECT_THAT(autotune(command + " --kernel scale.toml --shape 1000 --gpu Scripted").out, HasSubstr(note));
  EXPECT_EQ(choice("999"), "default 128");
  write_file(folder_ / "sizes.csv", "n\n1000\n2000\n");
  EXPECT_THAT(autotune("--kernel scale.toml --workload sizes.csv").out, HasSubstr(note));
}

TEST_F(Verification, ACrashOfAKernelThatUsesItsGridSuggestsACooperativeLaunch) {
  const std::string hint = "illegal access; if scale synchronises its grid, its launch needs cooperative = true";
  EXPECT_THAT(autotune("--kernel scale.toml --shape 8", "reference_faults=1").err, Not(HasSubstr("cooperative")));
  write_scale(folder_, {}, {{"for (", "cooperative_groups::this_grid().sync();\nfor ("}});
  EXPECT_THAT(autotune("--kernel scale.toml --shape 8", "reference_faults=1").err, HasSubstr(hint));
  EXPECT_THAT(autotune("--kernel scale.toml --shape 16 --set block_x=32", "faults=32").err, HasSubstr(hint));
}

TEST_F(Verification, AMissingFileOfAnotherLayoutEndsTheRunAtItsLine) {
  write_scale(folder_,
              {{"shape =", "interface = [\"items\"]\nshape ="}, {"\"read\"", R"("read", file = "in{items}.raw")"}});
  write_file(folder_ / "in1.raw", "1234");
  const Ending ending = autotune("--kernel scale.toml --shape 1 --set items=2");
  EXPECT_EQ(ending.status, 2);
  EXPECT_THAT(ending.err, HasSubstr("scale.toml:8: in2.raw, for 'in'"));
}

TEST_F(Verification, APackHoldsADefaultForEveryInterfaceValue) {
  const auto packed_kernels = [&] {
    EXPECT_EQ(autotune("--kernel scale.toml --shape 64 --set items=1").status, 0);
    EXPECT_EQ(autotune("db pack --kernel scale.toml --arch sm_90 --out p.db").status, 0);
    return db::Connection(folder_ / "p.db", db::Connection::Mode::Write).integer("SELECT count(*) FROM kernels");
  };
  EXPECT_EQ(packed_kernels(), 1);
  write_scale(folder_, {{"shape =", "interface = [\"items\"]\nshape ="}});
  EXPECT_EQ(packed_kernels(), 3);
}

TEST_F(Verification, TheRangeIsWideAndEveryCommandShowsIt) {
  EXPECT_EQ(range({}, "1000000"), "n=1..16000003");
  EXPECT_EQ(choice("16000003"), "nearest 32");
  EXPECT_EQ(choice("16000004"), "default 128");
  for (const std::string command : {"query", "explain"})
    EXPECT_THAT(autotune(command + " --kernel scale.toml --shape 1000000 --gpu Scripted").out,
                HasSubstr("n=1..16000003"));
  EXPECT_EQ(tune("1000000")["verified"], nlohmann::json::parse(R"([{"low": {"n": 1}, "high": {"n": 16000003}}])"));
}

TEST_F(Verification, TheRangeFollowsTheConstraintsAndTheMemory) {
  EXPECT_EQ(range({}, "4096"), "n=1..16777219");
  EXPECT_EQ(range({}, "268435456"), "n=1..1073741827");
  EXPECT_EQ(range({{rule_, "n % 48 == 0"}}, "4800000"), "n=48..76800048");
  EXPECT_EQ(range({{rule_, "n & (n - 1) == 0"}}, "1048576"), "n=1..16777216");
  EXPECT_EQ(range({two_sizes_, {rule_, "k == 3"}}, "1000000x3"), "n=1..16000003 k=3");
  EXPECT_EQ(range({two_sizes_, {rule_, "k == n"}}, "1000000x1000000"), "n=1..16000003 k=1..16000003");
  EXPECT_EQ(range({{rule_, "n == 64"}}, "64"), "n=64");
}

TEST_F(Verification, AFailureEndsOnlyItsOwnEndOfItsOwnAxis) {
  plant("32 k 1025 999999999");
  EXPECT_EQ(range({two_sizes_}, "1000000x1000"), "n=1..16000003 k=1..1003");
  EXPECT_EQ(choice("64x1000"), "nearest 32");
  EXPECT_EQ(choice("64x4096"), "default 128");
  EXPECT_THAT(tune("1000000x1000")["verification_notes"].dump(), HasSubstr("k=2003, it is planted"));
}

TEST_F(Verification, AFilteredExportKeepsTheFailuresOfOtherGpus) {
  range({}, "1000000");
  ASSERT_EQ(choice("4096"), "nearest 32");
  plant("32 n 4096 4096");
  autotune("--kernel scale.toml --shape 4096 --set block_x=32 --device 1", "gpus=2 other_kind=1 planted=planted");
  ASSERT_EQ(choice("4096"), "default 128");
  for (const std::string filter : {"--winners-only", "--gpu H100"}) {
    const Ending ending = run(folder_, "autotune db export --db t.db " + filter +
                                           " --out t.jsonl && rm t.db && autotune db import t.jsonl --out t.db");
    ASSERT_EQ(ending.status, 0) << ending.err;
    EXPECT_EQ(choice("4096"), "default 128") << filter;
  }
}

TEST_F(Verification, VerifyShapesWidenTheRange) {
  const auto naming = [](const std::string& shapes) {
    return std::pair<std::string, std::string>{"shape = ", "verify_shapes = [" + shapes + "]\nshape = "};
  };
  EXPECT_EQ(range({naming("{ n = 900000000 }")}, "1000000"), "n=1..900000000");
  EXPECT_EQ(range({naming("")}, "1000000"), "n=1000000");
  plant("32 n 2000000 3000000");
  EXPECT_EQ(range({naming("{ n = 900000000 }")}, "1000000"), "n=900000000; n=1..1000003");
}

TEST_F(Verification, AWinnerThatFailsOnRaggedShapesKeepsItsOwnThroughExportAndImport) {
  EXPECT_EQ(tune("4096", "is_fast=32 is_wrong_if_odd=32")["confined"], "at n=2499, the edge is wrong");
  ASSERT_EQ(run(folder_, "autotune db export --db t.db --out t.txt && autotune db import t.txt --out copy.db").status,
            0);
  EXPECT_EQ(choice("4096", "--kernel scale.toml --db copy.db"), "exact 32");
  EXPECT_EQ(choice("4098", "--kernel scale.toml --db copy.db"), "default 128");
}

TEST_F(Verification, AFailureThatIsFoundLaterRefutesTheRangeEvenInAnExportOfOneShape) {
  plant("32 n 5000 5000");
  tune("4096");
  EXPECT_EQ(choice("5001"), "nearest 32");
  tune("5000");
  EXPECT_THAT(choice("4500"), Not(HasSubstr(" 32")));
  EXPECT_EQ(choice("4096"), "exact 32");
  ASSERT_EQ(run(folder_,
                "autotune db export --db t.db --winners-only --shape n=4096 > t.txt && "
                "autotune db import t.txt --out copy.db")
                .status,
            0);
  EXPECT_EQ(choice("5000", "--kernel scale.toml --db copy.db"), "default 128");
}

TEST_F(Verification, AfterAnEditTheWinnerIsNeitherRunNorPacked) {
  tune("4096");
  write_scale(folder_, {}, {{"factor * in[i]", "in[i] * factor"}});
  EXPECT_EQ(choice("4096"), "default 128");
  EXPECT_EQ(report("db pack --kernel scale.toml --out pack.db")["winners"], 0);
  EXPECT_THAT(autotune("db check --kernel scale.toml").out,
              AllOf(Not(HasSubstr("sound")), HasSubstr("1 stale (not used")));
  EXPECT_THAT(autotune("explain --kernel scale.toml --shape 4096").out, HasSubstr("It does not run"));
}

TEST_F(Verification, AWinnerThatATighterToleranceRejectsNeverRuns) {
  tune("4096");
  write_scale(folder_, {tighter_});
  plant("32 n 1 999999999\n128 n 1 999999999\n256 n 1 999999999");
  EXPECT_EQ(autotune("--kernel scale.toml --shape 4096", "planted=planted").status, 1);
  EXPECT_THAT(choice("4096"), AllOf(HasSubstr("failed at n=4096, it is planted"), HasSubstr("--shape n=4096")));
  for (const std::string manifest : {"", " --kernel scale.toml"}) {
    const Ending check = autotune("db check" + manifest);
    EXPECT_EQ(check.status, 1);
    EXPECT_THAT(check.err, HasSubstr("never runs, because it failed verification at n=4096"));
    EXPECT_EQ(report("db list --stale" + manifest)["results"][0]["standing"], "invalid");
  }
  write_scale(folder_, {{tighter_.first, "\"write\", rtol = 1e-8"}});
  EXPECT_THAT(choice("4096"), HasSubstr("--shape n=4096"));
  write_scale(folder_);
  EXPECT_EQ(choice("4096"), "exact 32");
}

TEST_F(Verification, AWrongAnswerIsNotForgottenWhenTheConfigLaterHappensToPass) {
  tune("4096", "is_wrong=32");
  EXPECT_NE(tune("4096 --force")["config"]["block_x"], 32);
}

TEST_F(Verification, ADefaultThatFailedAnywhereRunsOnlyWhereItIsVerified) {
  for (const std::string fault : {"is_wrong=128", "faults=128", "is_wrong_if_odd=128"}) {
    std::filesystem::remove(folder_ / "t.db");
    EXPECT_THAT(autotune("--kernel scale.toml --shape 1000000", "is_fast=32 " + fault).out,
                HasSubstr("calls outside every verified range will fail"));
    EXPECT_EQ(choice("77"), "nearest 32");
    EXPECT_THAT(choice("99000000"), HasSubstr("--shape n=99000000")) << fault;
  }
  write_scale(folder_, {}, {{"i < n", "n > i"}});
  EXPECT_EQ(choice("99000000"), "default 128");
}

TEST_F(Verification, ACrashOfTheDefaultAsReferenceCountsUntilItPassesThere) {
  EXPECT_EQ(autotune("--kernel scale.toml --shape 99", "reference_faults=1").status, 1);
  ASSERT_EQ(autotune("db merge t.db --out copy.db").status, 0);
  EXPECT_THAT(autotune("query --kernel scale.toml --shape 5 --arch sm_90 --db copy.db").err,
              HasSubstr("failed at n=99, illegal access"));
  tune("1000000");
  EXPECT_EQ(choice("99000000"), "default 128");
}

TEST_F(Verification, ADisputeStopsEveryRunUntilTheConfigIsGone) {
  for (const std::string options : {"", " --set block_x=128"}) {
    const Ending ending = autotune("--kernel scale.toml --shape 4096" + options, "writes_more=32");
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err,
                testing::ContainsRegex("block_x=32 items=. writes 3 elements of out that the default config "
                                       "block_x=128 items=1 does not"));
  }
  EXPECT_THAT(autotune("query --kernel scale.toml --shape 4096 --arch sm_90").err, HasSubstr("--shape n=4096"));
  write_scale(folder_, {{"[128, 32, 256]", "[128, 256]"}});
  tune("4096", "");
  EXPECT_EQ(choice("99000000"), "default 128");
}

TEST_F(Verification, UnwrittenElementsAreReportedAndEndARangeThatHadNone) {
  EXPECT_THAT(autotune("--kernel scale.toml --shape 4097", "leaves_tail=1").out,
              HasSubstr("Note: its last element was never written"));
  EXPECT_EQ(range({}, "4096", "leaves_tail=1"), "n=4096");
}

TEST_F(Verification, AWinnerOfFormat3ServesItsOwnShapeUntilItIsTunedAgain) {
  execute(read_file(AUTOTUNE_SOURCE_DIR "/tests/db/fixtures/3_kernel.sql"));
  ASSERT_EQ(autotune("db merge t.db --out upgraded.db").status, 0);
  ASSERT_EQ(autotune("db pack --kernel scale.toml --out pack.db").status, 0);
  for (const std::string source : {"scale.toml", "scale.toml --db upgraded.db", "scale --db pack.db"}) {
    EXPECT_EQ(choice("4096", "--kernel " + source), "exact 32");
    EXPECT_EQ(choice("999", "--kernel " + source), "exact 256");
    EXPECT_THAT(choice("4097", "--kernel " + source), HasSubstr("failed at n=999"));
  }
  EXPECT_EQ(tune("4096 --set items=1")["already_stored"], false);
  EXPECT_EQ(choice("4097"), "nearest 32");
}

TEST_F(Verification, AChangedDataFileVoidsVerdictsAndTimes) {
  write_scale(folder_, {{"\"write\"", R"("write", expected = "right.raw")"}});
  const auto attempt = [&](char contents, const std::string& options = "") {
    write_file(folder_ / "right.raw", std::string(400, contents));
    plant(contents == 'a' ? "" : "32 n 1 100\n128 n 1 100\n256 n 1 100");
    return autotune("--kernel scale.toml --shape 100" + options, "is_fast=32 planted=planted").status;
  };
  EXPECT_EQ(attempt('b'), 1);
  EXPECT_EQ(attempt('a'), 0);
  EXPECT_EQ(attempt('a', " --force"), 0);
  ASSERT_EQ(autotune("db pack --kernel scale.toml --out pack.db").status, 0);
  write_file(folder_ / "right.raw", std::string(400, 'c'));
  EXPECT_THAT(choice("100"), Not(HasSubstr("exact")));
  EXPECT_EQ(choice("100", "--kernel scale --db pack.db"), "exact 32");
  EXPECT_EQ(attempt('c'), 1);
}

}  // namespace
}  // namespace autotune::test
