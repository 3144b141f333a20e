// Sources as they are written for nvcc.
#include "compile/compiler.hpp"
#include "compile/nvcc.hpp"
#include "dispatch/environment.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

const std::string host_part = R"cu(
#include <vector>
int main() { std::vector<float> host(8); scale<<<1, 8>>>(nullptr, nullptr, 1, 0); }
)cu";

class OrdinarySource : public testing::Test {
 protected:
  Kernel kernel(const Edits& to_manifest, const std::string& source, const std::string& config = "") {
    write_scale(folder_, to_manifest);
    write_file(folder_ / "scale.cu", source);
    const auto loaded = load_kernel(folder_ / "scale.toml");
    notes_ = loaded->manifest().notes;
    return plan_for(*loaded, {1000}, config).launches[0].kernel;
  }

  /// The log of NVRTC alone, or "compiles".
  std::string verdict(const Edits& to_manifest, const std::string& source, const std::string& config = "") {
    const Build build = Compiler({"", "", "/usr/local/cuda"}).build(kernel(to_manifest, source, config));
    return build.succeeded() ? "compiles" : build.log;
  }

  static std::string with_body(const std::string& statement) {
    return edited(scale_source, {{"  for", statement + "for"}});
  }

  TemporaryFolder folder_;
  std::vector<std::string> notes_;
};

TEST_F(OrdinarySource, NvrtcGetsWhatNvccDeclaresImplicitly) {
  for (const char* statement :
       {"constexpr float lowest = -INFINITY; static_assert(lowest < -FLT_MAX); constexpr float none = NAN;",
        "out[0] = std::sqrt(in[0]) * M_SQRT1_2;", "uint first = 0; uint32_t second = first;"}) {
    EXPECT_EQ(verdict({}, "#include <cmath>\n" + with_body(statement)), "compiles");
  }
  EXPECT_EQ(verdict({}, "#include <cmath>\nstruct uint {};\nconst float M_E = 3;\n" + scale_source), "compiles");
}

TEST_F(OrdinarySource, NvrtcGetsTheDevicePartOfCub) {
  const std::string log =
      verdict({}, "#include <cub/cub.cuh>\n" + with_body("out[0] = cub::BlockReduce<float, 128>().Sum(in[0]);"));
  if (log.find("cannot open source file \"cub/") != std::string::npos) GTEST_SKIP() << "CCCL is not installed";
  EXPECT_EQ(log, "compiles");
}

TEST_F(OrdinarySource, WithoutNvccTheMessageSaysThatHostCodeNeedsIt) {
  EXPECT_THAT(verdict({}, scale_source + host_part),
              AllOf(HasSubstr("scale.cu(8)"), HasSubstr("nvcc would, but it was not found")));
  EXPECT_THAT(verdict({}, with_body("static_assert(items == 3);")), Not(HasSubstr("nvcc")));
}

TEST_F(OrdinarySource, AParameterReplacesTheSourcesOwnValue) {
  write_file(folder_ / "own.h", "#ifndef OWN_H\n#define OWN_H\n#define items (2 + \\\n 2)\n#endif\n");
  for (const char* own : {"#define items 4 // Four.\n", "#include \"own.h\"\n", "constexpr int items = 2 * 2;\n",
                          "static const unsigned other = 1, items{4};\n", "enum { items = 4 };\n",
                          "#ifdef SIZE\n#define items SIZE\n#else\n#define items 4\n#endif\n"}) {
    EXPECT_EQ(verdict({}, own + with_body("static_assert(items == 8);"), "block_x=32 items=8"), "compiles") << own;
    EXPECT_THAT(notes_, IsEmpty());
  }
  EXPECT_THAT(verdict({}, "#define items \\\n (2 + \\\n 2)\nint wrong = missing;\n" + scale_source),
              HasSubstr("scale.cu(4): error"));
}

TEST_F(OrdinarySource, AParameterMayHaveTheNameOfATemplateParameter) {
  EXPECT_EQ(verdict({{"entry = \"scale\"", "entry = \"scale<items>\""}},
                    "template <int items>\n" + with_body("static_assert(items == 8);"), "block_x=32 items=8"),
            "compiles");
  EXPECT_THAT(notes_, IsEmpty());
}

TEST_F(OrdinarySource, ASourceThatProvidesForTuningIsLeftAsItIs) {
  for (const std::string own : {"#ifndef items\n#define items 4\n#endif\n", "#if 0\nconst int items = 4;\n#endif\n",
                                "#ifndef TUNED\n#define items 4\n#endif\n", "/*\n#define items 4\n*/\n"}) {
    const Kernel made = kernel({{"shape = ", "options = [\"-DTUNED\"]\nshape = "}}, own + scale_source);
    EXPECT_THAT(made.program->files(), testing::Contains(testing::Field(&SourceFile::text, own + scale_source)));
    EXPECT_THAT(notes_, IsEmpty());
  }
}

TEST_F(OrdinarySource, AnotherSwitchDoesNotHideTheSourcesOwnValue) {
  const Edits wide{{"shape = ", "options = [\"-DWIDE\"]\nshape = "}};
  for (const std::string test : {"#ifdef WIDE", "#ifndef WIDE", "#if block_x == 32"}) {
    const std::string own = test + "\n#define items 4\n#else\n#define items 2\n#endif\n";
    EXPECT_EQ(verdict(wide, own + with_body("static_assert(items == 8);"), "block_x=32 items=8"), "compiles") << test;
  }
  for (const std::string test : {"#ifdef WIDE", "#ifndef WIDE\n#else", "#if block_x == 32\n#else"}) {
    kernel(wide, test + "\n#define items 4\n#endif\n" + scale_source);
    EXPECT_THAT(notes_, ElementsAre(HasSubstr("the parameter items has no effect"))) << test;
  }
  for (const std::string test : {"#if !defined(WIDE)", "#ifdef WIDE\n#else"}) {
    kernel(wide, test + "\n#define items 4\n#endif\n" + scale_source);
    EXPECT_THAT(notes_, IsEmpty()) << test;
  }
}

TEST_F(OrdinarySource, AParameterThatMayHaveNoEffectGetsANote) {
  kernel({}, "#ifdef SMALL\n#define items 4\n#endif\n" + scale_source);
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("scale.cu:2: where this #define is compiled, the parameter items has no")));
  EXPECT_EQ(verdict({}, with_body("const int items = n / 7;")), "compiles");
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("scale.cu:2: the source declares items itself")));
  kernel({{"[1, 2, 8]", "[1]\nunrol = [1, 2]"}}, scale_source);
  EXPECT_THAT(notes_,
              ElementsAre(HasSubstr("scale.toml:15: neither the source nor the launch names the parameter unrol")));
}

TEST_F(OrdinarySource, ALaunchThatOnlyTheProgramVariesGetsANote) {
  const Edits fixed{{"block_x * items)", "128 * items)"}, {"[\"block_x\"]", "[128]"}};
  for (const std::string launch : {"scale<<<1, block_x>>>", "dim3 shape(block_x, 1); scale<<<1, shape>>>"}) {
    const std::string host = "int main() { " + launch + "(0, 0, 1, 0); }";
    kernel(fixed, scale_source + host);
    EXPECT_THAT(notes_, ElementsAre(HasSubstr("scale.toml:13: a <<<>>> in the source depends on block_x"))) << launch;
    kernel({}, scale_source + host);
    EXPECT_THAT(notes_, IsEmpty());
  }
}

TEST_F(OrdinarySource, AMisspeltEntryGetsASuggestion) {
  const Edits misspelt{{"entry = \"scale\"", "entry = \"scael<2>\""}};
  EXPECT_THAT([&] { kernel(misspelt, "namespace mine {" + scale_source + "}"); },
              fails_with(Cause::BadInput, "scale.toml:17: unknown kernel 'scael'; did you mean 'mine::scale'?"));
  kernel(misspelt, scale_source + host_part);
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("did you mean 'scale'?")));
}

TEST_F(OrdinarySource, AnEntryWithoutItsNamespaceGetsASuggestion) {
  const std::string nested = "namespace mine {" + scale_source + "}\n";
  EXPECT_THAT([&] { kernel({}, nested); },
              fails_with(Cause::BadInput, "scale.toml:17: unknown kernel 'scale'; did you mean 'mine::scale'?"));
  for (const std::string& source :
       {nested + "using namespace mine;", nested + "using mine::scale;", "inline " + nested})
    EXPECT_EQ(verdict({}, source), "compiles");
}

class WithNvcc : public OrdinarySource {
 protected:
  void SetUp() override {
    settings_.cache_folder = folder_ / "cache";
    if (settings_.nvcc.find().empty()) GTEST_SKIP() << "nvcc is not installed";
  }

  Build build(const Edits& to_manifest, const std::string& source) {
    return Compiler(settings_).build(kernel(to_manifest, source));
  }

  CompilerSettings settings_ = read_environment().compiler;
};

TEST_F(WithNvcc, HostCodeIsIgnoredAndTheBinaryIsCached) {
  const Kernel made = kernel(
      {}, "#include <stdio.h>\nstatic " + with_body("__shared__ int s[64]; s[n] = 1; out[1] = s[n / 2];") + host_part);
  const Build built = Compiler(settings_).build(made);
  ASSERT_TRUE(built.succeeded()) << built.log;
  EXPECT_THAT(built.cubin, testing::StartsWith("\177ELF"));
  EXPECT_THAT(symbols_after(built.cubin), ElementsAre(HasSubstr("5scalePfPKffi")));
  EXPECT_GT(built.resources.registers, 0);
  EXPECT_EQ(built.resources.static_shared_bytes, 256);
  settings_.nvcc = {};
  EXPECT_EQ(Compiler(settings_).build(made).cubin, built.cubin);
}

TEST_F(WithNvcc, BothCompilersBuildTheOverloadThatTheLaunchNames) {
  const std::string source =
      "namespace mine { using real = float;\n__global__ void scale(double*) {}\n" + scale_source + "}";
  const auto naming = [](const std::string& types) {
    return Edits{{"entry = \"scale\"", "entry = \"mine::scale\"\noverload = \"" + types + "\""}};
  };
  for (const std::string head : {"", "#include <vector>\n"}) {
    const Build built = build(naming("real*, const real*, real, int"), head + source);
    ASSERT_TRUE(built.succeeded()) << built.log;
    EXPECT_THAT(symbols_after(built.cubin), ElementsAre("_ZN4mine5scaleEPfPKffi"));
  }
  EXPECT_THAT(verdict(naming("double*"), source), HasSubstr("4 arguments, but it takes another number"));
  for (const Edits& edits : {naming("long*"), Edits{{"entry = \"scale\"", "entry = \"mine::scale\""}}}) {
    EXPECT_THAT(verdict(edits, source),
                AllOf(HasSubstr("scale.toml("), HasSubstr("`overload` must have"), Not(HasSubstr("another number"))));
  }
  EXPECT_THAT(verdict(naming("unknown*"), source),
              AllOf(HasSubstr("scale.toml("), HasSubstr("\"unknown\" is undefined")));
  EXPECT_THAT([&] { kernel(naming("int); int f("), source); },
              testing::ThrowsMessage<std::exception>(HasSubstr("overload must list")));
}

TEST_F(WithNvcc, ItIsSoughtOnlyWhenASourceNeedsIt) {
  const std::filesystem::path real = settings_.nvcc.find();
  settings_.nvcc = {.folders = "relative:" + folder_ / "later"};
  const Compiler compiler(settings_);
  ASSERT_TRUE(compiler.build(kernel({}, scale_source)).succeeded());
  std::filesystem::create_directory_symlink(real.parent_path(), folder_ / "later");
  const Build built = compiler.build(kernel({}, scale_source + host_part));
  EXPECT_TRUE(built.succeeded()) << built.log;
}

TEST_F(WithNvcc, TheCacheHidesTheBuildsOfAnotherNvcc) {
  const Kernel made = kernel({}, scale_source + host_part);
  const Kernel plain = kernel({}, scale_source);
  const Compiler first(settings_);
  EXPECT_THAT(nvcc_that_built(first.cubin(made)), testing::MatchesRegex("nvcc-1[0-9]\\.[0-9]+"));
  EXPECT_EQ(nvcc_that_built(first.cubin(plain)), "");
  EXPECT_TRUE(Compiler(settings_).cache().find(made));

  settings_.nvcc = {folder_ / "nvcc"};
  write_file(settings_.nvcc.chosen, "Another compiler.");
  const KernelCache cache = Compiler(settings_).cache();
  EXPECT_FALSE(cache.find(made));
  EXPECT_TRUE(cache.find(plain));
  cache.store(made, first.build(made));
  EXPECT_TRUE(Compiler(settings_).cache().find(made));
  write_file(settings_.nvcc.chosen, "A later one at the same path.");
  EXPECT_FALSE(Compiler(settings_).cache().find(made));
}

TEST_F(WithNvcc, TemplatesAnonymousNamespacesAndSymbolsGetTheirLoweredNames) {
  std::filesystem::create_directory(folder_ / "common");
  write_file(folder_ / "common/taps.h", "#include <string>\nnamespace mine { static __constant__ float taps[6]; }\n");
  const Build built = build({{"entry = \"scale\"", "entry = \"scale<double, items + 2>\""},
                             {"\n]", "\n{ name = \"mine::taps\", type = \"f32\", count = 6, access = \"constant\" }]"}},
                            "#ifdef _WIN32\n#include \"absent.h\"\n#endif\n#include \"common/../common/taps.h\"\n"
                            "namespace { template <class T, int N> " +
                                with_body("out[N] = mine::taps[n];") + "}");
  ASSERT_TRUE(built.succeeded()) << built.log;
  const std::vector<std::string> symbols = symbols_after(built.cubin);
  ASSERT_THAT(symbols, ElementsAre(HasSubstr("5scaleIdLi3EE"), HasSubstr("4taps")));
  for (const std::string& symbol : symbols) EXPECT_THAT(built.cubin, HasSubstr('\0' + symbol + '\0'));
}

TEST_F(WithNvcc, OnlyTheEntryMustDoWithoutLinking) {
  const std::string others =
      "__device__ int elsewhere();\nextern __device__ int blocks;\n"
      "__device__ __noinline__ int threads() { return elsewhere(); }\n"
      "__global__ void outer() { scale<<<blocks, threads()>>>(0, 0, 1, 0); }";
  const Build built = build({}, "#include <cstdio>\n__device__ __noinline__ int own(int n) { return n / 3; }\n" +
                                    with_body("n = own(n); printf(\"%d\", n);") + others + host_part);
  EXPECT_TRUE(built.succeeded()) << built.log;
  EXPECT_THAT(build({}, "__device__ int elsewhere();\n" + with_body("n = elsewhere();") + host_part).log,
              HasSubstr("Unresolved extern function"));
}

TEST_F(WithNvcc, AnErrorNamesTheUsersFileAndLine) {
  EXPECT_THAT(build({}, edited(scale_source, {{"int n)", "long n)"}}) + host_part).log,
              AllOf(HasSubstr("scale.toml(9): error"), HasSubstr("'n' is i32")));
  EXPECT_THAT(build({}, "#include <vector>\n#include \"absent.h\"\n" + scale_source).log,
              AllOf(HasSubstr("scale.cu:2:"), HasSubstr("absent.h"), HasSubstr("include_dirs")));
}

TEST_F(WithNvcc, OptionsReachNoShell) {
  const auto with_option = [&](const std::string& option, const std::string& source) {
    return build({{"shape = ", "options = ['--use_fast_math', '" + option + "']\nshape = "}}, source + host_part);
  };
  const Build built = with_option("-DTEXT=\"$(echo)\"", "static_assert(sizeof(TEXT) == 8);\n" + scale_source);
  EXPECT_TRUE(built.succeeded()) << built.log;
  for (const std::string option : {"--maxrregcount=$(echo 32)", "-ccbin=cc"})
    EXPECT_THAT(with_option(option, scale_source).log, HasSubstr("'" + option + "' is not among those"));
}

}  // namespace
}  // namespace autotune::test
