// The program with a source that needs nvcc.
#include <fmt/core.h>

#include <thread>

#include "dispatch/environment.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

class NvccCommands : public testing::Test {
 protected:
  void SetUp() override { write_scale(folder_, {}, {{"__global__", "#include <vector>\n__global__"}}); }

  TemporaryFolder folder_;
};

TEST_F(NvccCommands, APackServesTheKernelWithoutAnyCompiler) {
  if (read_environment().compiler.nvcc.find().empty()) GTEST_SKIP() << "nvcc is not installed";
  const Ending packed =
      run(folder_, "XDG_CACHE_HOME=$PWD autotune db pack --kernel scale.toml --arch sm_90a --out pack.db");
  ASSERT_EQ(packed.status, 0) << packed.err;
  EXPECT_THAT(packed.err, HasSubstr("Compiled with nvcc-"));
  const Ending compiled = run(
      folder_, "XDG_CACHE_HOME=$PWD autotune compile --kernel scale.toml --shape 64 --arch sm_90a --trials 1 --json");
  EXPECT_THAT(compiled.out, testing::ContainsRegex("\"compiler\": ?\"nvcc-"));
  const Ending ending = run(folder_,
                            "AUTOTUNE_NVCC= AUTOTUNE_NVRTC=/missing XDG_CACHE_HOME=$PWD/empty autotune query --db "
                            "pack.db --kernel scale --shape 64 --arch sm_90a --never-compile");
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_THAT(ending.out, HasSubstr("block_x=128"));
}

TEST_F(NvccCommands, TheCacheNoticesFlagsInNvccsEnvironmentAndHeadersThatOnlyItFinds) {
  if (read_environment().compiler.nvcc.find().empty()) GTEST_SKIP() << "nvcc is not installed";
  write_scale(
      folder_, {},
      {{"__global__", "#include <vector>\n#include <far.h>\n#ifdef OTHER\n#error rebuilt\n#endif\n__global__"}});
  std::filesystem::create_directory(folder_ / "my headers");
  write_file(folder_ / "my headers/far.h", "");
  const std::string command =
      "CPATH=\"$PWD/my headers\" XDG_CACHE_HOME=$PWD autotune compile --kernel scale.toml --shape 64 --arch sm_90a "
      "--trials 1";
  ASSERT_EQ(run(folder_, command).status, 0);
  EXPECT_THAT(run(folder_, "NVCC_APPEND_FLAGS=-DOTHER " + command).err, HasSubstr("#error rebuilt"));
  write_file(folder_ / "my headers/far.h", "#error edited\n");
  EXPECT_THAT(run(folder_, command).err, HasSubstr("#error edited"));
}

TEST_F(NvccCommands, AHungNvccIsEndedWithItsChildrenAndLeavesNoFile) {
  write_file(folder_ / "nvcc", fmt::format("#!/bin/sh\nsleep 60 &\necho $! >'{}'\nwait\n", folder_ / "child"));
  const Ending ending = run(
      folder_,
      "chmod +x nvcc && mkdir tmp && TMPDIR=$PWD/tmp XDG_CACHE_HOME=$PWD AUTOTUNE_NVCC=nvcc autotune compile --kernel "
      "scale.toml --shape 64 --arch sm_90a --trials 1 --compile-timeout 3s");
  EXPECT_THAT(ending.err, HasSubstr("the compiler took more than 3 s"));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!std::filesystem::is_empty(folder_ / "tmp") && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "tmp"));
  // A process that has ended has no command line, even before it is reaped.
  EXPECT_EQ(read_file(fmt::format("/proc/{}/cmdline", std::stoi(read_file(folder_ / "child")))), "");
}

}  // namespace
}  // namespace autotune::test
