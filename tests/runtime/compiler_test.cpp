#include "compile/compiler.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "dispatch/environment.hpp"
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

TEST_F(Compiling, TheCacheDropsTheLeastRecentlyUsedBuildsOfAnyCompiler) {
  const auto kernel = [](int number) { return kernel_of(std::to_string(number)); };
  const Build build{.cubin = std::string(10'000, 'x')};
  const KernelCache older(folder_.path(), "nvrtc-12.0");
  for (int i = 0; i < 10; ++i) {
    older.store(kernel(i), build);
    last_write_time(folder_.path() / "nvrtc-12.0" / kernel(i).id(),
                    std::filesystem::file_time_type::clock::now() - std::chrono::hours(10 - i));
  }
  ASSERT_TRUE(older.find(kernel(0)));
  write_file(folder_ / "notes.txt", std::string(200'000, 'x'));

  const KernelCache cache(folder_.path(), "nvrtc-13.0", nullptr, 110'000);
  for (int i = 10; i < 14; ++i) cache.store(kernel(i), build);
  for (int i = 0; i < 14; ++i) EXPECT_EQ((i < 10 ? older : cache).has(kernel(i).id()), i == 0 || i > 4) << i;
  EXPECT_TRUE(std::filesystem::exists(folder_ / "notes.txt"));
}

TEST_F(Compiling, TheEnvironmentSetsTheCachesLimit) {
  EXPECT_EQ(read_environment().compiler.cache_limit_bytes, 1 << 30);
  const Variable limit("AUTOTUNE_CACHE_MIB", "5");
  EXPECT_EQ(read_environment().compiler.cache_limit_bytes, 5 << 20);
  const Variable wrong("AUTOTUNE_CACHE_MIB", "5G");
  EXPECT_THAT([] { return read_environment(); }, fails_with(Cause::BadInput, "AUTOTUNE_CACHE_MIB is '5G'"));
}

TEST_F(Compiling, TheTemporaryFileOfAKilledWriterIsRemovedButNotThatOfALiveOne) {
  const std::filesystem::path folder = folder_.path() / compiler_.name();
  create_directory(folder);
  for (const char* name : {"killed.1.tmp", "live.2.tmp"}) write_file(folder / name, "half");
  const int live = open((folder / "live.2.tmp").c_str(), O_WRONLY);
  ASSERT_EQ(flock(live, LOCK_EX), 0);
  ASSERT_TRUE(compiler_.build(kernel_).succeeded());
  close(live);
  EXPECT_EQ(run(folder_, "cd nvrtc-* && ls *.tmp").out, "live.2.tmp\n");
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

// CuPy compiles with whichever NVRTC is loaded, and fails with an older one than its own.
TEST_F(Compiling, ALibraryIsAlsoFoundBesideTheProgramsCublas) {
  for (const std::string major : {"12", "13"}) {
    const std::string cublas = "libcublasLt.so." + major;
    const std::string sibling = "libsibling.so." + major;
    for (const std::string& name : {cublas, sibling})
      std::filesystem::copy_file(built_file("../stand-in/cublas-" + major) + "/" + cublas, folder_.path() / name);
    const auto is_found_only_afterwards = [&] {
      return !SharedLibrary::open_from_toolkit(sibling) && SharedLibrary::open(folder_.path() / cublas) &&
             SharedLibrary::open_from_toolkit(sibling).value().path() == folder_.path() / sibling;
    };
    EXPECT_EQ(wait_for(start_child(is_found_only_afterwards)), 0) << cublas;
  }
}

}  // namespace
}  // namespace autotune::test
