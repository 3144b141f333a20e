// The program, with any GPU hidden from it.
#include <nlohmann/json.hpp>

#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

class CommandLine : public testing::Test {
 protected:
  Ending autotune(const std::string& arguments) { return run(folder_, "CUDA_VISIBLE_DEVICES= autotune " + arguments); }

  nlohmann::json results(const std::string& arguments) {
    const Ending ending = autotune(arguments + " --json");
    EXPECT_EQ(ending.status, 0) << ending.err;
    return nlohmann::json::parse(ending.out)["results"];
  }

  void expect_refusal(const std::string& arguments, const std::string& text) {
    const Ending ending = autotune(arguments);
    EXPECT_EQ(ending.status, 2) << arguments;
    EXPECT_THAT(ending.err, HasSubstr(text)) << arguments;
    EXPECT_EQ(ending.out, "") << arguments;
  }

  void store(const std::string& gpu) {
    DeviceFacts device = typical_device("sm_90");
    device.name = gpu;
    store_winner(folder_ / "t.db", cube(128), device, "direct", "block_x=64 block_y=2");
  }

  TemporaryFolder folder_;
};

TEST_F(CommandLine, EveryWayOfWritingAShapeMeansTheSame) {
  for (const char* shape :
       {"2048x2048x2048", "2048X2048X2048", "2048,2048,2048", "2048×2048×2048", "2048", "'2048 x 2048 x 2048'"}) {
    EXPECT_EQ(results(std::string("query --arch sm_90a --shape ") + shape)[0]["problem"]["sizes"].dump(),
              R"({"batch":1,"k":2048,"m":2048,"n":2048})")
        << shape;
  }
  EXPECT_EQ(to_text(gemm::operation().read_shape("1x2x3")), "m=1 n=2 k=3");
}

TEST_F(CommandLine, ABadShapeGetsTheRightForm) {
  for (const char* shape : {"''",
                            "2048x2048",
                            "1x2x3x4",
                            "2048xx2048",
                            "axbxc",
                            "1.5",
                            "2k",
                            "0",
                            "8x0x8",
                            "-5",
                            "-8x8x8",
                            "8x-8x8",
                            "1,024,512",
                            "1..8",
                            "8..1x8x8",
                            "8x1..8x8",
                            "..8x8x8",
                            "1..x8x8",
                            "0..8x8x8",
                            "1..2..3x8x8",
                            "99999999999999999999",
                            "9223372036854775807",
                            "4294967296x4294967296x1"}) {
    expect_refusal(std::string("--shape ") + shape, "Write MxNxK with positive whole numbers, as in 2048x2048x2048");
  }
}

TEST_F(CommandLine, BadUsageNamesItsCauseBeforeAGpuIsLookedFor) {
  expect_refusal("", "--shape is missing");
  expect_refusal("--shap 64", "did you mean '--shape'");
  expect_refusal("qery --shape 64", "did you mean 'query'");
  expect_refusal("--shape 64 64 64", "unexpected '64'");
  expect_refusal("--shape 64 --dtype i32", "unknown dtype 'i32'");
  expect_refusal("--shape 64 --dtype bf16 --math split", "--math applies only");
  expect_refusal("--shape 64 --layout xy", "unknown layout");
  expect_refusal("--shape 64 --epilogue gelu+bias", "as in bias+gelu");
  expect_refusal("--shape 64 --set tile_k", "NAME=VALUE");
  expect_refusal("--shape 64 --set tile_k=7", "unknown tile_k '7'");
  expect_refusal("--shape 64 --template cublas", "unknown template");
  expect_refusal("--shape 64 --trials 0", "--trials is '0'");
  expect_refusal("--shape 64 --budget soon", "as in 500ms");
  for (const std::string shard : {"1", "5/4", "-1/4", "0/0", "a/b", "1/2/3"})
    expect_refusal("--shape 64 --shard=" + shard, "write I/N");
  for (const std::string devices : {"''", "0,0", "some", "1..3"})
    expect_refusal("--shape 64 --devices " + devices, "write all, or");
  expect_refusal("--shape 64 --device 0 --devices all", "only one of");
  expect_refusal("replay", "the file is missing");
  expect_refusal("replay a.csv b.csv", "unexpected 'b.csv'");
  expect_refusal("db merge a.db", "--out needs a file's name");
  expect_refusal("db merge missing.db --out new.db", "missing.db: no such file; nothing was changed");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new.db"));
  expect_refusal("compile --shape 64 --arch sm_60", "unknown architecture");
  expect_refusal("compile --shape 64 --arch sm_80 --template hopper", "it needs sm_90");
  expect_refusal("db list --db missing.db", "missing.db: no such file");
  write_file(folder_ / "notes.txt", "these notes are no database, and must not be turned into one");
  expect_refusal("--shape 64 --db notes.txt", "notes.txt");
  EXPECT_THAT(read_file(folder_ / "notes.txt"), testing::StartsWith("these notes"));
}

TEST_F(CommandLine, ABadWorkloadIsRefusedBeforeAGpuIsLookedFor) {
  write_file(folder_ / "w.csv", "m,n,k,dtype\n8,8,8,bf16\n8,8,8,bf17\n");
  expect_refusal("--workload w.csv", "w.csv:3: unknown dtype 'bf17'");
  expect_refusal("bench --workload missing.csv", "missing.csv: No such file");
  expect_refusal("bench --workload .", ".: Is a directory");
  expect_refusal("--workload ''", "--workload needs a file's name");
  expect_refusal("--workload w.csv --layout xy", "autotune: unknown layout");
  expect_refusal("--workload w.csv --shape 64", "only one of --shape and --workload");
  expect_refusal("--shape 64 --separate-calls --back-to-back", "only one of --separate-calls and --back-to-back");
  expect_refusal("--shape 64 --quick", "unknown option '--quick'");
  expect_refusal("bench --shape 64 --back-to-back --separate-calls", "only one of --separate-calls and --back-to-back");
}

TEST_F(CommandLine, QueryAnswersForEachRowOfAWorkload) {
  store("NVIDIA H200");
  write_file(folder_ / "w.csv", "label,m,n,k\nuntuned,4096,4096,4096\ntuned,128,128,128\n");
  const auto found = results("query --workload w.csv --math fma --gpu H200 --db t.db");
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0]["match"], "default");
  EXPECT_EQ(found[1]["match"], "exact");
  EXPECT_EQ(found[1]["label"], "tuned");
  EXPECT_EQ(found[1]["line"], 3);
}

TEST_F(CommandLine, WithoutAGpuTuningExitsWith3AndNamesCommandsThatWork) {
  for (const char* command : {"--shape 2048 --db t.db", "bench --shape 2048", "query --shape 2048"}) {
    const Ending ending = autotune(command);
    EXPECT_EQ(ending.status, 3);
    EXPECT_THAT(ending.err, AllOf(HasSubstr("NVIDIA driver"), HasSubstr("autotune compile"),
                                  HasSubstr("autotune query"), HasSubstr("autotune db list")));
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "t.db"));
}

TEST_F(CommandLine, EveryCommandHasHelp) {
  for (const std::string command : {"", "bench", "query", "compile", "replay", "db", "db list", "db merge", "db pack",
                                    "db export", "db import", "db check", "db prune"}) {
    const Ending ending = autotune(command + " --help");
    EXPECT_EQ(ending.status, 0);
    EXPECT_THAT(ending.out, AllOf(HasSubstr("autotune " + command), HasSubstr("--json")));
  }
}

TEST_F(CommandLine, CompileListsResources) {
  const auto built =
      results("compile --shape 2048 --dtype BF16 --arch sm_90a --template hopper --set tile_n=256 --trials 2");
  ASSERT_EQ(built.size(), 2U);
  EXPECT_EQ(built[0]["config"]["tile_n"], 256);
  EXPECT_EQ(built[0]["compiled"], true);
  EXPECT_GT(built[0]["registers"], 128);
  EXPECT_EQ(built[0]["spill_bytes"], 0);
  EXPECT_GT(built[0]["shared_bytes"], 48 << 10);
}

TEST_F(CommandLine, QueryFindsAStoredGpuByPartOfItsName) {
  store("NVIDIA H100 80GB HBM3");
  store("NVIDIA H200");
  const auto found = results("query --shape 128 --gpu h100 --db t.db");
  EXPECT_EQ(found[0]["match"], "exact");
  EXPECT_EQ(found[0]["config"].dump(), R"({"block_x":64,"block_y":2})");
  EXPECT_EQ(found[1]["match"], "default");
  EXPECT_THAT(autotune("query --shape 128 --gpu H200 --db t.db").out, HasSubstr("direct block_x=64 block_y=2"));
  expect_refusal("query --shape 128 --gpu NVIDIA --db t.db", "several");
  expect_refusal("query --shape 128 --gpu A100 --db t.db", "NVIDIA H200");
}

TEST_F(CommandLine, ListReadsTheNamedDatabaseThenTheEnvironmentsThenTheUsers) {
  EXPECT_THAT(results("db list"), IsEmpty());
  store("NVIDIA H200");
  EXPECT_THAT(autotune("db list --db t.db").out,
              testing::ContainsRegex("NVIDIA H200 +f32 fma +128x128x128 nn +1.000 ms"));
  EXPECT_THAT(run(folder_, "AUTOTUNE_DB=missing.db:t.db autotune db list").out, HasSubstr("H200"));
  EXPECT_THAT(run(folder_, "mkdir autotune && cp t.db autotune/tuning.db && XDG_DATA_HOME=$PWD autotune db list").out,
              HasSubstr("H200"));
}

}  // namespace
}  // namespace autotune::test
