// Users' kernels, really tuned and run.
#include <numeric>

#include "gpu/nvcc.hpp"
#include "support/graph.hpp"
#include "support/own_kernels.hpp"

namespace autotune::test {
namespace {

/// The default config, but as a reference that the user vouches for.
const std::pair<std::string, std::string> with_reference{
    "[[launch]]",
    "[[reference]]\nentry = \"scale\"\ngrid = [\"ceil_div(n, block_x * items)\"]\nblock = [\"block_x\"]\n[[launch]]"};

TEST_F(OwnKernels, ASourceWithHostCodeIsBuiltByNvcc) {
  if (!has_matching_nvcc()) GTEST_SKIP() << "needs an nvcc of NVRTC's version";
  write_scale(
      folder_,
      {{R"("write")", R"("write", expected = { formula = "2.5 * i + 4" })"},
       {R"("read")", R"("read", file = { formula = "i" })"},
       {"\n]", "\n{ name = \"shift\", type = \"f32\", count = 1, access = \"constant\", fill = 4 }]"},
       {"entry = \"scale\"", "entry = \"scale<float>\""}},
      {{"__global__",
        "#include <vector>\n#define items 4\nstatic __constant__ float shift;\nnamespace { template <class T> "
        "__global__"},
       {"in[i]", "in[i] + shift"},
       {"}\n}", "}\n}}\nint main() { std::vector<float> host(8); scale<float><<<1, 8>>>(nullptr, nullptr, 1, 0); }"}});
  EXPECT_EQ(tune("scale.toml --shape 1000 --set block_x=128")["trials"], 3);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(OwnKernels, ABlockBeyondTheLaunchBoundsDoesNotFit) {
  write_scale(folder_, {}, {{"void scale", "void __launch_bounds__(128) scale"}});
  const Ending ending = attempt("scale.toml --shape 1000 --set items=1");
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_THAT(ending.err,
              AllOf(HasSubstr("1 does_not_fit"), HasSubstr("a block has 256 threads"), Not(HasSubstr("crashed"))));
}

TEST_F(OwnKernels, EveryConfigOfTheExamplesThatIsTriedIsRight) {
  for (const auto& [name, shape] :
       {std::pair{"transpose", "70x45"}, {"stencil", "45x70"}, {"reduce", "10001"}, {"gather", "300x1000"}}) {
    const nlohmann::json result = tune(example_kernel(name) + " --trials 8 --shape " + shape);
    EXPECT_EQ(result["reference"], "reference_kernel");
    EXPECT_EQ(result["baseline"]["name"], "default_config");
    EXPECT_TRUE(result["confined"].is_null()) << result["confined"];
  }
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(OwnKernels, AQuickBenchTakesAFewSamplesOfTheWinner) {
  write_scale(folder_, {}, {});
  const nlohmann::json tuned = tune("scale.toml --shape 1000 --trials 2");
  const Ending ending = run(folder_, "autotune bench --quick --db t.db --json --kernel scale.toml --shape 1000");
  ASSERT_EQ(ending.status, 0) << ending.err;
  auto quick = nlohmann::json::parse(ending.out);
  EXPECT_EQ(quick["quick"], true);
  EXPECT_EQ(quick["results"][0]["config"], tuned["config"]);
  EXPECT_LE(quick["results"][0]["samples"].get<int>(), 9);  // Fewer on a busy GPU.
}

TEST_F(OwnKernels, AConfigThatTouchesTheHaloMissesAnElementOrIsInexactIsRejected) {
  write_scale(folder_, {{"[128, 32, 256]", "[64]"}, {"[1, 2, 8]", "[1]\nfault = [0, 1, 2, 3, 4, 5]"}, with_reference},
              {{"if (i < n) out[i] = factor * in[i];",
                "if (i < n && (i > 0 || fault == 1) && (i != 9 || fault != 2))\n"
                "  out[i] = factor * in[i] * (fault == 3 ? 1.001F : fault == 5 ? 1.00001F : 1);\n"
                "if (i == 0 && fault == 4) const_cast<float*>(in)[0] = 0;"}});
  EXPECT_EQ(tune("scale.toml --shape 1000")["reference"], "reference_kernel");
  using testing::Pair;
  EXPECT_THAT(
      faults(),
      ElementsAre(Pair(HasSubstr("fault=1"), "it wrote 1 element of out (index 0) that should stay untouched"),
                  Pair(HasSubstr("fault=2"), AllOf(HasSubstr("1 element of out is wrong, at index 9: expected"),
                                                   HasSubstr("nothing written"), HasSubstr("no tolerance would pass"))),
                  Pair(HasSubstr("fault=3"), HasSubstr("elements of out are wrong")),
                  Pair(HasSubstr("fault=4"), "it wrote into or around the input in")));
}

TEST_F(OwnKernels, AWinnerThatIgnoresTheEdgeServesOnlyItsOwnShape) {
  write_scale(folder_, {}, {{"i < n", "i < n || items == 2"}});
  EXPECT_THAT(tune("scale.toml --shape 1024 --set items=2")["confined"].get<std::string>(),
              HasSubstr("at n=625, it wrote outside out"));
}

TEST_F(OwnKernels, AWinnerWithAHiddenCapacityIsNotRunBeyondIt) {
  write_scale(folder_, {}, {{"i < n", "i < n && (items == 1 || i < 1024)"}});
  const nlohmann::json result = tune("scale.toml --shape 1000 --set items=2");
  EXPECT_EQ(result["verified"], nlohmann::json::parse(R"([{"low": {"n": 1}, "high": {"n": 1003}}])"));
  const Library library = open_library(folder_ / "t.db");
  const UserKernel kernel = library.load(folder_ / "scale.toml");
  EXPECT_EQ(kernel.select({999}).match, AUTOTUNE_MATCH_NEAREST);
  const DeviceMemory in = upload(std::vector(4096, 3.F));
  const DeviceMemory out = upload(std::vector(4096, 0.F));
  kernel.launch({4096}, nullptr, as_pointer(out.get()), as_pointer(in.get()), 2.F);
  std::vector<float> values(4096);
  copy_bytes(reinterpret_cast<uint64_t>(values.data()), out.get(), values.size() * sizeof(float));
  EXPECT_THAT(values, testing::Each(6.F));
}

TEST_F(OwnKernels, ConfigsThatDisagreeOnWhatTheyWriteStopTheRun) {
  for (const std::string access : {"\"write\"", "\"readwrite\""}) {
    write_scale(folder_, {{"\"write\"", access}}, {{"i < n", "i < (items == 1 ? n - 3 : n)"}});
    const Ending ending = attempt("scale.toml --shape 1000 --set block_x=32 --set items=2");
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err,
                HasSubstr("the config block_x=32 items=2 writes 3 elements of out (indices 997 to 999) that "
                          "the default config block_x=128 items=1 does not"));
  }
}

TEST_F(OwnKernels, ElementsThatNoConfigWritesAreReported) {
  for (const auto& [type, c_type] : {std::pair<std::string, std::string>{"f32", "float"}, {"u8", "unsigned char"}}) {
    write_scale(folder_, {{R"("out", type = "f32")", R"("out", type = ")" + type + "\""}},
                {{"i < n", "i < n - 3"}, {"float* out", c_type + "* out"}, {"factor * in[i]", "i % 256"}});
    EXPECT_EQ(tune("scale.toml --shape 100000 --trials 2")["verification_notes"][0],
              "3 elements of out (indices 99997 to 99999) were never written");
  }
}

TEST_F(OwnKernels, AKernelThatChangesNothingIsRefused) {
  write_scale(folder_, {{"\"write\"", "\"readwrite\""}}, {{"i < n", "i < 0"}});
  const Ending ending = attempt("scale.toml --shape 1000");
  EXPECT_EQ(ending.status, 2);
  EXPECT_THAT(ending.err, HasSubstr("changes no output"));
}

TEST_F(OwnKernels, AWrongAnswerShowsItsValuesAndTolerancesThatPass) {
  const Edits inexact{{"factor * in[i]", "i == 7 && items == 2 ? 4.5F : 4"}};
  write_scale(folder_, {}, inexact);
  tune("scale.toml --shape 1000 --set block_x=128");
  EXPECT_THAT(faults(),
              ElementsAre(testing::Pair("block_x=128 items=2",
                                        "1 element of out is wrong, at index 7: expected 4, found 4.5 "
                                        "(atol 0.0004, rtol 0.0001; atol = 0.27 with rtol = 0.066 would pass)")));
  write_scale(folder_, {{"\"write\"", "\"write\", atol = 0.27, rtol = 0.066"}}, inexact);
  EXPECT_EQ(tune("scale.toml --shape 1000 --set block_x=128 --set items=2")["confined"], nullptr);
}

TEST_F(OwnKernels, ACopyPastTheEndIsSeenThoughItCopiesOneGuardBandOntoAnother) {
  write_scale(folder_, {}, {{"i < n", "i < n || items == 2"}, {"factor * in[i]", "in[i]"}});
  tune("scale.toml --shape 625 --set block_x=128");
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("block_x=128 items=2", "it wrote outside out")));
}

TEST_F(OwnKernels, NeitherASentinelNorAnExpectedNanHidesAWrongAnswer) {
  write_scale(folder_, {},
              {{"if (i < n) out[i] = factor * in[i];",
                "if (i < n && (items != 8 || in[i] >= 0)) out[i] = i == 0 ? 3e38F : items == 2 ? 2 * sqrtf(in[i]) : "
                "sqrtf(in[i]);"}});
  tune("scale.toml --shape 1000 --set block_x=128");
  EXPECT_THAT(faults(), ElementsAre(testing::Key("block_x=128 items=2"), testing::Key("block_x=128 items=8")));
}

TEST_F(OwnKernels, BytesWithinTheirToleranceAreRightEvenWhereTheyLookLikePoison) {
  write_scale(
      folder_,
      {{R"(type = "f32", count = "n", access = "write")", R"(type = "u8", count = "n", access = "write", atol = 1)"}},
      {{"float* out", "unsigned char* out"}, {"factor * in[i]", "i % 255 + (items > 1)"}});
  const nlohmann::json result = tune("scale.toml --shape 65536 --set block_x=128");
  EXPECT_TRUE(result["verification_notes"].empty()) << result["verification_notes"];
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(OwnKernels, WorkThatIsDoneOnlyOnceNeedsItsBufferRestored) {
  const Edits once{{"if (i < n) out[i] = factor * in[i];",
                    "if (i < n && out[i] == 0) {\n"
                    "  for (const long long start = clock64(); clock64() - start < 1000000;) {}\n"
                    "  out[i] = 1;\n}"}};
  write_scale(folder_, {{R"("write")", R"("readwrite", fill = 0)"}}, once);
  EXPECT_THAT(attempt("scale.toml --shape 1000 --trials 1").err, HasSubstr("needs restore = true"));
  write_scale(folder_, {{R"("write")", R"("readwrite", fill = 0, restore = true)"}}, once);
  tune("scale.toml --shape 1000 --trials 1");
}

TEST_F(OwnKernels, AReferenceThatIsUnsoundEndsTheRun) {
  write_scale(folder_, {}, {{"i < n", "i <= n"}, {"factor * in[i]", "1"}});
  EXPECT_THAT(attempt("scale.toml --shape 1000").err,
              HasSubstr("the default config (the reference) wrote outside out"));
  write_scale(folder_, {}, {{"out[i] =", "out[i] +="}});
  EXPECT_THAT(attempt("scale.toml --shape 1000").err, HasSubstr("gives no finite value"));
  write_scale(folder_, {{"\"write\"", "\"readwrite\""}}, {{"out[i] =", "out[i] +="}});
  tune("scale.toml --shape 1000");
  EXPECT_THAT(faults(), IsEmpty());
}

// Only the last bit of a large integer tells the faulty config from the sound one.
TEST_F(OwnKernels, FilesSequencesAndIndicesFeedAKernelAndIntegersAreExact) {
  std::vector<int64_t> values(500);
  std::iota(values.begin(), values.end(), int64_t{1} << 60);
  write_raw("values.raw", values);
  for (size_t i = 0; i < values.size(); ++i) values[i] += static_cast<int64_t>(i % 7) - 3 + 5;
  write_raw("right.raw", values);
  write_file(folder_ / "add.cu", R"cu(
__global__ void add(long long* out, const long long* values, const signed char* steps, const unsigned short* indices, const double* fives) {
  const int i = blockIdx.x;
  out[i] = values[i] + steps[i] + (long long)fives[i] + (indices[i] < 10 || indices[i] >= 20) + (fault && i == 0);
})cu");
  write_file(folder_ / "add.toml", R"toml(source = "add.cu"
arguments = [{ name = "out", type = "i64", count = 500, access = "write", expected = "right.raw" },
             { name = "values", type = "i64", count = 500, access = "read", file = "values.raw" },
             { name = "steps", type = "i8", count = 500, access = "read", fill = "sequence", range = [-3, 4] },
             { name = "indices", type = "u16", count = 500, access = "read", range = [10, 20] },
             { name = "fives", type = "f64", count = 500, access = "read", fill = 5 }]
parameters = { fault = [true, false] }
launch = { entry = "add", grid = 500, block = 1 })toml");
  const nlohmann::json result = tune("add.toml");
  EXPECT_EQ(result["reference"], "expected_file");
  EXPECT_TRUE(result["baseline"].is_null());
  EXPECT_THAT(faults(),
              ElementsAre(testing::Pair("fault=1", AllOf(HasSubstr("1 element of out is wrong, at index 0"),
                                                         HasSubstr("(atol 0, rtol 0; atol = 1.1 would pass)")))));
}

TEST_F(OwnKernels, TensorMapsClustersAndTheToolkitsHeadersWorkTogether) {
  if (facts().architecture < 90) GTEST_SKIP() << "it needs sm_90";
  EXPECT_TRUE(tune(AUTOTUNE_SOURCE_DIR "/tests/support/hopper_features.toml --shape 128x96")["confined"].is_null());
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(OwnKernels, AFirstCallMayBeCapturedWithItsScratchAndSymbol) {
  write_file(folder_ / "count.cu", R"cu(__constant__ int step;
__global__ void add(int* total) { atomicAdd(total, step); }
__global__ void finish(int* out, const int* total) { *out = *total; })cu");
  write_file(folder_ / "count.toml", R"toml(source = "count.cu"
shape = ["n"]
arguments = [{ name = "out", type = "i32", count = 1, access = "write" },
             { name = "step", type = "i32", count = 1, access = "constant" },
             { name = "total", type = "i32", count = 1, access = "scratch", fill = 0 }]
launch = [{ entry = "add", grid = "n", block = 1, arguments = ["total"] }, { entry = "finish", grid = 1, block = 1 }])toml");
  const Library library = open_library();
  const UserKernel kernel = library.load(folder_ / "count.toml");
  const DeviceMemory out = upload(std::vector{0});
  const DeviceMemory step = upload(std::vector{0});
  const Stream stream = make_stream();
  const Graph graph =
      capture(stream, [&] { kernel.launch({100}, stream.get(), as_pointer(out.get()), as_pointer(step.get())); });
  Owned<CUgraphExec, &Driver::cuGraphExecDestroy> ready;
  check(driver().cuGraphInstantiateWithFlags(ready.out(), graph.get(), 0), "instantiate");
  for (int value : {3, 5}) {
    copy_bytes(step.get(), reinterpret_cast<uint64_t>(&value), sizeof value);
    check(driver().cuGraphLaunch(ready.get(), stream.get()), "launch");
    int total = 0;
    copy_bytes(reinterpret_cast<uint64_t>(&total), out.get(), sizeof total);
    EXPECT_EQ(total, 100 * value);
  }
}

TEST_F(OwnKernels, FortranCallsTheTranspose) {
  if (!std::filesystem::exists(built_file("example_transpose"))) GTEST_SKIP() << "the build had no Fortran compiler";
  const Ending ending = run(folder_, "example_transpose " + example_kernel("transpose"));
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_THAT(ending.out, testing::EndsWith("correct\n"));
}

}  // namespace
}  // namespace autotune::test
