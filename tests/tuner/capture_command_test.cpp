// `autotune capture`, with the real injected library over stand-ins for the driver and CUPTI.
#include <filesystem>

#include "capture/protocol.hpp"
#include "support/matchers.hpp"
#include "support/shell.hpp"

#if __has_include(<cupti.h>)
#include <cupti.h>

#include "capture/injected/cupti.hpp"
#endif

namespace autotune::test {
namespace {

class Capturing : public testing::Test {
 protected:
  Capturing() {
    write_file(folder_ / "app.cu", "__global__ void twice(float* values, int n) { values[n - 1] *= 2; }\n");
  }

  Ending capture(const std::string& arguments) { return run(folder_, "autotune capture " + arguments); }
  float last_value(const std::string& file) const {
    const std::string bytes = read_file(folder_ / file);
    return capture::Message(bytes.substr(bytes.size() - 4)).take<float>();
  }

  /// What is in the folder, hidden or not, but for the streams of `run`.
  std::string listing() const { return run(folder_, "ls -A | grep -vx -e .out -e .err | xargs").out; }

  TemporaryFolder folder_;
};

TEST_F(Capturing, SavesTheNamedLaunchAndLeavesTheProgramItsStreamsAndStatus) {
  const Ending ending = capture(
      "--kernel twice --launch 2 --source app.cu --out saved/ -- "
      "sh -c 'cd /; launching_program twice other graph twice twice; echo own >&2; exit 7'");
  EXPECT_EQ(ending.status, 7);
  EXPECT_EQ(ending.out, "8\n");
  EXPECT_THAT(ending.err, AllOf(HasSubstr("saved launch 2 of twice from app.cu"), HasSubstr("own\n"),
                                HasSubstr("autotune --kernel saved/twice.toml")));
  EXPECT_EQ(last_value("saved/values.bin"), 1 << 20);
  EXPECT_EQ(last_value("saved/values.after.bin"), 1 << 21);
  EXPECT_THAT(read_file(folder_ / "saved/twice.toml"),
              HasSubstr("grid = [8, 3]\nblock = [128]\ncluster = [2]\nshared_bytes = 512\ncooperative = true\n"));
  EXPECT_EQ(run(folder_, "autotune compile --kernel saved/twice.toml --arch sm_90").status, 0);
  EXPECT_EQ(listing(), "app.cu saved\n");
}

TEST_F(Capturing, QuotesTheFolderInTheCommandThatItSuggests) {
  EXPECT_THAT(capture("--kernel twice --out 'a b' -- launching_program twice").err,
              HasSubstr("autotune --kernel 'a b'/twice.toml"));
}

TEST_F(Capturing, FindsTheOneFileThatDefinesTheKernel) {
  const std::string arguments = "--kernel twice --out saved -- launching_program twice";
  run(folder_, "mkdir src old; cp app.cu old; mv app.cu src");
  write_file(folder_ / "user.cu", "__global__ void twice(float*, int);\n__global__ void more() {}\n");
  EXPECT_THAT(capture(arguments).err, HasSubstr("twice is defined in old/app.cu and src/app.cu; pass --source"));
  run(folder_, "rm -r old");
  EXPECT_EQ(capture(arguments).status, 0);
  EXPECT_THAT(read_file(folder_ / "saved/twice.toml"), HasSubstr(R"(source = "../src/app.cu")"));
  EXPECT_THAT(capture("--kernel other --out more -- launching_program other").err,
              HasSubstr("defines ns::other<float, 3>; pass --source FILE.cu"));
}

TEST_F(Capturing, TakesTheSourceAndOptionsThatTheKernelsModuleGaveNvrtc) {
  const Ending ending =
      capture("--kernel twice --out saved -- sh -c 'echo $CUPY_CACHE_IN_MEMORY; launching_program compile twice'");
  EXPECT_EQ(ending.out, "1\n2\n");
  EXPECT_THAT(read_file(folder_ / "saved/kernel.cu"), HasSubstr("*= FACTOR")) << ending.err;
  EXPECT_THAT(read_file(folder_ / "saved/twice.toml"),
              AllOf(HasSubstr(R"(source = "kernel.cu")"), testing::ContainsRegex("FACTOR( = \\[|=)2")));
}

TEST_F(Capturing, SaysWhyNothingWasCapturedAndLeavesNothing) {
  for (const auto& [arguments, status, out, message] :
       std::vector<std::tuple<std::string, int, std::string, std::string>>{
           {"--kernel thrice -- launching_program twice other twice", 2, "4\n",
            "no kernel named thrice was launched. These were:\n  ns::other<float, 3>\n  twice\n"},
           {"--kernel twice --launch 3 -- launching_program twice twice", 2, "4\n", "launched only 2 times"},
           {"--kernel twice -- launching_program graph", 2, "1\n", "launched only into a CUDA graph"},
           {"--kernel twice --max-mib 1 -- launching_program twice twice", 2, "4\n", "the limit is 1 MiB"},
           {"--kernel twice -- launching_program fault", 2, "2\n", "the kernel failed with CUDA_ERROR_ILLEGAL_ADDRESS"},
           {"--kernel twice -- sh -c 'launching_program killed; exit 9'", 9, "",
            "ended while its launch was being saved"},
           {"--kernel twice -- env STAND_IN_HAS_PROFILER=1 launching_program twice", 2, "2\n",
            "shared with a profiler"},
           {"--kernel twice -- false", 1, "", "did not initialise CUDA"},
           {"--kernel twice -- ./absent", 127, "", "cannot run ./absent"}}) {
    const Ending ending = capture("--out saved " + arguments);
    EXPECT_EQ(ending.status, status) << arguments;
    EXPECT_EQ(ending.out, out) << arguments;
    EXPECT_THAT(ending.err, HasSubstr(message));
    EXPECT_EQ(listing(), "app.cu\n");
  }
}

TEST_F(Capturing, AProgramThatLaunchesAtOnceIsAlwaysLetGo) {
  const Ending ending = run(folder_,
                            "for i in $(seq 50); do timeout 20 autotune capture --kernel other --out saved -- "
                            "launching_program other; [ $? = 2 ] || exit 1; done");
  EXPECT_EQ(ending.status, 0) << ending.err;
}

TEST_F(Capturing, RefusesBadOptionsBeforeTheProgramStarts) {
  run(folder_, "mkdir used && touch used/mine");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"--out saved", "--kernel is missing"},
           {"--kernel twice", "--out is missing"},
           {"--kernel twice --out used", "used is already there"},
           {"--kernel twice --out app.cu", "app.cu is already there"},
           {"--kernel twice --out absent/saved", "cannot create a folder in"},
           {"--kernel twice --out saved --source absent.cu", "absent.cu: No such file"},
           {"--kernel twice --out saved --launch 0", "--launch"}}) {
    const Ending ending = capture(arguments + " -- echo started");
    EXPECT_EQ(ending.status, 2) << arguments;
    EXPECT_EQ(ending.out, "") << arguments;
    EXPECT_THAT(ending.err, HasSubstr(message));
  }
}

TEST_F(Capturing, KeepsAFolderThatAppearsWhileTheProgramRuns) {
  const Ending ending = capture(
      "--kernel twice --out saved -- sh -c 'mkdir saved; echo mine >saved/twice.toml; launching_program twice'");
  EXPECT_THAT(ending.err, HasSubstr("cannot create saved"));
  EXPECT_EQ(run(folder_, "cat saved/*").out, "mine\n");
  EXPECT_EQ(listing(), "app.cu saved\n");
}

TEST(CuptiApi, AgreesWithNvidiasHeaders) {
#if __has_include(<cupti.h>)
  for (const auto& [ours, theirs] : std::initializer_list<std::pair<size_t, size_t>>{
           {cupti::DriverApi, CUPTI_CB_DOMAIN_DRIVER_API},
           {cupti::Resource, CUPTI_CB_DOMAIN_RESOURCE},
           {cupti::ModuleLoaded, CUPTI_CBID_RESOURCE_MODULE_LOADED},
           {cupti::ModuleLoadData, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData},
           {cupti::ModuleLoadDataEx, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx},
           {cupti::LaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel},
           {cupti::LaunchKernelPerThread, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz},
           {cupti::LaunchCooperative, CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel},
           {cupti::LaunchCooperativePerThread, CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz},
           {cupti::GraphLaunch, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch},
           {cupti::GraphLaunchPerThread, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz},
           {cupti::LaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx},
           {cupti::LaunchKernelExPerThread, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz},
           {cupti::ApiCall::Exit, CUPTI_API_EXIT},
           {offsetof(cupti::ApiCall, parameters), offsetof(CUpti_CallbackData, functionParams)},
           {offsetof(cupti::ApiCall, result), offsetof(CUpti_CallbackData, functionReturnValue)},
           {offsetof(cupti::ApiCall, symbol_name), offsetof(CUpti_CallbackData, symbolName)},
           {offsetof(cupti::ResourceEvent, cubin), offsetof(CUpti_ResourceData, resourceDescriptor)},
           {offsetof(cupti::Cubin, size), offsetof(CUpti_ModuleResourceData, cubinSize)},
           {offsetof(cupti::Cubin, bytes), offsetof(CUpti_ModuleResourceData, pCubin)},
           {offsetof(cupti::LaunchParameters, shared_bytes), offsetof(cuLaunchKernel_params, sharedMemBytes)},
           {offsetof(cupti::LaunchParameters, stream), offsetof(cuLaunchKernel_params, hStream)},
           {offsetof(cupti::LaunchParameters, extra), offsetof(cuLaunchKernel_params, extra)},
           {offsetof(cupti::LaunchParameters, arguments), offsetof(cuLaunchCooperativeKernel_params, kernelParams)},
           {offsetof(cupti::LaunchExParameters, function), offsetof(cuLaunchKernelEx_params, f)},
           {offsetof(cupti::LaunchExParameters, extra), offsetof(cuLaunchKernelEx_params, extra)},
           {offsetof(cupti::LoadParameters, module), offsetof(cuModuleLoadDataEx_params, module)}})
    EXPECT_EQ(ours, theirs);
#else
  GTEST_SKIP() << "needs CUPTI's headers";
#endif
}

}  // namespace
}  // namespace autotune::test
