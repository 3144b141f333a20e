// Reading manifests, and what follows from them without a compiler.
#include <fmt/core.h>

#include "space/space.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

class Manifests : public testing::Test {
 protected:
  std::unique_ptr<manifest::KernelOperation> load(const Edits& edits = {}, const Edits& to_source = {}) {
    return load_kernel(write_scale(folder_, edits, to_source));
  }

  TestCase inputs(const std::string& keys, const std::string& type = "f32") {
    const auto kernel = load({{R"("f32", count = "n", access = "read")",
                               fmt::format(R"("{}", count = "n", access = "read", {})", type, keys)}});
    return kernel->inputs(kernel->problem(std::array<int64_t, 1>{6}), device_);
  }

  void write_npy(const std::string& type, size_t bytes, const std::string& order = "False") {
    write_npy_with("{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': (2, 3), }", bytes);
  }

  void write_npy_with(const std::string& header, size_t bytes) {
    write_file(folder_ / "in6.npy",
               std::string("\x93NUMPY\1\0\x76\0", 10) + fmt::format("{:<117}\n", header) + std::string(bytes, 'x'));
  }

  TemporaryFolder folder_;
  DeviceFacts device_ = typical_device("sm_90");
};

TEST_F(Manifests, AMistakeNamesItsLineAndCause) {
  for (const auto& [before, after, message] : std::vector<std::array<std::string, 3>>{
           {R"(block = ["block_x"])", R"(block = ["blok_x"])", ":19: unknown name 'blok_x'; did you mean 'block_x'?"},
           {"arguments", "argumets", ":5: unknown key 'argumets'; did you mean 'arguments'?"},
           {R"(access = "write")", R"(access = "writ")", ":6: unknown access 'writ'; did you mean 'write'?"},
           {R"("i32")", R"("c64")", ":9: unknown type 'c64'"},
           {R"("i32")", R"("int")", ":9: unknown type 'int'; choose from f32"},
           {"scale.cu", "scales.cu", ":2: there is no file 'scales.cu'"},
           {"entry = \"scale\"\n", "", ":16: 'entry' is missing from launch"},
           {"items = [1, 2, 8]", "items = []", ":14: items has 0 values"},
           {"items = [1, 2, 8]", "items = [\"a b\"]", ":14: items has the value 'a b'"},
           {"items = [1, 2, 8]", "n = [1]", ":14: 'n' is already the name of a size"},
           {"items = [1, 2, 8]", "items = \"range(10**9)\"", ":14: "},
           {"items = [1, 2, 8]", "items = [1; 2]", ":14: this is not TOML"},
           {"name = \"scale\"", "My kernel\nname = \"scale\"", ":1: this is not TOML"},
           {"name = \"scale\"", "name = \"GEMM\"", ":1: the name is 'GEMM'"},
           {"name = \"scale\"", "name = \"a\"\nName = \"b\"", ":2: name is given twice"},
           {"name = \"scale\"", "options = [\"-arch=sm_80\"]", ":1: -arch is not supported"},
           {"name = \"scale\"", "default_shape = { m = 1 }", ":1: unknown size 'm'"},
           {"name = \"scale\"", "a" + boost::replace_all_copy(std::string(9000, '.'), ".", ".a") + "=1",
            ":1: it is nested too deeply"},
           {R"(count = "n")", R"(count = "n + items")", ":6: the count of 'out' depends on a parameter"},
           {R"(access = "write")", R"(access = "read")", ":5: no argument has the access write"},
           {R"(access = "write")", R"(access = "write", fill = 0)",
            ":6: 'out' is only written, which has no use for fill"},
           {R"(access = "read")", R"(access = "read", fill = "randum")",
            ":7: unknown fill 'randum'; did you mean 'random'?"},
           {", sample = 2.5", "", ":8: 'factor' needs count and access if it is a buffer"},
           {R"(name = "in")", R"(name = "out")", ":7: there are two arguments 'out'"},
           {"[[launch]]", "[[launch]]\narguments = [\"factr\"]",
            ":17: unknown argument 'factr'; did you mean 'factor'?"}}) {
    const Edits edits{{before, after}};
    EXPECT_THAT([&] { load(edits); }, fails_with(Cause::BadInput, "scale.toml" + message)) << after.substr(0, 80);
  }
}

TEST_F(Manifests, HowAFileWasSavedChangesNoPlan) {
  const std::string clean = plan_for(*load(), {1000}).hash();
  const auto as_windows = [](const std::string& text) {
    return "\xEF\xBB\xBF" + boost::replace_all_copy(text, "\n", "\r\n");
  };
  write_file(folder_ / "scale.cu", as_windows(scale_source));
  write_file(folder_ / "other.toml",
             as_windows("# A title\n\n" +
                        edited(scale_manifest,
                               {{"source", "Source"}, {"[[launch]]", "[LAUNCH]"}, {"\"write\"", "\"Write\""}})));
  EXPECT_EQ(plan_for(*load_kernel(folder_ / "other.toml"), {1000}).hash(), clean);

  write_file(folder_ / "other.toml", std::string("\xFF\xFEn\0a\0", 6));
  EXPECT_THAT([&] { load_kernel(folder_ / "other.toml"); }, fails_with(Cause::BadInput, "not UTF-8"));
}

TEST_F(Manifests, OnlyWhatTheSourceReadsMakesANewBinary) {
  const auto kernel = load();
  const auto id = [&](const std::string& config) { return plan_for(*kernel, {1000}, config).launches[0].kernel.id(); };
  EXPECT_EQ(id("block_x=128 items=1"), id("block_x=32 items=1"));
  EXPECT_NE(id("block_x=128 items=1"), id("block_x=128 items=2"));
  EXPECT_EQ(id("items=2 block_x=128"), id("block_x=128 items=2"));
}

TEST_F(Manifests, AnIdCoversIncludesAndOptionsAndAPlanAlsoTheTolerances) {
  std::filesystem::create_directories(folder_ / "include/deep");
  write_file(folder_ / "include/a.h", "#include \"deep/b.h\"\n");
  const auto plan_with = [&](const std::string& header, const std::string& option, const std::string& tolerance) {
    write_file(folder_ / "include/deep/b.h", header);
    return plan_for(*load({{"name = \"scale\"", R"(options = ["-I include", ")" + option + "\"]"},
                           {"\"write\"", "\"write\", rtol = " + tolerance}},
                          {{"__global__", "#include <a.h>\n__global__"}}),
                    {1000});
  };
  const Plan first = plan_with("// 1", "", "0.1");
  EXPECT_FALSE(first.launches[0].kernel.program->uses_toolkit());
  EXPECT_NE(plan_with("// 2", "", "0.1").launches[0].kernel.id(), first.launches[0].kernel.id());
  EXPECT_THAT(plan_with("// 1", "--maxrregcount={32 * items}", "0.1").launches[0].kernel.flags,
              ElementsAre("--maxrregcount=32"));
  EXPECT_EQ(plan_with("// 1", "", "0.2").launches[0].kernel.id(), first.launches[0].kernel.id());
  EXPECT_NE(plan_with("// 1", "", "0.2").hash(), first.hash());
}

TEST_F(Manifests, LooseningAConstraintVoidsAVerdictButAddingAValueDoesNot) {
  const std::string before = plan_for(*load(), {1024}).hash();
  EXPECT_NE(plan_for(*load({{"<= 1024", "<= 2048"}}), {1024}).hash(), before);
  EXPECT_NE(plan_for(*load({{"ceil_div(n, block_x * items)", "n // block_x // items"}}), {1024}).hash(), before);
  EXPECT_EQ(plan_for(*load({{"[1, 2, 8]", "[1, 2, 4, 8]"}}), {1024}).hash(), before);
}

TEST_F(Manifests, AnEmptySpaceNamesTheConstraintThatRemovedTheMost) {
  const auto kernel = load({{"<= 1024\"", R"(<= 256", "n % block_x == 0")"}});
  const Templates templates = kernel->templates(kernel->problem(std::array<int64_t, 1>{1001}), device_);
  EXPECT_THAT([&] { require_valid_config(templates); },
              testing::ThrowsMessage<Failure>(
                  AllOf(HasSubstr("`n % block_x == 0`"), HasSubstr("scale.toml:4): 9 of 9 combinations"))));
}

TEST_F(Manifests, AConstraintGuardsWhatFollowsItAndAFailureNamesItsValues) {
  const Edits unguarded{{"[1, 2, 8]", "[1, 0]\n[derived]\nshare = \"8 // items\""}, {"* items)", "* share)"}};
  const auto count = [&](const Edits& edits) {
    const auto kernel = load(edits);
    const Templates templates = kernel->templates(kernel->problem(std::array<int64_t, 1>{64}), device_);
    return Space(templates, {}).count().value;
  };
  EXPECT_THAT([&] { count(unguarded); }, testing::ThrowsMessage<Failure>(AllOf(
                                             HasSubstr("scale.toml:16: "), HasSubstr("`8 // items` with items=0"))));
  EXPECT_EQ(count({unguarded[0], unguarded[1], {"block_x * items <= 1024", "items > 0"}}), 3);
}

TEST_F(Manifests, TheGpusLimitsAndAScalarsTypeRuleConfigsOut) {
  const auto objection = [&](const Edits& edits, int64_t size, const char* architecture = "sm_90") {
    const auto kernel = load(edits);
    const Templates templates = kernel->templates(kernel->problem({&size, 1}), typical_device(architecture));
    return std::string(templates[0]->why_invalid(parse_settings("block_x=256 items=1")).value_or("valid"));
  };
  EXPECT_EQ(objection({}, INT32_MAX), "valid");
  EXPECT_THAT(objection({}, int64_t{1} << 31), HasSubstr("must fit in its type"));
  EXPECT_THAT(objection({{R"(["block_x"])", R"(["block_x", 8])"}}, 1), HasSubstr("1024 threads"));
  EXPECT_THAT(objection({{"entry", "shared_bytes = \"shared_bytes_per_block + 1\"\nentry"}}, 1),
              HasSubstr("shared memory"));
  EXPECT_THAT(objection({{"entry", "cluster = 2\nentry"}}, 256), HasSubstr("whole clusters"));
  EXPECT_THAT(objection({{"entry", "cluster = 2\nentry"}}, 512, "sm_80"), HasSubstr("sm_90"));
  EXPECT_THAT(objection({{"\n]", R"({ name = "map", type = "tensor_map", of = "in", extents = "n", box = 3 }])"}}, 512),
              HasSubstr("16 bytes"));
}

TEST_F(Manifests, AnInvalidDefaultGivesWayToTheNearestValidConfig) {
  const auto kernel = load({{"block_x * items <= 1024", "n % block_x == 0"}});
  EXPECT_EQ(plan_for(*kernel, {256}).launches[0].block.x, 128);
  EXPECT_EQ(plan_for(*kernel, {96}).launches[0].block.x, 32);
}

TEST_F(Manifests, InputsAreFilledAsTheyAsk) {
  using testing::FieldsAre;
  const auto any = testing::_;
  EXPECT_THAT(inputs("range = [1, \"n\"]", "i32").buffers[1].fill, FieldsAre(Fill::Kind::Uniform, 1, 6, any));
  EXPECT_THAT(inputs("fill = \"sequence\"").buffers[1].fill, FieldsAre(Fill::Kind::Sequence, 0, 6, any));
  EXPECT_THAT(inputs("fill = -1.5").buffers[1].fill, FieldsAre(Fill::Kind::Uniform, -1.5, -1.5, any));
  EXPECT_EQ(inputs("fill = 1").slots[2], std::bit_cast<uint32_t>(2.5F));
  EXPECT_THAT([&] { inputs("range = [0, 257]", "u8"); }, fails_with(Cause::BadInput, "must fit in u8"));
  EXPECT_THAT([&] { inputs("range = [0, \"n - 6\"]", "i32"); }, fails_with(Cause::BadInput, "is empty"));
}

TEST_F(Manifests, ADataFileMustHoldExactlyTheBuffer) {
  const auto read = [&] { return inputs("file = \"in{n}.npy\"").buffers[1].fill.file; };
  EXPECT_THAT(read, fails_with(Cause::BadInput, "scale.toml:7: in6.npy, for 'in': No such file"));
  write_npy("<f4", 24);
  EXPECT_EQ(read().offset, 128);
  write_npy("<f8", 48);
  EXPECT_THAT(read, fails_with(Cause::BadInput, "it holds '<f8', not f32; save it with .astype('<f4')"));
  write_npy(">f4", 24);
  EXPECT_THAT(read, fails_with(Cause::BadInput, "it holds '>f4'"));
  write_npy("<f4", 24, "True");
  EXPECT_THAT(read, fails_with(Cause::BadInput, "Fortran order"));
  write_npy("<f4", 20);
  EXPECT_THAT(read, fails_with(Cause::BadInput, "it holds 5 elements of f32, and this shape needs 6"));
  write_file(folder_ / "in.raw", std::string(24, 'x'));
  EXPECT_EQ(inputs("file = \"in.raw\"").buffers[1].fill.file.offset, 0);
}

TEST_F(Manifests, AnNpyHeaderMayHaveItsKeysInAnyOrder) {
  const auto offset_with = [&](const std::string& header) {
    write_npy_with(header, 24);
    return inputs("file = \"in{n}.npy\"").buffers[1].fill.file.offset;
  };
  EXPECT_EQ(offset_with("{'descr': '<f4', 'shape': (6,), 'fortran_order': False}"), 128);
  EXPECT_EQ(offset_with(R"({"shape":(2,3),"fortran_order":False,"descr":"<f4"})"), 128);
  EXPECT_THAT([&] { offset_with("{'descr': '<f4', 'shape': (2, 3), 'fortran_order': True}"); },
              fails_with(Cause::BadInput, "Fortran order"));
  EXPECT_THAT([&] { offset_with("{'descr': '<f4', 'shape': (6,)}"); },
              fails_with(Cause::BadInput, "header is damaged"));
}

TEST_F(Manifests, ACostlyConstraintThatNothingSatisfiesIsRefusedByName) {
  const auto default_with = [&](const std::string& constraint) {
    const auto kernel =
        load({{"block_x * items <= 1024", constraint}, {"items = [1, 2, 8]", "items = \"range(1, 4000)\""}});
    const Templates templates = kernel->templates(kernel->problem(std::array<int64_t, 1>{64}), device_);
    return to_text(templates[0]->defaults().at(0));
  };
  EXPECT_THAT([&] { default_with("sum(i for i in range(99999)) < items"); },
              fails_with(Cause::BadInput, "scale.toml:4: no valid config was found in 50000000 steps, because `sum(i"));
  EXPECT_EQ(default_with("sum(i for i in range(99999)) > 0 and items == 3"), "block_x=128 items=3");
}

}  // namespace
}  // namespace autotune::test
