#include "compile/compiler.hpp"

#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

Kernel kernel_of(const std::string& body) {
  const std::string source = "extern \"C\" __global__ void k(float* x) {" + body + "}";
  return {std::make_shared<const Program>(std::vector<SourceFile>{{"k.cu", source}}), "k", {}, "sm_80"};
}

class Compiling : public testing::Test {
 protected:
  TemporaryFolder folder_;
  Compiler compiler_{{"", folder_.path()}};
  Kernel kernel_ =
      kernel_of("__shared__ float s[100]; s[threadIdx.x] = *x; __syncthreads(); *x = s[99 - threadIdx.x];");
};

TEST_F(Compiling, ABuildIsCachedWithItsResourcesForItsOwnCompilerOnly) {
  const Build build = compiler_.build(kernel_);
  EXPECT_EQ(build.resources.static_shared_bytes, 400);
  const Build cached = compiler_.cache().find(kernel_).value();
  EXPECT_EQ(cached.cubin, build.cubin);
  EXPECT_EQ(cached.resources.registers, build.resources.registers);
  EXPECT_FALSE(KernelCache(folder_.path(), "nvrtc-99.0").find(kernel_));
  EXPECT_FALSE(compiler_.cache().find(kernel_of("*x = 1;")));
}

TEST_F(Compiling, ATruncatedCacheFileIsRebuilt) {
  const std::string cubin = compiler_.cubin(kernel_);
  std::filesystem::resize_file(folder_.path() / compiler_.name() / kernel_.id(), 500);
  EXPECT_FALSE(compiler_.cache().find(kernel_));
  EXPECT_EQ(compiler_.cubin(kernel_), cubin);
  EXPECT_TRUE(compiler_.cache().find(kernel_));
}

TEST_F(Compiling, SixteenColdProcessesAllGetTheKernel) {
  std::vector<pid_t> children;
  children.reserve(16);
  for (int i = 0; i < 16; ++i) children.push_back(start_child([&] { return compiler_.build(kernel_).succeeded(); }));
  for (const pid_t child : children) EXPECT_EQ(wait_for(child), 0);
  EXPECT_TRUE(compiler_.cache().find(kernel_));
  EXPECT_EQ(run(folder_, "ls -A nvrtc-*").out, kernel_.id() + "\n");
}

TEST_F(Compiling, ACacheThatCannotBeWrittenIsNoObstacle) {
  write_file(folder_ / "file", "");
  EXPECT_TRUE(Compiler({"", folder_ / "file/cache"}).build(kernel_).succeeded());
}

TEST_F(Compiling, AnErrorNamesItsPlace) {
  EXPECT_THAT([&] { return compiler_.cubin(kernel_of("oops;")); }, fails_with(Cause::Compiler, "k.cu(1)"));
  EXPECT_THAT([] { return Compiler({"/no/such.so"}).name(); }, fails_with(Cause::Compiler, "AUTOTUNE_NVRTC"));
}

TEST_F(Compiling, AnNvrtcTooNewForTheDriverNamesBothVersions) {
  const auto library = SharedLibrary::open_from_toolkit("libnvrtc.so.13");
  if (!library) GTEST_SKIP() << "needs NVRTC 13";
  EXPECT_THAT(([&] {
                Nvrtc(library->path(), Version{12, 4});
              }),
              AllOf(fails_with(Cause::Compiler, "NVRTC 13."), fails_with(Cause::Compiler, "CUDA 12.4")));
}

TEST_F(Compiling, TheDriversMajorVersionIsPreferred) {
  for (const int major : {12, 13}) {
    if (!SharedLibrary::open_from_toolkit("libnvrtc.so." + std::to_string(major)))
      GTEST_SKIP() << "needs NVRTC " << major;
    EXPECT_EQ(Nvrtc("", Version{major, 0}).version().major, major);
  }
}

}  // namespace
}  // namespace autotune::test
