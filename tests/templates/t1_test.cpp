#include "space/space.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

const std::string blur_t1 = R"json({"General": {"BenchmarkName": "blur", "OutputFormat": "JSON"},
"ConfigurationSpace": {"TuningParameters": [
  {"Name": "x", "Type": "int", "Values": "[2**i for i in range(0, 6)]", "Default": 16},
  {"Name": "y", "Type": "int", "Values": "[1] + list(range(2, 9, 2))", "Default": 4},
  {"Name": "taps", "Type": "int", "Values": "[3, 5]"},
  {"Name": "loop_unroll_factor_k", "Type": "bool", "Values": "[False, True]", "Default": true}],
 "Conditions": [{"Expression": "32 <= x * y <= 1024 and not taps / 2 > 2", "Parameters": ["x"]}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "blur", "KernelFile": "blur.cu",
 "CompilerOptions": ["", "-DA={1}"], "GlobalSizeType": "OpenCL", "Stream": null,
 "LocalSize": {"X": "x", "Y": "y"}, "GlobalSize": {"X": "1000", "Y": "ProblemSize[1] * 2"},
 "ProblemSize": [100, 30],
 "Arguments": [
  {"Name": "out", "Type": "float2", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": 50,
   "FillType": "Constant", "FillValue": 0.0, "Output": 1},
  {"Name": "filter", "Type": "float", "MemoryType": "Vector", "MemType": "Constant", "AccessType": "ReadOnly",
   "FillType": "Random", "Size": "ProblemSize[0] + max(taps)"},
  {"Name": "table", "Type": "int32", "MemoryType": "Symbol", "Size": 2, "FillType": "Constant", "FillValue": 7},
  {"Type": "int32", "MemoryType": "Scalar", "FillValue": 9}]}})json";

class T1 : public testing::Test {
 protected:
  std::unique_ptr<manifest::KernelOperation> load(const Edits& edits = {}) {
    write_file(folder_ / "blur.cu", "x loop_unroll_factor_k");
    write_file(folder_ / "blur.json", edited(blur_t1, edits));
    return load_kernel(folder_ / "blur.json");
  }

  std::array<int64_t, 2> grid(const Edits& edits) {
    const Extent extent = plan_for(*load(edits), {100, 30}).launches[0].grid;
    return {extent.x, extent.y};
  }

  TemporaryFolder folder_;
};

TEST_F(T1, ItsSpaceArgumentsAndOptionsCarryOver) {
  const auto kernel = load();
  const Problem problem = kernel->problem(std::array<int64_t, 2>{100, 30});
  const Templates templates = kernel->templates(problem, typical_device("sm_90"));
  EXPECT_EQ(kernel->name(), "blur");
  EXPECT_EQ(Space(templates, {}).count().value, 26);
  EXPECT_EQ(to_text(templates[0]->defaults().at(0)), "x=16 y=4 taps=3 loop_unroll_factor_k=1");

  const Plan plan = plan_for(*kernel, {100, 30});
  const Kernel& binary = plan.launches[0].kernel;
  EXPECT_THAT(binary.flags, ElementsAre("-Dkernel_tuner=1", "-DA={1}"));
  EXPECT_THAT(binary.names, ElementsAre("blur", "&filter", "&table"));
  EXPECT_THAT(binary.program->files()[0].text, HasSubstr("constexpr auto loop_unroll_factor_k"));
  ASSERT_EQ(plan.launches[0].arguments.size(), 3U);
  EXPECT_EQ(std::get<Words>(plan.launches[0].arguments[2])[0].value, 9U);

  const TestCase test_case = kernel->inputs(problem, {});
  EXPECT_THAT(test_case.buffers, ElementsAre(testing::Field(&Buffer::count, 100), testing::Field(&Buffer::count, 105),
                                             testing::Field(&Buffer::count, 2)));
  EXPECT_EQ(test_case.buffers[0].access, Buffer::Access::ReadWrite);
  EXPECT_THAT(kernel->verify_shapes().named, IsEmpty());
}

TEST_F(T1, TheGridCountsThreadsOrBlocksUnlessItIsDividedOut) {
  EXPECT_THAT(grid({}), ElementsAre(63, 15));
  EXPECT_THAT(grid({{"\"OpenCL\"", "\"CUDA\""}}), ElementsAre(1000, 60));
  EXPECT_THAT(grid({{"\"Stream\": null", R"("GridDivX": ["x", "taps"])"}}), ElementsAre(3, 8));
}

TEST_F(T1, AnEmptyListOfDivisorsIsAsIfItWereAbsent) {
  EXPECT_EQ(grid({{"\"Stream\": null", R"("GridDivX": [], "GridDivY": null)"}}), grid({}));
  EXPECT_THAT(grid({{"\"Stream\": null", R"("GridDivX": [], "GridDivY": ["y", "taps"])"}}), ElementsAre(7, 3));
}

TEST_F(T1, AReferenceFileAndItsThresholdCarryOver) {
  write_file(folder_ / "right.bin", std::string(400, 'x'));
  const auto kernel =
      load({{"\"Stream\": null", R"("ReferenceArguments": [{"Name": "r", "TargetName": "out", "FillType": "BinaryRaw",
      "DataSource": "right.bin", "ValidationMethod": "SideBySideComparison", "ValidationThreshold": 0.25}])"}});
  EXPECT_EQ(kernel->reference_name(), "expected_file");
  EXPECT_THAT(kernel->inputs(kernel->problem(std::array<int64_t, 2>{100, 30}), {}).buffers[0].expectation.value(),
              testing::FieldsAre(0, 0.25, testing::Optional(testing::_), Expectation::Comparison::Elements, 1));
}

TEST_F(T1, WhatIsNotSupportedIsRefusedByNameAndLine) {
  for (const auto& [before, after, message] : std::vector<std::array<std::string, 3>>{
           {"\"CUDA\"", "\"OpenCL\"", ":8: Language 'OpenCL' is not supported"},
           {"\"Random\"", "\"Script\"", ":16: FillType 'Script' is not supported"},
           {"\"Symbol\"", "\"Local\"", ":17: MemoryType 'Local' is not supported"},
           {"\"float2\"", "\"custom\"", ":13: Type 'custom' is not supported"},
           {"\"Output\": 1", "\"RandomSeed\": 1", ":14: RandomSeed '1' is not supported"},
           {"\"Stream\": null", "\"Profiling\": true", ":9: Profiling '1' is not supported"},
           {"\"Stream\": null", "\"SharedMemry\": 0", ":9: unknown key 'SharedMemry'; did you mean 'SharedMemory'?"},
           {"{\"General\"", R"({"Search": {"Name": "MCMC"}, "General")",
            ":1: Search is not supported; remove it, and use --strategy"},
           {"\"JSON\"", "\"XML\"", ":1: OutputFormat 'XML' is not supported"},
           {"\"Default\": 4", "\"Default\": 3", ":4: the Default of y is not among its Values"},
           {"not taps", "not tap", ":7: unknown name 'tap'; did you mean 'taps'?"},
           {"\"GlobalSizeType\": \"OpenCL\",", "", ":8: 'GlobalSizeType' is missing"},
           {"[100, 30],", "[100, 30]", ":12: this is not JSON"}}) {
    const Edits edits{{before, after}};
    EXPECT_THAT([&] { load(edits); }, fails_with(Cause::BadInput, "blur.json" + message)) << after;
  }
}

}  // namespace
}  // namespace autotune::test
