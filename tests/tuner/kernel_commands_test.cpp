// The program with --kernel.
#include "support/manifests.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

class KernelCommands : public Scripted {
 protected:
  void SetUp() override { write_scale(folder_, {{"shape = ", "bytes = \"8 * n\"\nshape = "}}); }

  static size_t occurrences(const std::string& text, const std::string& part) {
    return (text.size() - boost::replace_all_copy(text, part, "").size()) / part.size();
  }
};

TEST_F(KernelCommands, AResultHasItsRatesAndIsThenStored) {
  const auto result = report("--kernel scale.toml --shape n=4096", "is_fast=32")["results"][0];
  EXPECT_EQ(result["config"]["block_x"], 32);
  EXPECT_EQ(result["trials"], 8);
  EXPECT_EQ(result["reference"], "default_config");
  EXPECT_TRUE(result["confined"].is_null());
  EXPECT_TRUE(result["tflops"].is_null());
  EXPECT_DOUBLE_EQ(result["gigabytes_per_second"], 8 * 4096 / result["seconds"].get<double>() / 1e9);
  EXPECT_THAT(autotune("--kernel scale.toml --shape N=4096").out,
              AllOf(HasSubstr("Verified against the default config"), HasSubstr("Already stored")));
}

TEST_F(KernelCommands, OnlyAReadwriteBufferCanBeRestored) {
  for (const bool wanted : {true, false}) {
    const auto kernel = load_kernel(write_scale(
        folder_, {{R"("write")", wanted ? R"("readwrite", restore = true)" : R"("readwrite", restore = false)"}}));
    EXPECT_EQ(
        kernel->test_case(kernel->problem(std::array<int64_t, 1>{64}), typical_device("sm_90")).buffers[0].is_restored,
        wanted);
  }
  for (const std::string fill : {"fill = 0", R"(fill = "sequence")", R"(file = "out.raw")"}) {
    const auto kernel = load_kernel(write_scale(folder_, {{R"("write")", R"("readwrite", restore = true, )" + fill}}));
    EXPECT_TRUE(kernel->manifest().arguments[0].contents.is_restored) << fill;
  }
  write_scale(folder_, {{R"("write")", R"("write", restore = true)"}});
  EXPECT_THAT(autotune("--kernel scale.toml --shape 64").err, AllOf(HasSubstr("scale.toml:6"), HasSubstr("restore")));
}

TEST_F(KernelCommands, AnEditedManifestIsTunedAgainAndKeepsTheTrialsThatStillHold) {
  report("--kernel scale.toml --shape 4096");
  write_scale(folder_, {{"[128, 32, 256]", "[128, 32, 256, 64]"}});
  EXPECT_EQ(report("--kernel scale.toml --shape 4096")["results"][0]["trials"], 11);
  write_scale(folder_, {}, {{"factor * in[i]", "in[i] * factor"}});
  EXPECT_NE(report("db list --kernel scale.toml")["results"][0]["standing"], "current");
  EXPECT_EQ(report("db prune --dry-run")["trials"], 0);
  EXPECT_EQ(report("db prune --dry-run --kernel scale.toml")["trials"], 8);
}

TEST_F(KernelCommands, AWorkloadMayBeSavedAnyWay) {
  write_scale(folder_, {{R"(["n"])", R"(["n", "Depth"])"}});
  write_file(folder_ / "w.csv", "\xEF\xBB\xBFShapes\r\n\r\nDEPTH;Label;n\r\n2;a;100\r\n;;\r\n3;b;200\r\n");
  const auto results = report("--kernel scale.toml --workload w.csv --set ITEMS=2")["results"];
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results[1]["problem"]["sizes"], (nlohmann::json{{"n", 200}, {"Depth", 3}}));
  EXPECT_EQ(results[1]["config"]["items"], 2);
  EXPECT_EQ(report("db list --kernel scale --shape depth=2")["results"].size(), 1U);
}

TEST_F(KernelCommands, BadInputIsRefusedBeforeTheGpuIsLookedFor) {
  write_file(folder_ / "w.csv", "n,dtype\n4,f16\n");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"scale.toml", "the size n is missing; write --shape n=1024"},
           {"scale.toml --shape m=4", "unknown size 'm'"},
           {"scale.toml --shape n=1,024", "bad shape 'n=1,024'"},
           {"scale.toml --shape n=0", "n is '0'"},
           {"scale.toml --shape n=4,n=5", "names n twice"},
           {"scale.toml --shape n=1099511627776", "1 TiB"},
           {"scale.toml --shape 4 --dtype f16", "--dtype has no use with scale"},
           {"scale.toml --shape 4 --set item=2", "did you mean 'items'?"},
           {"scale.toml --workload w.csv", "w.csv:1: unknown column 'dtype'"},
           {"scale.cu --shape 4", "`autotune init scale.cu` writes one"},
           {"none.toml --shape 4", "none.toml: No such file"}}) {
    const Ending ending = autotune("--kernel " + arguments, "gpus=0");
    EXPECT_EQ(ending.status, 2) << arguments;
    EXPECT_THAT(ending.err, HasSubstr(message));
  }
}

TEST_F(KernelCommands, TheCompilersMessageIsShownOnce) {
  write_file(folder_ / "w.csv", "n\n100\n200\n");
  write_file(folder_ / "right.raw", std::string(400, 'x'));
  for (const auto& [keys, problems] :
       {std::pair<std::string, std::string>{"", "--workload w.csv"}, {", expected = \"right.raw\"", "--shape 100"}}) {
    write_scale(folder_, {{"\"write\"", "\"write\"" + keys}});
    const Ending ending = autotune("--kernel scale.toml " + problems, "compiler_fails=scale");
    EXPECT_EQ(ending.status, 1);
    EXPECT_EQ(occurrences(ending.err, "scale.cu(3): error"), 1U) << ending.err;
  }
}

TEST_F(KernelCommands, AConfigThatDoesNotFitIsNoCrash) {
  EXPECT_THAT(autotune("--kernel scale.toml --shape 4096", "too_large=256").err, HasSubstr("2 does_not_fit"));
  EXPECT_EQ(count("trials WHERE status = 'does_not_fit'"), 2);
  EXPECT_EQ(count("verifications WHERE status != 'passed'"), 0);
  const std::multiset<std::string> workers = logged("measure", Process);
  EXPECT_EQ(workers.count(*workers.begin()), workers.size());
}

TEST_F(KernelCommands, T4HoldsOneProblemsTrials) {
  report("--kernel scale.toml --shape 4096", "is_wrong=32");
  report("--kernel scale.toml --shape 64 --trials 1");
  EXPECT_THAT(autotune("db export --format t4").err, HasSubstr("a T4 file holds one problem, and 2 match"));
  const auto file = nlohmann::json::parse(autotune("db export --format t4 --kernel scale --shape n=4096").out);
  EXPECT_EQ(file["schema_version"], "1.0.0");
  ASSERT_EQ(file["results"].size(), 8U);
  for (const auto& result : file["results"]) {
    const bool is_right = result["configuration"]["block_x"] != 32;
    EXPECT_EQ(result["invalidity"], is_right ? "correct" : "correctness");
    EXPECT_EQ(result["correctness"], int{is_right});
    EXPECT_EQ(result["times"]["runtimes"].size(), size_t{is_right});
    EXPECT_NEAR(is_right ? result["measurements"][0]["value"].get<double>() : 0.02, 0.021, 0.0011);
  }
}

TEST_F(KernelCommands, AT1FilesSearchAndBudgetHoldUnlessTheCommandLineHasItsOwn) {
  const auto trials = [&](const std::string& settings, const std::string& flags) {
    write_file(folder_ / "fill.json", "{" + settings + R"json(,
      "ConfigurationSpace": {"TuningParameters": [{"Name": "block_x", "Type": "int", "Values": "list(range(1, 141))"}]},
      "KernelSpecification": {"Language": "CUDA", "KernelName": "scale", "KernelFile": "scale.cu",
        "LocalSize": {"X": "block_x"}, "GlobalSize": {"X": "1"},
        "Arguments": [{"Type": "float", "MemoryType": "Vector", "Size": 256}]}})json");
    std::filesystem::remove(folder_ / "t.db");
    return report("--kernel fill.json " + flags)["results"][0]["trials"];
  };
  const std::string ten = R"("Budget": [{"Type": "ConfigurationCount", "BudgetValue": 10})";
  EXPECT_EQ(trials(ten + "]", ""), 10);
  EXPECT_EQ(trials(ten + "]", "--trials 12"), 12);
  EXPECT_EQ(trials(ten + R"(, {"Type": "ConfigurationFraction", "BudgetValue": 0.025}])", ""), 4);
  EXPECT_EQ(trials(R"("Search": {"Name": "Deterministic"})", ""), 140);
}

}  // namespace
}  // namespace autotune::test
