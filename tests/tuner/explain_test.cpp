// The explain command, and the ceilings that tuning stores for it.
#include "explain/screen.hpp"
#include "support/manifests.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

using testing::ContainsRegex;
using testing::Not;

class Explain : public Scripted {
 protected:
  static inline const std::string problem = "--shape 512x256x128 --math fma ";
  static inline const std::string direct = problem + "--template direct ";

  nlohmann::json explained(const std::string& arguments = problem) {
    return report("explain " + arguments)["results"][0];
  }
};

TEST_F(Explain, GivesTheWinnersOccupancyWavesAndRoofline) {
  report(direct + "--set block_x=32 --set block_y=8");
  const auto result = explained();
  EXPECT_EQ(result["resources"]["registers"], 32);
  EXPECT_EQ(result["occupancy"]["blocks_per_sm"], 8);
  EXPECT_EQ(result["occupancy"]["measured"], true);
  EXPECT_EQ(result["occupancy"]["limited_by"], (nlohmann::json{"threads", "registers"}));
  EXPECT_EQ(result["waves"]["blocks"], 512 * 256 / 256);
  EXPECT_DOUBLE_EQ(result["waves"]["idle_in_tail"], 1 - 512.0 / (8 * 132));
  EXPECT_DOUBLE_EQ(result["tiles"][0]["flops_per_byte"], 2.0 * 32 * 8 / (4 * (32 + 8)));
  EXPECT_DOUBLE_EQ(result["tiles"][1]["flops_per_byte"], 0.25);

  const double flops = 2.0 * 512 * 256 * 128;
  const double bytes = 4.0 * (512 * 128 + 128 * 256 + 512 * 256);
  EXPECT_DOUBLE_EQ(result["roofline"]["flops_per_byte"], flops / bytes);
  EXPECT_DOUBLE_EQ(result["roofline"]["seconds"], flops / 6e13);
  EXPECT_DOUBLE_EQ(result["roofline"]["memory"]["seconds"], bytes / 3e12);
  EXPECT_EQ(result["roofline"]["bound"], "arithmetic");
  EXPECT_THAT(autotune("explain " + problem).out,
              ContainsRegex("Measured.*60.0 TFLOP/s and 3000 GB/s.*Calculated.*waves"));
}

TEST_F(Explain, GivesNoWavesWhereTheGroupsEndsDecideThem) {
  const std::string grouped = "--shape 2000x768x2048 --groups 128 --dtype bf16 --layout nt";
  report(grouped + " --trials 2");
  EXPECT_EQ(explained(grouped).at("waves"), nullptr);
}

TEST_F(Explain, GivesTheBestTrialAtEachValueTheRunnersUpAndTheRejects) {
  report(direct, "is_wrong=4 faults=8");
  const auto result = explained();
  EXPECT_EQ(result["trials"], 51);
  for (const auto& best : result["parameters"]["block_x"]) {
    const std::string rows = "trials WHERE status = 'timed' AND config LIKE 'block_x=" + best["value"].dump() + " %'";
    EXPECT_EQ(best["trials"], count(rows));
    if (best["trials"] == 0) continue;
    EXPECT_EQ(count(rows + " AND seconds < 0.999999 * " + best["seconds"].dump()), 0);
    EXPECT_GT(count(rows + " AND seconds < 1.000001 * " + best["seconds"].dump()), 0);
  }
  EXPECT_EQ(result["runners_up"].size(), count("finalists") - 1);
  for (const auto& other : result["runners_up"]) {
    auto config = result["config"];
    config.update(other["differences"]);
    EXPECT_EQ(config, other["config"]);
    EXPECT_GT(other["relative_time"], 1);
  }
  EXPECT_THAT(
      autotune("explain --all " + problem).out,
      AllOf(HasSubstr("none at 4,8"), ContainsRegex("6 trials +wrong answer: half of C is wrong"),
            ContainsRegex("6 trials +crashed: illegal access"), ContainsRegex("hopper +it serves f32 only with"),
            ContainsRegex("70 of 121 +combinations: a block must have")));
}

TEST_F(Explain, CountsAConfigOnceAndLeavesOutTrialsThatNoLongerHold) {
  report(direct + "--set block_x=32");
  report(direct + "--set block_x=32 --force");
  EXPECT_EQ(explained()["trials"], 6);
  const std::string losers = " WHERE config NOT IN (SELECT config FROM winners)";
  execute("UPDATE trials SET plan_hash = 'old'" + losers);
  EXPECT_EQ(explained()["left_out"], 5);

  execute("UPDATE trials SET plan_hash = 'old'; UPDATE finalists SET plan_hash = 'old'");
  EXPECT_EQ(explained()["trials"], 6);
  EXPECT_TRUE(explained()["waves"].is_null());
  EXPECT_THAT(autotune("explain " + problem).out, HasSubstr("so tune again"));
  execute("DELETE FROM trials");
  EXPECT_THAT(autotune("explain " + problem).out, HasSubstr("without its trials"));
}

TEST_F(Explain, SaysWhenSharedMemoryOnlySpreadsTheBlocks) {
  report(problem + "--template simt --set tile_k=8 --set split_k=1 --trials 1");
  EXPECT_GT(explained()["occupancy"]["spare_shared_bytes"], 0);
  EXPECT_THAT(autotune("explain " + problem).out, ContainsRegex("only\\s+spreads"));
}

TEST_F(Explain, AGridTooSmallToFillTheSmsIsTheLimit) {
  report(direct + "--set block_x=32 --set block_y=8");
  EXPECT_EQ(explained()["occupancy"]["reached"], 0.5);
  EXPECT_THAT(autotune("explain " + problem).out, HasSubstr("the grid, whose blocks fill only 50%"));
}

TEST_F(Explain, ATileReusesNoMoreThanTheProblemHas) {
  report("--shape 1x1408x4096 --dtype bf16 --set swap=1 --template hopper --trials 2");
  for (const auto result = explained("--shape 1x1408x4096 --dtype bf16"); const auto& tile : result["tiles"]) {
    EXPECT_LT(tile["flops_per_byte"], 1);
    EXPECT_GT(tile["flops_per_byte"], 0.98);
  }
}

TEST_F(Explain, ServesAUsersKernel) {
  write_scale(folder_, {{"shape = ", "bytes = \"8 * n\"\nshape = "}});
  report("--kernel scale.toml --shape 4096", "is_fast=32");
  const auto result = explained("--kernel scale.toml --shape 4096");
  EXPECT_EQ(result["occupancy"]["limited_by"], nlohmann::json{"block slots"});
  EXPECT_EQ(result["roofline"]["bound"], "memory");
  EXPECT_EQ(result["rejected"]["rules"][0]["count"], 1);
  EXPECT_THAT(result["rejected"]["rules"][0]["message"], HasSubstr("block_x * items <= 1024"));
}

TEST_F(Explain, AnUntunedShapeGetsTheCommandThatTunesIt) {
  const Ending empty = autotune("explain --shape 70x45x8 --dtype bf16");
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, HasSubstr("\n  autotune --shape 70x45x8 --dtype bf16\n"));

  report(direct + "--trials 1 --db \"it's.db\"");
  const std::string arguments = R"(--shape '70, 45, 8' --math fma --reads-c --db 'it'\''s.db')";
  EXPECT_THAT(autotune("explain --gpu scripted " + arguments).err,
              HasSubstr("on Scripted H100. To tune it:\n  autotune " + arguments + "\n"));
  EXPECT_EQ(autotune("explain --shape 1..8x64x64").status, 2);
}

TEST_F(Explain, TheShippedTrialsFitAScreenAndNeedNoGpu) {
  for (const char* type : {"--dtype bf16", "--dtype f16", "--math fma", "--math split", "--math tf32"}) {
    const Ending ending =
        run(folder_, std::string("env -u AUTOTUNE_SHIPPED autotune explain --shape 2048 --gpu H200 ") + type);
    ASSERT_EQ(ending.status, 0) << ending.err;
    EXPECT_THAT(ending.out, AllOf(HasSubstr("shipped trials"), HasSubstr("Runners-up"), HasSubstr("Rejected")));
    const std::vector<std::string> lines = split(ending.out, "\n");
    EXPECT_LT(lines.size(), ScreenSize().rows);
    for (const std::string& line : lines) EXPECT_LE(line.size(), ScreenSize().columns);
  }
}

TEST(Screen, WrapsBesideTheLabelsAndLeavesOutTheHighestRanksFirst) {
  const std::vector<Section> sections{{"First", {{"a", {"one", "two", "three"}}, {"bb", {"kept"}, 1}}},
                                      {"Second", {{"c", {"lost"}, 2}, {"d", {"too"}, 3}}}};
  EXPECT_EQ(fit_to_screen(sections, {14, 6}, "More"), "First\n  a   one two\n      three\n  bb  kept\nMore\n");
  EXPECT_THAT(fit_to_screen(sections, {14, 8}, "More"), testing::EndsWith("  d  too\n"));
}

TEST_F(Explain, CeilingsAreMeasuredOnceForEachKindOfGpuAndTravelWithTheDatabase) {
  report(direct + "--trials 1 --devices all", "gpus=3 other_kind=2");
  EXPECT_THAT(logged("ceilings", Gpu), ElementsAre("gpu0", "gpu2"));
  EXPECT_EQ(count("ceilings"), 10);
  report("--shape 64 --trials 1 --db new.db:t.db");
  EXPECT_THAT(logged("ceilings"), IsEmpty());
  report(direct + "--trials 1 --force");
  EXPECT_EQ(logged("ceilings").size(), 1U);

  ASSERT_EQ(run(folder_,
                "autotune db export --db new.db --out t.txt && autotune db import t.txt --out copy.db && "
                "autotune db merge copy.db --out all.db && autotune db prune --db all.db")
                .status,
            0);
  EXPECT_EQ(explained("--shape 64 --db all.db")["roofline"]["memory"]["per_second"], 3e12);
}

TEST_F(Explain, WithoutMeasuredCeilingsTheNominalOnesAreCalledSo) {
  const Ending ending = autotune(direct + "--trials 1", "no_ceilings=1");
  EXPECT_EQ(ending.status, 0);
  EXPECT_THAT(ending.err, HasSubstr("were not measured: there is no room"));
  EXPECT_THAT(autotune("explain " + problem).out, ContainsRegex("Calculated.*GB/s nominal"));
  report(direct + "--trials 1");
  EXPECT_EQ(explained()["roofline"]["memory"]["measured"], true);
}

}  // namespace
}  // namespace autotune::test
