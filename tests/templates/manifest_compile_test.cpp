// Users' kernels through NVRTC.
#include <fmt/core.h>

#include "compile/compiler.hpp"
#include "manifest/template.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

class UsersSource : public testing::Test {
 protected:
  /// The compiler's log, or "compiles".
  std::string verdict(const Edits& to_manifest, const Edits& to_source) {
    const Build build = compiler_.build(
        plan_for(*load_kernel(write_scale(folder_, to_manifest, to_source)), {1000}).launches[0].kernel);
    return build.succeeded() ? "compiles" : build.log;
  }

  TemporaryFolder folder_;
  Compiler compiler_{{"", "", "/usr/local/cuda"}};
};

TEST_F(UsersSource, ArgumentsThatDoNotFitTheSignatureAreAnErrorAtTheirLine) {
  for (const auto& [before, after, line, message] : std::vector<std::array<std::string, 4>>{
           {"int n)", "int n, int more)", "17", "gives scale 4 arguments, but it takes another number"},
           {"int n)", "long long n)", "9", "'n' is i32, but parameter 4 of scale is not"},
           {"float factor", "int factor", "8", "'factor' is f32, but parameter 3 of scale is not"},
           {"float* out", "double* out", "6", "'out' is a pointer to f32, but parameter 1 of scale is not"},
           {"const float* in", "const int* in", "7", "'in' is a pointer to f32"}}) {
    EXPECT_THAT(verdict({}, {{before, after}}),
                AllOf(HasSubstr("scale.toml(" + line + "): error"), HasSubstr(message)));
  }
  EXPECT_THAT(verdict({{R"(type = "i32", value = "n")", R"(type = "i32", count = 1, access = "read")"}}, {}),
              HasSubstr("'n' is a pointer to i32"));
}

TEST_F(UsersSource, OptionsThatGiveNoMachineCodeAreAFailure) {
  EXPECT_THAT(verdict({{"shape = ", "options = [\"-dlto\"]\nshape = "}}, {}), HasSubstr("no machine code"));
}

TEST_F(UsersSource, OtherViewsOfTheSameBytesFit) {
  EXPECT_EQ(verdict({}, {{"const float* in", "const float4* __restrict__ in"},
                         {"in[i]", "in[i].x"},
                         {"int n", "const unsigned n"}}),
            "compiles");
  EXPECT_EQ(verdict({{"name = \"scale\"", "options = [\"-std=c++11\"]"}}, {{"const float* in", "const void* in"},
                                                                           {"in[i]", "*(const float*)in"},
                                                                           {"__global__", "extern \"C\" __global__"}}),
            "compiles");
}

TEST_F(UsersSource, AnErrorNamesTheUsersFileAndLine) {
  std::filesystem::create_directory(folder_ / "sub");
  write_file(folder_ / "sub/a.h", "#pragma once\n#include <stdint.h>\n#include \"../b.h\"\n");
  write_file(folder_ / "b.h", "\nint64_t wrong = missing;\n");
  EXPECT_THAT(verdict({}, {{"__global__", "#include \"sub/a.h\"\n__global__"}}), HasSubstr("b.h(2): error"));
  EXPECT_THAT(verdict({}, {{"__global__", "\n#include <vector>\n__global__"}}),
              HasSubstr("scale.cu(2): catastrophic error"));
  EXPECT_THAT(verdict({}, {{"__global__", "#define H \"b.h\"\n#include H\n__global__"}}),
              HasSubstr("an include must name its file"));
}

// NVRTC's own header has a member named pad.
TEST_F(UsersSource, ParametersOfEveryKindReachTheSource) {
  EXPECT_EQ(
      verdict({{"name = \"scale\"", "constants = [\"depth\"]"},
               {"[1, 2, 8]",
                "[2]\npad = [true, false]\nkind = [\"int\", \"float\"]\ndepth = [3]\nrate = [0.5]\n"
                "[derived]\ntotal = \"items * sm_count\"\nrest = \"n - 1\""},
               {"entry = \"scale\"", "entry = \"mine::scale<kind, items + 1>\""}},
              {{"__global__",
                "#if !pad || !kind_is_int || kind_is_float || total != 264 || defined(depth) || "
                "defined(rest)\n#error\n#endif\n"
                "static_assert(depth == 3 && rate == 0.5);\nnamespace mine { template <class T, int N> __global__"},
               {"}\n}", "}\nstatic_assert(N == 3 && T(0.5) == 0);}}"}}),
      "compiles");
}

TEST_F(UsersSource, ASymbolMustBeThereAndOfItsType) {
  const Edits symbol{{"\n]", "\n{ name = \"taps\", type = \"f32\", count = 6, access = \"constant\" }]"}};
  EXPECT_EQ(verdict(symbol, {{"__global__", "__constant__ float taps[2][3];\n__global__"}}), "compiles");
  EXPECT_THAT(verdict(symbol, {{"__global__", "__constant__ int taps[6];\n__global__"}}),
              HasSubstr("'taps' holds f32"));
  EXPECT_THAT(verdict(symbol, {}), HasSubstr("scale.toml(10): error"));
}

TEST_F(UsersSource, TheExamplesAndTheirReferencesCompile) {
  for (const char* name : {"transpose", "stencil", "reduce", "gather", "stride"}) {
    const auto kernel = load_kernel(example_kernel(name));
    const manifest::KernelTemplate source(kernel->manifest(), kernel->manifest().default_shape.value(),
                                          typical_device("sm_80"));
    for (const Plan& plan : {source.plan(source.defaults().at(0)), source.reference()}) {
      const Build build = compiler_.build(plan.launches[0].kernel);
      ASSERT_TRUE(build.succeeded()) << build.log;
      EXPECT_EQ(symbols_after(build.cubin).size(), plan.launches.size() + plan.symbols.size()) << name;
      EXPECT_GT(build.resources.registers, 0);
    }
  }
}

// Those headers use the word tile themselves.
TEST_F(UsersSource, TheToolkitsHeadersDoNotSeeTheParameters) {
  const Build build = compiler_.build(
      plan_for(*load_kernel(AUTOTUNE_SOURCE_DIR "/tests/support/hopper_features.toml"), {64, 64}).launches[0].kernel);
  if (build.log.find("cannot open source file") != std::string::npos)
    GTEST_SKIP() << "a whole toolkit is not installed";
  EXPECT_TRUE(build.succeeded()) << build.log;
}

TEST_F(UsersSource, AChangedToolkitHeaderMissesTheCache) {
  const Kernel kernel =
      plan_for(*load_kernel(write_scale(folder_, {}, {{"__global__", "#include <cuda_fp16.h>\n__global__"}})), {1})
          .launches[0]
          .kernel;
  std::filesystem::create_directories(folder_ / "toolkit/include");
  const auto cache = [&] {
    return KernelCache(folder_ / "cache", "nvrtc",
                       std::make_shared<const ToolkitHeaders>("/no/lib/libnvrtc.so", folder_ / "toolkit"));
  };
  write_file(folder_ / "toolkit/include/cuda_fp16.h", "// 1");
  cache().store(kernel, {"cubin"});
  EXPECT_TRUE(cache().find(kernel));
  write_file(folder_ / "toolkit/include/cuda_fp16.h", "// 22");
  EXPECT_FALSE(cache().find(kernel));
}

}  // namespace
}  // namespace autotune::test
