// How a capture names kernels, and describes values, textures and outputs.
#include <bit>

#include "capture/source/kernel_source.hpp"
#include "capture/source/names.hpp"
#include "support/simulated_launch.hpp"

namespace autotune::test {
namespace {

class CapturedTypes : public SimulatedLaunch {
 protected:
  CapturedTypes() {
    program_.kernel = [this] { *program_.at<int>(out_) = 1; };
  }

  const uint64_t out_ = program_.upload(std::vector<int>(4));
};

TEST(CapturedNames, MatchWithOrWithoutNamespacesAndTemplateArguments) {
  const std::string blur = "_ZN7filters4blurIdLi2EEEvPT_PA4_f";
  EXPECT_EQ(capture::source_name(blur), "filters::blur<double, 2>");
  for (const char* name : {"blur", "filters::blur", "blur<double,2>", "filters::blur<double, 2>", blur.c_str()})
    EXPECT_TRUE(capture::is_named(blur, name)) << name;
  for (const char* name : {"lur", "blu", "filters", "other::blur", "blur<float, 2>"})
    EXPECT_FALSE(capture::is_named(blur, name)) << name;
  EXPECT_EQ(capture::source_name("_ZN15_GLOBAL__N__1234stepEPf"), "step");
  EXPECT_EQ(capture::source_name("MY_INTERNAL_step"), "MY_INTERNAL_step");
}

TEST(CapturedOptions, KeepWhatShapesTheCodeAndDropTheRest) {
  capture::KernelSource source;
  source.add_options(std::vector<std::string>{"-Ia b", "-I", "c", "--include-path=d", "-I/p/cupy/_cccl/cub",
                                              "-arch=sm_90", "-arch", "sm_80", "--pch", "-DN=3", "-DKIND=a-pch",
                                              "--use_fast_math"});
  EXPECT_THAT(source.include_dirs, ElementsAre("a b", "c", "d"));
  EXPECT_THAT(source.options, ElementsAre("-DN=3", "-DKIND=a-pch", "--use_fast_math"));
}

TEST_F(CapturedTypes, ScalarsKeepTheirBits) {
  const std::string text = save(
      "#include <cuda_fp16.h>\nenum Mode { A, B };\n"
      "__global__ void k(int* out, float tenth, double third, float nan, float zero, short low, bool flag, Mode mode,\n"
      "                  unsigned long long seed, __half half, float2 pair, int in, int) {}",
      out_, 0.1F, 1.0 / 3, std::bit_cast<float>(0x7fc00001), -0.0F, int16_t{-3}, true, 1, ~uint64_t{0},
      uint16_t{0x3c00}, std::array{1.0F, 2e20F}, 5, 6);
  for (const char* keys :
       {R"("tenth", type = "f32", value = 0.1 )", R"("third", type = "f64", value = 0.3333333333333333 )",
        R"("nan", type = "struct", bytes = "0100c07f")", R"("zero", type = "struct", bytes = "00000080")",
        R"("low", type = "i16", value = -3 )", R"("flag", type = "bool", value = 1 )",
        R"("mode", type = "i32", value = 1 )", R"("seed", type = "struct", bytes = "ffffffffffffffff")",
        R"("half", type = "struct", bytes = "003c")", R"("y", at = 4, type = "f32", value = 2e+20 )",
        R"("in", type = "i32", value = 5 )", "{ argument_13 = 6 }"})
    EXPECT_THAT(text, HasSubstr(keys));
}

TEST_F(CapturedTypes, ATemplateInANamespaceIsCompiledWithTheGivenOptions) {
  launch_.kernel = "_ZN2ns4gemmIiLi3EEEvPT_";
  settings_.options = {"-DVALUE={7}"};
  EXPECT_THAT(save("namespace ns { template <class T, int N> __global__ void gemm(T* out) { *out = T VALUE; } }", out_),
              AllOf(HasSubstr(R"(entry = "ns::gemm<int, 3>")"), HasSubstr(R"(name = "my_gemm")")));
}

TEST_F(CapturedTypes, AnOverloadIsToldByItsMangledName) {
  launch_.kernel = "_ZN2ns1kEPii";
  EXPECT_THAT(
      save("namespace ns { __global__ void k(float* y) {} __global__ void k(int* out, int n) { *out = n; } }", out_, 1),
      AllOf(HasSubstr(R"(entry = "ns::k")"), HasSubstr(R"(overload = "int*, int")")));
}

TEST_F(CapturedTypes, TheSourcesMacrosBecomeParametersWithTheProgramsValues) {
  settings_.options = {"-DTILE=8"};
  const std::string text = save(
      "#ifndef TILE\n#define TILE 16\n#endif\n#ifndef BLOCK\n#define BLOCK 32\n#endif\n"
      "__global__ void k(int* out) { out[threadIdx.x % BLOCK] = TILE; }\n",
      out_);
  EXPECT_THAT(text, AllOf(HasSubstr("\nTILE = [8]"), HasSubstr("\nBLOCK = [32]"), Not(HasSubstr("-DTILE"))));
}

TEST_F(CapturedTypes, AnOutputOfMixedFieldsIsCheckedFieldByField) {
  struct Particle {
    double mass;
    std::array<float, 2> position;
    int cell;
    uint16_t charge;
  };
  const uint64_t particles = program_.upload(std::vector<Particle>(10));
  program_.kernel = [&] { program_.at<Particle>(particles)[9] = {0, {3, 3}, 1, 0x4400}; };
  save(
      "#include <cuda_fp16.h>\nstruct Body { double mass; };\n"
      "struct Particle : Body { float position[2]; int cell; __half charge; };\n"
      "__global__ void k(Particle* p) { p->cell = 1; }",
      particles);
  EXPECT_EQ(replayed("p").expectation->comparison, Expectation::Comparison::Check);
  EXPECT_THAT(read_file(folder_ / "out/check.cu"),
              HasSubstr("  buffer.same(0, 10, 24, 8);  // Particle.mass\n"
                        "  buffer.close<float>(8, 10, 24, 2, 0.0001, 0.0003);  // Particle.position\n"
                        "  buffer.same(16, 10, 24, 4);  // Particle.cell\n"
                        "  buffer.close<__half>(20, 10, 24, 1, 0.004, 0.016);  // Particle.charge\n}"));
}

TEST_F(CapturedTypes, OutputsOfTwoTypesInOneAllocationAreEachCheckedAsTheirOwn) {
  const uint64_t pool = program_.upload(std::vector<int>(300));
  program_.kernel = [&] { *program_.at<float>(pool + 400) = static_cast<float>(*program_.at<int>(pool) = 10); };
  save("__global__ void k(int* counts, float* sums, const float* in) {}", pool, pool + 400, pool + 800);
  EXPECT_THAT(read_file(folder_ / "out/check.cu"),
              HasSubstr("  buffer.same(0, 100, 4, 4);  // int\n"
                        "  buffer.close<float>(400, 100, 4, 1, 0.0001, 0.001);  // float\n"
                        "  buffer.same(800, 100, 4, 4);  // float\n}"));
}

TEST_F(CapturedTypes, TexturesAreDescribedOrRefused) {
  capture::TextureShape& line = program_.textures[1] = {{CU_RESOURCE_TYPE_LINEAR}};
  line.resource.res.linear = {program_.upload(std::vector<char>(40, 'a')), CU_AD_FORMAT_UNSIGNED_INT8, 4, 40};
  capture::TextureShape& rows = program_.textures[2] = {{CU_RESOURCE_TYPE_PITCH2D}};
  rows.resource.res.pitch2D = {program_.upload(std::vector<float>(11)), CU_AD_FORMAT_FLOAT, 1, 3, 2, 32};
  capture::TextureShape& image =
      program_.textures[3] = {{CU_RESOURCE_TYPE_ARRAY},
                              {.filterMode = CU_TR_FILTER_MODE_LINEAR, .flags = CU_TRSF_NORMALIZED_COORDINATES},
                              {6, 5, 0, CU_AD_FORMAT_FLOAT, 2}};
  const std::string source =
      "struct Pair { cudaTextureObject_t rows, image; };\n__global__ void k(int* out, cudaTextureObject_t line, Pair "
      "p) {}";
  const std::array<uint64_t, 2> pair{2, 3};

  image.sampling.addressMode[1] = CU_TR_ADDRESS_MODE_CLAMP;
  EXPECT_THAT(refusal(source, out_, uint64_t{1}, pair), HasSubstr("'p.image' is a texture whose axes differ"));
  image.sampling.addressMode[1] = CU_TR_ADDRESS_MODE_WRAP;
  EXPECT_THAT(
      save(source, out_, uint64_t{1}, pair),
      AllOf(HasSubstr(R"("uchar4", access = "texture", count = 10, normalized_values = true)"),
            HasSubstr(R"(extents = [3, 2], filter = "point", address = "clamp")"), HasSubstr("pitch = 8"),
            HasSubstr(R"(extents = [6, 5], filter = "linear", address = "wrap", normalized_coordinates = true)")));
  EXPECT_EQ(read_file(replayed("line").fill.file.path), std::string(40, 'a'));
}

}  // namespace
}  // namespace autotune::test
