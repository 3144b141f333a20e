// Structs, vectors, pointers, textures, checks and interface parameters in manifests.
#include <fmt/core.h>

#include <cstring>

#include "compile/compiler.hpp"
#include "support/manifests.hpp"

namespace autotune::test {
namespace {

class ArgumentKinds : public testing::Test {
 protected:
  /// The arguments start on line 3, after one output. `keys` come on the line after them.
  std::unique_ptr<manifest::KernelOperation> load(const std::string& arguments, const std::string& keys = "",
                                                  const std::string& source = "") {
    write_file(folder_ / "k.cu", source);
    write_file(folder_ / "k.toml", fmt::format(R"toml(source = "k.cu"
arguments = [{{ name = "y", type = "f32", count = "n", access = "write" }},
{}]
{}
shape = ["n"]
parameters = {{ steps = [1, 4], threads = [128, 32] }}
launch = {{ entry = "k", grid = 1, block = "threads" }})toml",
                                               arguments, keys));
    return load_kernel(folder_ / "k.toml");
  }

  Packed packed(const std::string& argument) {
    return std::get<Packed>(plan_for(*load(argument), {100}).launches[0].arguments.back());
  }

  TestCase test_case(const manifest::KernelOperation& kernel, const std::string& config = "") {
    const Problem problem = kernel.problem(std::array<int64_t, 1>{100});
    return kernel.test_case(config.empty() ? problem : kernel.for_config(problem, parse_settings(config)), device_);
  }

  /// The compiler's log, or "compiles".
  std::string verdict(const std::string& arguments, const std::string& parameters, const std::string& types = "") {
    const auto kernel = load(arguments, "", types + "\n__global__ void k(float*, " + parameters + ") {}");
    const Build build = Compiler({"", "", "/usr/local/cuda"}).build(plan_for(*kernel, {100}).launches[0].kernel);
    return build.succeeded() ? "compiles" : build.log;
  }

  TemporaryFolder folder_;
  DeviceFacts device_ = typical_device("sm_90");
};

TEST_F(ArgumentKinds, AMistakeInAnArgumentNamesItsLineAndCause) {
  const std::string table = R"(type = "u64", count = 4, access = "read", pointers = )";
  for (const auto& [keys, message] : std::vector<std::array<std::string, 2>>{
           {R"(type = "struct")", "'a' is a struct, which needs fields or bytes"},
           {R"(type = "strukt")", "unknown type 'strukt'; did you mean 'struct'?"},
           {R"(type = "struct", bytes = "123")", "bytes must be pairs of hexadecimal digits"},
           {R"(type = "struct", bytes = "12 34", size = 4)", "the size of 'a' is 4, but bytes holds 2"},
           {R"(type = "struct", bytes = "")", "'a' has 0 bytes; it must have 1 to 4096"},
           {R"(type = "struct", bytes = "00", fields = [{ type = "pointer" }])",
            "'a' has 1 bytes, but its fields need 8"},
           {R"(type = "struct", fields = [{ type = "pointer", at = 4 }])", "'a.1' must be at a multiple of 8 bytes"},
           {R"(type = "struct", fields = [{ type = "pointer" }, { name = "b", type = "i32", value = 1, at = 4 }])",
            "'a.b' overlaps 'a.1'"},
           {R"(type = "struct", fields = [{ type = "f32", count = 1, access = "constant" }])",
            "a field cannot be a symbol"},
           {R"(type = "struct", fields = [{ type = "i32", valeu = 1 }])", "unknown key 'valeu'; did you mean 'value'?"},
           {R"(type = "i32", value = 1, at = 0)", "only a struct's field has the key at"},
           {R"(type = "float3", value = [1, 2])", "'a' is a float3, so its value must be a list of 3"},
           {R"(type = "e4m3", value = 1)", "a scalar cannot be e4m3"},
           {R"(type = "bytes", value = "00")", "'a' needs count and access"},
           {R"(type = "pointer", to = "yy")", "unknown buffer 'yy'"},
           {R"(type = "pointer", offset = 8)", "'a' is a null pointer, which has no use for offset"},
           {R"(type = "float3", count = 4, access = "texture")", "a texel has 1, 2 or 4 channels"},
           {R"(type = "f32", count = 4, access = "texture", filter = "linear")",
            "'a' is a texture without extents, which has no use for filter"},
           {R"(type = "i32", extents = [4], access = "texture", filter = "linear")", "a linear filter needs floats"},
           {R"(type = "f32", extents = [4, 4], pitch = 2, access = "texture")", "pitch is less than the first extent"},
           {R"(type = "f32", count = 4, access = "write", compare = "sorted")", "unknown compare 'sorted'"},
           {R"(type = "f32", count = 4, access = "write", compare = "none", rtol = 1)",
            "'a' is not compared, which has no use for rtol"},
           {R"(type = "f32", count = 4, access = "write", compare = "check")",
            "'a' has compare = \"check\", but no [[check]] takes it"},
           {R"(type = "f32", count = 4, access = "write", compare = "unordered", record = 3)",
            "the count of 'a' is not a whole number of records"},
           {R"(type = "f32", count = "steps", access = "read")", "the count of 'a' depends on a parameter"},
           {table + R"([{ to = "y" }])", "each of pointers needs to, and either at or nothing but a file"},
           {table + R"([{ to = "y", at = 8, repeat = 4 }])", "'a' has 32 bytes, and no pointer can be at byte 32"},
           {table + R"([{ to = "y", at = 0, offset = 401 }])", "a pointer in 'a' has the offset 401, but 'y' has 400"},
           {table + R"([{ to = "y", at = 0, repeat = 2 }, { to = "a", at = 8 }])", "'a' has two pointers at byte 8"},
           {table + R"([{ to = "y", file = "none.bin" }])", "none.bin: No such file"}}) {
    const std::string argument = "{ name = \"a\", " + keys + " }";
    const auto use = [&] {
      for (const Buffer& buffer : test_case(*load(argument)).buffers) {
        if (buffer.pointers) buffer.pointers();
      }
    };
    EXPECT_THAT(use, fails_with(Cause::BadInput, "k.toml:3: " + message)) << keys;
  }
}

TEST_F(ArgumentKinds, AMistakeInAnotherKeyNamesItsLineAndCause) {
  const std::string check = R"(check = { entry = "c", grid = 1, block = 1, )";
  for (const auto& [keys, message] : std::vector<std::array<std::string, 2>>{
           {R"(interface = ["step"])", "unknown parameter 'step'; did you mean 'steps'?"},
           {R"(time_per = "steps")", "time_per depends on a parameter"},
           {R"(time_per = "n - 100")", "time_per must be more than 0"},
           {check + R"(arguments = ["y"] })", "no [[check]] takes failures"},
           {check + R"(arguments = ["z.expected"] })", "unknown output 'z'"},
           {check + "cooperative = 1 }", "cooperative must be true or false"}}) {
    const std::string& line = keys;
    EXPECT_THAT([&] { test_case(*load("", line)); }, fails_with(Cause::BadInput, "k.toml:4: " + message)) << keys;
  }
}

TEST_F(ArgumentKinds, FieldsAreLaidOutAsInC) {
  struct Inner {
    int16_t a;
    std::array<int8_t, 3> b;
  };
  struct alignas(16) Vector {
    float x, y, z, w;
  };
  struct Outer {
    bool flag;
    Inner inner;
    Vector vector;
    float* pointer;
    float given;
  };
  const Packed made = packed(R"({ name = "s", type = "struct", fields = [
    { type = "bool", value = true },
    { type = "struct", fields = [{ type = "i16", value = -2 }, { type = "i8", value = [1, 2, "n"] }] },
    { type = "float4", value = [1, 2, 3, 4] },
    { type = "pointer", to = "y", offset = "2 * n" },
    { type = "f32", sample = 1 }] })");
  ASSERT_EQ(made.bytes.size(), sizeof(Outer));
  Outer found{};
  std::memcpy(&found, made.bytes.data(), sizeof found);
  EXPECT_TRUE(found.flag);
  EXPECT_THAT(found.inner, testing::FieldsAre(-2, ElementsAre(1, 2, 100)));
  EXPECT_THAT(found.vector, testing::FieldsAre(1, 2, 3, 4));
  ASSERT_EQ(made.fields.size(), 2U);
  EXPECT_EQ(made.fields[0].offset, int64_t{offsetof(Outer, pointer)});
  EXPECT_EQ(made.fields[0].word.offset.constant, 200);
  EXPECT_EQ(made.fields[1].offset, int64_t{offsetof(Outer, given)});
  EXPECT_EQ(made.fields[1].word.value, 1U);
}

TEST_F(ArgumentKinds, SixteenBitScalarsRoundToTheNearestWithTiesToEven) {
  for (const auto& [type, value, bits] :
       std::vector<std::tuple<std::string, std::string, uint64_t>>{{"f16", "0", 0},
                                                                   {"f16", "-2", 0xc000},
                                                                   {"f16", "0.1", 0x2e66},
                                                                   {"f16", "2049", 0x6800},
                                                                   {"f16", "2051", 0x6802},
                                                                   {"f16", "2047.9", 0x6800},
                                                                   {"f16", "65519", 0x7bff},
                                                                   {"f16", "2.0**-24", 1},
                                                                   {"f16", "2.0**-25", 0},
                                                                   {"bf16", "1", 0x3f80},
                                                                   {"bf16", "0.1", 0x3dcd},
                                                                   {"bf16", "2.0**-133", 1}}) {
    const auto kernel = load(fmt::format(R"({{ name = "s", type = "{}", sample = "{}" }})", type, value));
    EXPECT_EQ(test_case(*kernel).slots[1], bits) << type << " " << value;
  }
  EXPECT_THAT([&] { test_case(*load(R"({ name = "s", type = "f16", sample = 65520 })")); },
              fails_with(Cause::BadInput, "the sample does not fit in f16"));
}

TEST_F(ArgumentKinds, TheCompilerChecksEachKindAgainstTheSignature) {
  const std::string all = R"({ name = "s", type = "float3", value = [1, 2, 3] },
    { name = "h", type = "f16", value = 1 },
    { name = "t", type = "f32", count = 4, access = "texture" },
    { name = "p", type = "float4", count = 4, access = "read" })";
  EXPECT_EQ(verdict(all, "float3, __half, cudaTextureObject_t, const float4*", "#include <cuda_fp16.h>"), "compiles");
  EXPECT_THAT(verdict(all, "float4, float, const float*, double*"),
              AllOf(HasSubstr("'s' is a struct of 12 bytes, but parameter 2 of k is not"), HasSubstr("'h' is f16"),
                    HasSubstr("'t' is a cudaTextureObject_t"), HasSubstr("'p' is a pointer to f32")));
  EXPECT_THAT(verdict(R"({ name = "s", type = "float2", value = [1, 2] })", "double"), HasSubstr("'s' is a struct"));
}

TEST_F(ArgumentKinds, BytesSuitAnyParameterOfTheirSize) {
  const std::vector<std::string> pointers{"void*",      "const double*", "short*", "float**",
                                          "int (*)[3]", "Later*",        "bool*"};
  const std::vector<std::string> values{"double", "long long", "int2", "const int*"};
  std::string arguments;
  std::string parameters;
  for (const std::string& type : pointers) {
    arguments += fmt::format(R"({{ name = "a{}", type = "bytes", count = 4, access = "read" }},)", parameters.size());
    parameters += type + ",";
  }
  for (const std::string& type : values) {
    arguments += fmt::format(R"({{ name = "a{}", type = "struct", bytes = "{:016}" }},)", parameters.size(), 0);
    parameters += type + ",";
  }
  parameters.pop_back();
  EXPECT_EQ(verdict(arguments, parameters, "struct Later;"), "compiles");
  EXPECT_THAT(
      verdict(R"({ name = "a", type = "pointer" }, { name = "b", type = "struct", bytes = "0000" })", "long, int"),
      AllOf(HasSubstr("'a' is a pointer"), HasSubstr("'b' is a value of 2 bytes")));
}

TEST_F(ArgumentKinds, APointerOutsideItsBufferMakesAConfigInvalid) {
  const auto kernel = load(R"({ name = "p", type = "pointer", to = "y", offset = "400 * steps" })");
  const Templates templates = kernel->templates(kernel->problem(std::array<int64_t, 1>{100}), device_);
  EXPECT_FALSE(templates[0]->why_invalid(parse_settings("steps=1 threads=32")));
  EXPECT_THAT(std::string(templates[0]->why_invalid(parse_settings("steps=4 threads=32")).value()),
              AllOf(HasSubstr("the offset of 'p' must lie within y"), HasSubstr("k.toml:3")));
}

TEST_F(ArgumentKinds, EachInterfaceValueHasItsOwnInputsReferenceAndWork) {
  const auto kernel = load(R"({ name = "x", type = "f32", count = "n + steps", access = "read", fill = "steps" })",
                           "interface = [\"steps\"]\ntime_per = \"2 * steps\"", "steps threads");
  EXPECT_EQ(to_text(test_case(*kernel).interface), "steps=1");
  const TestCase other = test_case(*kernel, "steps=4 threads=32");
  EXPECT_EQ(other.buffers[1].count, 104);
  EXPECT_EQ(other.buffers[1].fill.low, 4);
  EXPECT_EQ(other.work_units, 8);
  EXPECT_EQ(other.reference.hash(), plan_for(*kernel, {100}, "steps=4 threads=128").hash());
}

TEST_F(ArgumentKinds, AVerificationRestsOnTheCheckTheObjectiveAndEveryLayoutsFiles) {
  const auto stamp = [&](const std::string& time_per, const std::string& check, const std::string& data) {
    write_file(folder_ / "c.cu", check);
    write_file(folder_ / "x1.raw", "1");
    write_file(folder_ / "x4.raw", data);
    const auto kernel = load(R"({ name = "x", type = "u8", count = 1, access = "read", file = "x{steps}.raw" })",
                             "interface = [\"steps\"]\ntime_per = " + time_per +
                                 "\ncheck = { source = \"c.cu\", entry = \"c\", grid = 1, block = 1 }");
    const Templates templates = kernel->templates(kernel->problem(std::array<int64_t, 1>{100}), device_);
    return templates[0]->stamp(plan_for(*kernel, {100}));
  };
  const std::string first = stamp("1", "// 1", "4");
  EXPECT_EQ(stamp("1", "// 1", "4"), first);
  EXPECT_NE(stamp("2", "// 1", "4"), first);
  EXPECT_NE(stamp("1", "// 2", "4"), first);
  EXPECT_NE(stamp("1", "// 1", "5"), first);
}

}  // namespace
}  // namespace autotune::test
