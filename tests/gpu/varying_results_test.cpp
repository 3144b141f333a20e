// Users' kernels whose work, layout or order of results depends on the config, really tuned and run.
#include "support/own_kernels.hpp"

namespace autotune::test {
namespace {

using VaryingResults = OwnKernels;

TEST_F(VaryingResults, TheMostStepsWinOnTimeForEachStepAndEachHasItsOwnReference) {
  write_kernel(R"cu(__global__ void decay(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = x[i];
  for (int s = 0; s < (steps == 128 ? 127 : steps); ++s) v *= 0.75F;
  y[i] = v;
}
__global__ void plain(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * pow(0.75, steps);
})cu",
               R"toml(shape = ["n"]
verify_shapes = [{ n = 5 }]
interface = ["steps"]
time_per = "steps"
arguments = [{ name = "y", type = "f32", count = "n", access = "write" },
             { name = "x", type = "f32", count = "n", access = "read" },
             { name = "n", type = "i32", value = "n" }]
parameters = { steps = [1, 2, 64, 128] }
launch = { entry = "decay", grid = "ceil_div(n, 256)", block = 256 }
reference = { entry = "plain", grid = "ceil_div(n, 256)", block = 256 })toml");
  const nlohmann::json result = tune("k.toml --shape 100000");
  EXPECT_EQ(result["config"]["steps"], 64);
  EXPECT_GT(result["baseline"]["seconds"].get<double>(), 4 * result["seconds"].get<double>());
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("steps=128", HasSubstr("elements of y are wrong"))));

  const Library library = open_library(folder_ / "t.db");
  const UserKernel loaded = library.load(folder_ / "k.toml");
  const DeviceMemory x = upload(std::vector(5, 16.F));
  const DeviceMemory y = upload(std::vector(5, 0.F));
  EXPECT_EQ(loaded.bind(loaded.select({5}).config).value("steps"), "64");
  loaded.bind("steps=2").launch({5}, nullptr, as_pointer(y.get()), as_pointer(x.get()));
  EXPECT_THAT(download<float>(y, 5), testing::Each(9.F));
}

TEST_F(VaryingResults, EachLayoutHasItsOwnCountsAndFiles) {
  for (const int pad : {0, 3}) {
    std::vector<int32_t> in(static_cast<size_t>(4 * (8 + pad)), -1);
    for (int i = 0; i < 32; ++i) in[static_cast<size_t>(i / 8 * (8 + pad) + i % 8)] = i;
    write_raw("in" + std::to_string(pad) + ".raw", in);
  }
  write_raw("sums.raw", std::vector<int32_t>{28, 92, 156, 220});
  write_kernel(R"cu(__global__ void sum(int* sums, const int* in) {
  int total = 0;
  for (int i = 0; i < 8; ++i) total += in[threadIdx.x * (ignores_pad ? 8 : 8 + pad) + i];
  sums[threadIdx.x] = total;
})cu",
               R"toml(interface = ["pad"]
arguments = [{ name = "sums", type = "i32", count = 4, access = "write", expected = "sums.raw" },
             { name = "in", type = "i32", count = "4 * (8 + pad)", access = "read", file = "in{pad}.raw" }]
parameters = { pad = [0, 3], ignores_pad = [0, 1] }
launch = { entry = "sum", grid = 1, block = 4 })toml");
  tune("k.toml");
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("pad=3 ignores_pad=1", HasSubstr("3 elements of sums are wrong"))));
}

const std::string compaction_source = R"cu(__global__ void keep(float* out, int* count, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (reversed) i = n - 1 - i;
  if (x[i] <= 0) return;
  const int place = atomicAdd(count, 1);
  if (fault == 1 && place == 5) return;
  out[place + (fault == 3)] = fault == 2 && place == 5 ? 100 : x[i];
}
__global__ void all_positive(const float* out, const int* count, unsigned* failures) {
  for (int i = threadIdx.x; i < *count; i += blockDim.x) {
    if (!(out[i] > 0 && out[i] < 50)) atomicAdd(failures, 1);
  }
})cu";

const std::string compaction_manifest = R"toml(shape = ["n"]
verify_shapes = [{ n = 77 }]
constraints = ["reversed or not fault"]
arguments = [{ name = "out", type = "f32", count = "n", access = "write", compare = "unordered" },
             { name = "count", type = "i32", count = 1, access = "readwrite", fill = 0, restore = true },
             { name = "x", type = "f32", count = "n", access = "read" },
             { name = "n", type = "i32", value = "n" }]
parameters = { reversed = [0, 1], fault = [0, 1, 2, 3] }
launch = { entry = "keep", grid = "ceil_div(n, 128)", block = 128 })toml";

TEST_F(VaryingResults, AnUnorderedOutputMustHaveTheSameValuesInTheSameSpan) {
  write_kernel(compaction_source, compaction_manifest);
  EXPECT_TRUE(tune("k.toml --shape 10001")["confined"].is_null());
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("reversed=1 fault=1", HasSubstr("of sorted out")),
                                    testing::Pair("reversed=1 fault=2", HasSubstr("of sorted out")),
                                    testing::Pair("reversed=1 fault=3", HasSubstr("it wrote out from index 1 to"))));
}

TEST_F(VaryingResults, TheRecordsOfAnUnorderedOutputStayTogether) {
  write_kernel(
      R"cu(__global__ void pairs(int2* out) {
  const int i = threadIdx.x;
  out[mode == 0 ? i : 99 - i] = make_int2(i % 7 - 3, mode == 2 ? 99 - i : i);
})cu",
      R"toml(arguments = [{ name = "out", type = "int2", count = 100, access = "write", compare = "unordered" }]
parameters = { mode = [0, 1, 2] }
launch = { entry = "pairs", grid = 1, block = 100 })toml");
  tune("k.toml");
  EXPECT_THAT(faults(), ElementsAre(testing::Key("mode=2")));
}

TEST_F(VaryingResults, ACheckKernelJudgesAnOutput) {
  write_kernel(compaction_source, edited(compaction_manifest, {{"unordered", "check"}}) + R"toml(
check = { entry = "all_positive", grid = 1, block = 128, arguments = ["out", "count", "failures"] })toml");
  EXPECT_EQ(tune("k.toml --shape 10001")["reference"], "default_config+check_kernel");
  const auto failed_once = testing::Pair(testing::_, "the check kernel gives failures = 1");
  EXPECT_THAT(faults(), ElementsAre(failed_once, failed_once, failed_once));
}

TEST_F(VaryingResults, ACheckKernelSeesAnOutputsInitialAndExpectedContents) {
  write_file(folder_ / "check.cu", R"cu(
__global__ void near(const int* values, const int* initial, const int* expected, unsigned* failures) {
  const int i = threadIdx.x;
  if (initial[i] != i || expected[i] != i + 1 || values[i] > expected[i] + 1) atomicAdd(failures, 1);
})cu");
  write_kernel("__global__ void lift(int* values) { values[threadIdx.x] += by; }", R"toml(
arguments = [{ name = "v", type = "i32", count = 64, access = "readwrite", fill = "sequence", compare = "check" }]
parameters = { by = [1, 2, 3] }
launch = { entry = "lift", grid = 1, block = 64 }
check = { source = "check.cu", entry = "near", grid = 1, block = 64, arguments = ["v", "v.initial", "v.expected", "failures"] })toml");
  tune("k.toml");
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("by=3", "the check kernel gives failures = 64")));
}

TEST_F(VaryingResults, AnUncheckedOutputIsNamedAndKeepsItsGuardBands) {
  write_kernel("__global__ void put(float* out) { out[threadIdx.x + (mode == 2)] = mode; }", R"toml(
arguments = [{ name = "out", type = "f32", count = 64, access = "write", compare = "none" }]
parameters = { mode = [0, 1, 2] }
launch = { entry = "put", grid = 1, block = 64 })toml");
  const nlohmann::json result = tune("k.toml");
  EXPECT_EQ(result["reference"], "nothing");
  EXPECT_EQ(result["verification_notes"][0], "out was not checked, and may be wrong");
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("mode=2", "it wrote outside out")));
}

}  // namespace
}  // namespace autotune::test
