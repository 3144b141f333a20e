// Captures launches from real programs, and tunes the manifests.
#include <fmt/core.h>

#include "gpu/nvcc.hpp"
#include "support/gpu.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

class CapturingOnGpu : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (!IsSkipped() && !has_matching_nvcc()) GTEST_SKIP() << "needs an nvcc of NVRTC's version";
  }

  Ending shell(const std::string& command) const {
    return run(folder_, "export PATH=\"$PATH:/usr/local/cuda/bin\" AUTOTUNE_DB=tuning.db; " + command);
  }

  /// Returns its output.
  std::string succeed(const std::string& command) const {
    const Ending ending = shell(command);
    EXPECT_EQ(ending.status, 0) << command << '\n' << ending.err;
    return ending.out;
  }

  void build_program() const {
    succeed("cp '" AUTOTUNE_SOURCE_DIR "/tests/support/captured.cu' . && nvcc -arch=native captured.cu -o captured");
  }

  /// Tuning fails unless the manifest's one config gives the program's own result. Returns the manifest.
  std::string replay(const std::string& kernel, const std::string& program, const std::string& options = "") const {
    succeed(fmt::format(
        "rm -rf {0} tuning.db; autotune capture --kernel {0} {2} --out {0} -- {1} && autotune --kernel {0}/{0}.toml",
        kernel, program, options));
    return read_file(folder_ / fmt::format("{0}/{0}.toml", kernel));
  }

  Ending tune_edited(const std::string& kernel, const Edits& to_source) const {
    write_file(folder_ / "captured.cu", edited(read_file(folder_ / "captured.cu"), to_source));
    return shell(fmt::format("rm -f tuning.db; autotune --kernel {0}/{0}.toml", kernel));
  }

  static void expect_rejection(const Ending& ending) {
    EXPECT_NE(ending.status, 0);
    EXPECT_THAT(ending.err, HasSubstr("wrong_answer"));
  }

  TemporaryFolder folder_;
};

TEST_F(CapturingOnGpu, TheTutorialRebuildsItsProgramWithTheSameResult) {
  succeed("cp '" AUTOTUNE_SOURCE_DIR
          "/examples/capture/pagerank.cu' . && nvcc -O2 -arch=native pagerank.cu -o pagerank");
  const std::string before = succeed("./pagerank");
  succeed("autotune capture --kernel gather_ranks --out gather -- ./pagerank");
  const std::string manifest = folder_ / "gather/gather_ranks.toml";
  write_file(manifest, edited(read_file(manifest), {{"BLOCK = [256]", "BLOCK = [256, 64, 128, 512, 1024]"},
                                                    {"LANES = [32]", "LANES = [32, 1, 2, 4, 8, 16]"},
                                                    {"grid = [250000]", "grid = [\"ceil_div(pages * LANES, BLOCK)\"]"},
                                                    {"block = [256]", "block = [\"BLOCK\"]"}}));
  succeed("autotune --kernel gather/gather_ranks.toml");
  const std::string after = succeed(
      "nvcc -O2 -arch=native $(autotune query --kernel gather/gather_ranks.toml --format defines) pagerank.cu -o "
      "pagerank"
      " && ./pagerank");
  EXPECT_EQ(after.substr(after.find(';')), before.substr(before.find(';')));
}

TEST_F(CapturingOnGpu, ATemplateWithVariablesAndTexturesReplay) {
  build_program();
  EXPECT_THAT(replay("blur", "./captured blur"),
              AllOf(HasSubstr("filters::blur<double, 2>"), HasSubstr("shared_bytes = 1024"), HasSubstr("\"shift\"")));
  EXPECT_THAT(replay("sample", "./captured sample"), HasSubstr("extents = [40, 25], filter = \"linear\""));
}

TEST_F(CapturingOnGpu, TheOverloadThatWasLaunchedReplays) {
  build_program();
  EXPECT_THAT(replay("halve", "./captured halve"), HasSubstr("overload = \"Particle*, int\""));
}

TEST_F(CapturingOnGpu, CooperativeAndClusterLaunchesReplay) {
  build_program();
  EXPECT_THAT(replay("together", "./captured together"), HasSubstr("cooperative = true"));
  if (facts().architecture >= 90) {
    EXPECT_THAT(replay("clustered", "./captured clustered"), HasSubstr("cluster = [2]"));
  }
}

TEST_F(CapturingOnGpu, LinkedStructsAllowRoundingButNotMistakes) {
  build_program();
  EXPECT_THAT(replay("drift", "./captured drift"), HasSubstr("pointers = "));
  EXPECT_EQ(tune_edited("drift", {{"+= float(", "+= 1.000001f * float("}}).status, 0);
  expect_rejection(tune_edited("drift", {{"1.000001f", "1.01f"}}));
}

TEST_F(CapturingOnGpu, IntegersThatShareAnAllocationWithFloatsMustBeExact) {
  build_program();
  EXPECT_THAT(replay("pooled", "./captured pooled"), HasSubstr("compare = \"check\""));
  expect_rejection(tune_edited("pooled", {{"counts[i] = i;", "counts[i] = i + (i == 999);"}}));
}

TEST_F(CapturingOnGpu, EachKindOfMemoryReplaysOrIsRefused) {
  build_program();
  for (const std::string memory : {"async", "managed"}) {
    replay("twice", "./captured twice " + memory, "--launch 3");
    EXPECT_EQ(succeed("od -An -f -N4 twice/values.bin | xargs"), "4\n");
  }
  for (const auto& [memory, message] : {std::pair("pinned", "pinned host memory"), std::pair("graph", "CUDA graph")}) {
    const Ending ending = shell(fmt::format("autotune capture --kernel twice --out no -- ./captured twice {}", memory));
    EXPECT_EQ(ending.out, "8\n");
    EXPECT_THAT(ending.err, HasSubstr(message));
  }
}

TEST_F(CapturingOnGpu, CupysKernelsReplayThoughItsCacheHoldsThem) {
  if (shell("python3 -c 'import cupy'").status != 0) GTEST_SKIP() << "needs CuPy";
  const std::string program = "env CUPY_CACHE_DIR=cache python3 '" AUTOTUNE_SOURCE_DIR "/tests/support/captured.py'";
  succeed(program);
  EXPECT_THAT(replay("scale", program), AllOf(testing::ContainsRegex("FACTOR( = \\[|=)3"), HasSubstr("offset = ")));
  EXPECT_THAT(replay("halve", program), HasSubstr("type = \"struct\""));
}

}  // namespace
}  // namespace autotune::test
