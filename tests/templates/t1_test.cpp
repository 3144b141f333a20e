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
    write_file(folder_ / "blur.cu", source_);
    write_file(folder_ / "blur.json", edited(blur_t1, edits));
    return load_kernel(folder_ / "blur.json");
  }

  std::array<int64_t, 2> grid(const Edits& edits) {
    const Extent extent = plan_for(*load(edits), {100, 30}).launches[0].grid;
    return {extent.x, extent.y};
  }

  static std::vector<Buffer> buffers(const manifest::KernelOperation& kernel) {
    return kernel.inputs(kernel.problem(std::array<int64_t, 2>{100, 30}), typical_device("sm_90")).buffers;
  }

  TemporaryFolder folder_;
  std::string source_ = "x loop_unroll_factor_k";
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

TEST_F(T1, AConstantVectorIsABufferIfTheSourceHasNoSuchVariable) {
  source_ = "__device__ int table[2];\n__global__ void blur(float2* out, const float* filter, int table) {}";
  const auto names = [&] { return plan_for(*load(), {100, 30}).launches[0].kernel.names; };
  EXPECT_THAT(names(), ElementsAre("blur", "&table"));
  const std::string kernel = source_;
  source_ = edited(kernel, {{"float* filter", "float* taps_of"}}) + "\n__constant__ float other[4];";
  EXPECT_THAT(names(), ElementsAre("blur", "&table"));
  for (const char* variable : {"#define TABLE __constant__\nTABLE float filter[105];",
                               "#define TABLE(name) __constant__ float name[105]\nTABLE(filter);",
                               "namespace { extern \"C\" { __constant__ float filter[105]; } }"}) {
    source_ = kernel + "\n" + variable;
    EXPECT_THAT(names(), ElementsAre("blur", "&filter", "&table")) << variable;
  }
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

// Stored winners stay verified only while this holds.
TEST_F(T1, AFileKeepsTheTranslationOfTheFirstRelease) {
  EXPECT_EQ(plan_for(*load(), {100, 30}).hash(), "ad9878150e4fb88c8d8240128b87eaa4");
}

TEST_F(T1, OptionalKeysMayBeLeftOut) {
  EXPECT_THAT(grid({{R"("GlobalSizeType": "OpenCL",)", R"("SharedMemory": null,)"}}), ElementsAre(1000, 60));
  write_file(folder_ / "table.bin", std::string(12, 'x'));
  const auto kernel = load({{R"("Size": 2, "FillType": "Constant", "FillValue": 7)",
                             R"("FillType": "BinaryRaw", "DataSource": "table.bin")"}});
  EXPECT_EQ(buffers(*kernel).at(2).count, 3);
  std::filesystem::remove(folder_ / "table.bin");
  const manifest::KernelOperation packed(manifest::Files(kernel->manifest().bundle));
  EXPECT_EQ(packed.manifest().conditions, kernel->manifest().conditions);
}

TEST_F(T1, KeysThatCannotChangeAResultGetOneNote) {
  const auto kernel = load({{"\"Stream\": null", R"("Device": {"DeviceId": 0}, "Profiling": true, "Misc": {})"},
                            {"\"Output\": 1", R"("RandomSeed": 1)"}});
  EXPECT_THAT(
      kernel->manifest().notes,
      testing::Contains(testing::EndsWith("blur.json: ignoring Device, Profiling, Misc, OutputFormat, RandomSeed")));
}

TEST_F(T1, ABuiltInOperationsNameAndAnOddDefaultAreReplaced) {
  const auto kernel = load({{R"("BenchmarkName": "blur")", R"("BenchmarkName": "GEMM")"},
                            {"\"Default\": 4", "\"Default\": 3"},
                            {"\"Default\": 16", "\"Default\": [8]"}});
  EXPECT_EQ(kernel->name(), "my_gemm");
  EXPECT_EQ(to_text(kernel->manifest().vocabulary.parameters()[0].values[0]), "8");
  EXPECT_THAT(kernel->manifest().notes, testing::Contains(HasSubstr(":4: the Default of y is not among its Values")));
}

TEST_F(T1, AGeneratorGivesEachElementFromItsIndex) {
  const auto kernel = load(
      {{R"("FillType": "Constant", "FillValue": 7)", R"("FillType": "Generator", "DataSource": "7 - 10 * i")"},
       {"\"Stream\": null",
        R"("ReferenceArguments": [{"Name": "r", "TargetName": "out", "FillType": "Generator", "DataSource": "1 + i * 0.5"}])"}});
  const std::vector<Buffer> all = buffers(*kernel);
  std::array<int32_t, 2> table{};
  all.at(2).fill.file.generate(0, {reinterpret_cast<char*>(table.data()), sizeof table});
  EXPECT_THAT(table, ElementsAre(7, -3));
  std::array<float, 2> expected{};
  all[0].expectation.value().file.value().generate(12, {reinterpret_cast<char*>(expected.data()), sizeof expected});
  EXPECT_THAT(expected, ElementsAre(2.5, 3));
}

TEST_F(T1, TheSourceGetsTheLaunchsExtentsThatItReads) {
  source_ = "block_size_x grid_size_y\n#ifndef block_size_z\n#define block_size_z 1\n#endif\nint grid_size_x;";
  EXPECT_THAT(plan_for(*load(), {100, 30}).launches[0].kernel.flags,
              ElementsAre("-Dkernel_tuner=1", "-DA={1}", "-Dblock_size_x=16", "-Dgrid_size_y=15"));
}

TEST_F(T1, LocalMemoryCustomTypesAndVectorScalarsCarryOver) {
  const auto kernel =
      load({{"\"Symbol\"", "\"Local\""},
            {"\"float2\"", R"("custom", "TypeSize": 12)"},
            {R"({"Type": "int32", "MemoryType": "Scalar")", R"({"Type": "float2", "MemoryType": "Scalar")"}});
  const Launch launch = plan_for(*kernel, {100, 30}).launches[0];
  EXPECT_EQ(launch.shared_bytes, 8);
  EXPECT_EQ(launch.arguments.size(), 3U);
  EXPECT_EQ(buffers(*kernel).at(0).bytes(), 600);
}

TEST_F(T1, AllThatIsNotSupportedComesInOneMessage) {
  const std::vector<std::array<std::string, 3>> faults{
      {"\"CUDA\"", "\"OpenCL\"", ":8: Language 'OpenCL' is not supported"},
      {"\"Random\"", "\"Script\"", ":16: FillType 'Script' is not supported"},
      {"\"float2\"", "\"quad\"", ":13: Type 'quad' is not supported"},
      {"\"Stream\": null", "\"SharedMemry\": 0", ":9: unknown key 'SharedMemry'; did you mean 'SharedMemory'?"},
      {"{\"General\"", R"({"Budget": [{"Type": "TuningDuration", "BudgetValue": 0}], "General")",
       ":1: BudgetValue must be above 0"},
      {"not taps", "not tap", ":7: unknown name 'tap'; did you mean 'taps'?"},
      {"blur.cu", "none.cu", ":8: there is no file 'none.cu'"}};
  Edits edits;
  for (const auto& [before, after, message] : faults) edits.emplace_back(before, after);
  for (const auto& [before, after, message] : faults)
    EXPECT_THAT([&] { load(edits); }, fails_with(Cause::BadInput, "blur.json" + message));
  edits = {{"[100, 30],", "[100, 30]"}};
  EXPECT_THAT([&] { load(edits); }, fails_with(Cause::BadInput, "blur.json:12: this is not JSON"));
}

}  // namespace
}  // namespace autotune::test
