// The program from end to end.
#include "support/program.hpp"

namespace autotune::test {
namespace {

using Tuning = ProgramOnGpu;

TEST_F(Tuning, StoresAWinnerThatEveryCommandThenFinds) {
  const std::string problem = "--shape 500x300x260 --layout nt";
  const auto tuned = results(problem + " --trials 6");
  ASSERT_EQ(tuned.size(), 2U);
  EXPECT_EQ(tuned[1]["problem"]["variant"]["math"], "split");
  EXPECT_EQ(tuned[0]["trials"], 6);
  EXPECT_EQ(tuned[0]["already_stored"], false);
  EXPECT_LT(tuned[0]["error"], 1e-6);

  const auto again = results(problem + " --trials 6");
  EXPECT_EQ(again[0]["already_stored"], true);
  EXPECT_EQ(again[0]["seconds"], tuned[0]["seconds"]);
  for (const std::string& command : {"query " + problem, "bench " + problem, std::string("db list")}) {
    const auto found = results(command);
    EXPECT_EQ(found[0]["config"], tuned[0]["config"]) << command;
    EXPECT_EQ(found[1]["config"], tuned[1]["config"]) << command;
  }
}

TEST_F(Tuning, SplitRunsOnTensorCoresWithMegabytesOfOperandsAndScratch) {
  if (facts().architecture != 90) GTEST_SKIP() << "needs sm_90";
  EXPECT_LT(results("--shape 1024 --math split --template hopper --trials 2")[0]["error"], 2e-7);
}

TEST_F(Tuning, StaggeredBlocksAreRightOverManyTilesJustLongerThanTheRing) {
  if (facts().architecture != 90) GTEST_SKIP() << "needs sm_90";
  const auto tuned = results(
      "--shape 4104x4360x264 --dtype bf16 --set tile_m=128 --set tile_n=256 --set tile_k=64 --set stages=4 "
      "--set finish=staggered --set raster=n --set band=8 --set cluster_k=1 --set prefetch=256 --set swap=0 --set "
      "repack=none --set split_k=1 --set dependent=1 --set ping_pong=0 --strategy exhaustive");
  EXPECT_EQ(tuned[0]["trials"], 45);
}

TEST_F(Tuning, Tf32FromRegistersIsRightAtEveryDepthOfAStage) {
  if (facts().architecture != 90) GTEST_SKIP() << "needs sm_90";
  const auto tuned = results(
      "--shape 2048x2048x512 --math tf32 --set swap=1 --set repack=none --set tile_k=16,32 --set tile_n=48,128,256 "
      "--set stages=4 --set cluster_m=1 --set cluster_n=1,4 --set cluster_k=1 --set raster=n --set band=8 --set "
      "store=tma --set prefetch=0 --set split_k=1 --set tile_m=64,128,256 --set dependent=1 --set ping_pong=0 "
      "--strategy exhaustive");
  EXPECT_EQ(tuned[0]["trials"], 78);
}

TEST_F(Tuning, ProductsThatAreNotPlainAreTimedBesideCublasOrASubstitute) {
  if (facts().architecture != 90 || driver_version()->major < 13 ||
      !SharedLibrary::open_from_toolkit("libcublas.so.13"))
    GTEST_SKIP() << "needs sm_90 and cuBLAS 13";
  for (const auto& [flags, baseline] : std::vector<std::pair<std::string, std::string>>{
           {"--scaling row --epilogue bias", "^cublasLtMatmul$"},
           {"--scaling block", "^cublasLtMatmul$"},
           {"--weights int4 --epilogue swiglu", " on bf16 64x512x640 nt$"},
           {"--groups 4 --scaling block", " on e4m3 16x512x640 nt batch 4$"},
           {"--groups 4 --along k", " on bf16 64x512x160 tn batch 4$"}}) {
    const auto result = results("--shape 64x512x640 --trials 2 " + flags)[0];
    ASSERT_FALSE(result["baseline"].is_null()) << flags;
    EXPECT_THAT(result["baseline"]["name"].get<std::string>(), testing::ContainsRegex(baseline));
  }
}

TEST_F(Tuning, CublasComputesTheSameProblem) {
  for (const char* problem :
       {"--dtype bf16 --layout tn --epilogue bias+gelu", "--dtype f16 --batch 3 --reads-c --out-dtype f32",
        "--math tf32 --layout tt --align 4,8,4"}) {
    const auto result = results(std::string("--shape 136x264x200 --trials 3 ") + problem)[0];
    if (result["baseline"].is_null()) {
      ASSERT_FALSE(SharedLibrary::open_from_toolkit("libcublas.so." + std::to_string(driver_version()->major)))
          << problem;
      GTEST_SKIP() << "needs cuBLAS";
    }
    EXPECT_LT(result["baseline"]["error"], 5e-3) << problem;
    EXPECT_LT(result["error"], 5e-3) << problem;
  }
}

TEST_F(Tuning, TheExampleRunsTheStoredWinner) {
  EXPECT_EQ(run(folder_, "example_gemm").out, "C[0][0] = 2048, by the best forecast\n");
  results("--shape 2048 --math fma --trials 1");
  EXPECT_EQ(run(folder_, "AUTOTUNE_DB=tuning.db example_gemm").out, "C[0][0] = 2048, by the stored winner\n");
}

TEST_F(Tuning, AShapeTooLargeForTheCardSaysWhatItNeeds) {
  const Ending ending = run(folder_, "autotune --shape 400000 --math fma --db tuning.db");
  EXPECT_EQ(ending.status, 1);
  EXPECT_THAT(ending.err, testing::ContainsRegex("needs [0-9]+ bytes .* has [0-9]+ bytes .* free"));
}

TEST_F(Tuning, AnInterruptedRunExitsWith130AndKeepsItsTrials) {
  const Ending ending = run(folder_, R"(
      autotune --shape 256 --math fma --strategy random --trials 100000 --db tuning.db 2>log & tuner=$!
      for wait in $(seq 600); do grep -q TFLOP log && break; sleep 0.1; done
      kill -INT $tuner; wait $tuner)");
  EXPECT_EQ(ending.status, 130) << read_file(folder_ / "log");
  EXPECT_GT(results("--shape 256 --math fma --trials 1 --template direct")[0]["trials"], 1);
}

}  // namespace
}  // namespace autotune::test
