// How a capture finds pointers, and what it refuses.
#include <numeric>

#include "support/simulated_launch.hpp"

namespace autotune::test {
namespace {

using CapturedMemory = SimulatedLaunch;
using MemoryKind = capture::Allocation::Kind;

std::vector<float> counting(size_t count, float first = 1) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST_F(CapturedMemory, AStructsPointersBecomeTypedBuffersWithTheProgramsResult) {
  struct Mesh {
    int cells;
    uint64_t index, values, unused, out;
  };
  const uint64_t out = program_.upload(std::vector<double>(4));
  program_.kernel = [&] { std::fill_n(program_.at<double>(out), 3, 100); };
  const std::string text = save(
      "using Real = double;\n"
      "struct Mesh { int cells; const int* index; float4* values; float* unused; Real* out; };\n"
      "__global__ void k(Mesh mesh) { mesh.out[*mesh.index] = mesh.values->x; }\n",
      Mesh{4, program_.upload(std::vector{3, 2, 1, 0}), program_.upload(counting(16)), 0, out});
  for (const char* line :
       {R"({ name = "cells", at = 0, type = "i32", value = "cells" })", "default_shape = { cells = 4 }",
        R"({ name = "index", at = 8, type = "pointer", to = "mesh_index" })",
        R"({ name = "unused", at = 24, type = "pointer" })",
        R"(name = "mesh_index", type = "i32", count = 4, access = "read")",
        R"(name = "mesh_values", type = "f32", count = 16, access = "read")", R"(source = "../k.cu")",
        "unchanged by this launch, and so taken as input: mesh_values."})
    EXPECT_THAT(text, HasSubstr(line));
  const Buffer& result = replayed("mesh_out");
  EXPECT_EQ(result.type, ElementType::F64);
  EXPECT_TRUE(result.is_restored);
  EXPECT_DOUBLE_EQ(*result.expectation->absolute, 1e-8);
  EXPECT_EQ(read_file(result.fill.file.path), std::string(32, '\0'));
  EXPECT_EQ(read_file(result.expectation->file->path), capture::Message::of(100.0, 100.0, 100.0, 0.0));
}

TEST_F(CapturedMemory, ArgumentsInOneAllocationShareABufferWhoseToleranceIsTheOutputs) {
  const uint64_t pool = program_.upload(counting(256, 1e9F));
  program_.kernel = [&] { std::fill_n(program_.at<float>(pool + 512), 8, 2); };
  const std::string text =
      save("__global__ void k(float* out, const float* in, const float* same) {}", pool + 512, pool, pool);
  EXPECT_THAT(text, AllOf(HasSubstr(R"({ name = "out", type = "pointer", to = "allocation", offset = 512 })"),
                          HasSubstr(R"({ name = "same", type = "pointer", to = "allocation" })"),
                          HasSubstr("atol = 2.00e-04"), HasSubstr(R"(arguments = ["out", "in", "same"])")));
  EXPECT_EQ(replay_.buffers.size(), 1U);
}

TEST_F(CapturedMemory, ASmallUpdateIsLargerThanItsTolerance) {
  const uint64_t state = program_.upload(std::vector<float>(8, 1000));
  program_.kernel = [&] { std::fill_n(program_.at<float>(state), 8, 1000.0625F); };
  EXPECT_THAT(save("__global__ void k(float* state) {}", state), HasSubstr("its tolerance is tighter than usual"));
  const Expectation& expectation = *replayed("state").expectation;
  EXPECT_NEAR(*expectation.absolute + expectation.relative * 1000, 0.0625 / 4, 1e-4);
}

TEST_F(CapturedMemory, AnUpdateThatNoToleranceCanSeeGetsANote) {
  const uint64_t state = program_.upload(std::vector<float>(8, 1));
  program_.kernel = [&] { std::fill_n(program_.at<float>(state), 8, 1 + 0x1p-22F); };
  EXPECT_THAT(save("__global__ void k(float* state) {}", state),
              AllOf(HasSubstr("changes 'state' so little that a config which skips work may pass"),
                    HasSubstr("rtol = 1.00e-06")));
}

TEST_F(CapturedMemory, AnEndPointerStaysWithItsArrayThoughAnotherStartsThere) {
  const uint64_t first = program_.upload(counting(128));
  const uint64_t second = program_.upload(counting(5));
  ASSERT_EQ(second, first + 512);
  program_.kernel = [&] { *program_.at<float>(second) = 7; };
  EXPECT_THAT(save("__global__ void k(const float* begin, const float* end, float* out, float* stop) {}", first, second,
                   second, second + 20),
              AllOf(HasSubstr(R"("end", type = "pointer", to = "allocation", offset = 512)"),
                    HasSubstr(R"("stop", type = "pointer", to = "allocation_2", offset = 20)")));
}

TEST_F(CapturedMemory, HundredsOfRowsAndAListAreFollowed) {
  struct Node {
    uint64_t next;
    float value;
  };
  std::vector<uint64_t> rows;
  uint64_t head = 0;
  for (size_t i = 0; i < 300; ++i) {
    rows.push_back(program_.upload(counting(3 + i, 1000 * static_cast<float>(i))) + 8);
    head = program_.upload(std::vector<Node>{{head, static_cast<float>(i)}});
  }
  program_.kernel = [&] { *program_.at<float>(rows[0]) = -1; };
  save(
      "struct Node { Node* next; float value; };\n"
      "__global__ void k(float** rows, const Node* head) { **rows = head->next->value; }",
      program_.upload(rows), head);
  for (int64_t i = 0; i < 300; i += 23) EXPECT_EQ(through<float>("rows", 8 * i), 1000 * i + 2);
  EXPECT_EQ(through<Node>("head", 0).value, 298);
  const std::vector<StoredPointer> links = replayed("head_next").pointers();
  ASSERT_EQ(links.size(), 298U);
  EXPECT_EQ(through<Node>("head_next", links.back().at).value, 0);
  EXPECT_EQ(replayed("rows_memory").type, ElementType::F32);
  EXPECT_EQ(replay_.buffers.size(), 4U);
}

TEST_F(CapturedMemory, AddressesAreFoundInWideIntegersButNotInPairsOfIndices) {
  const uint64_t out = program_.upload(counting(4));
  program_.kernel = [&] { *program_.at<float>(out) = 9; };
  const std::vector<uint64_t> words{5, out + 4, uint64_t{1} << 40};
  const std::string text =
      save("__global__ void k(const long long* wide, const int* narrow, unsigned long long out) {}",
           program_.upload(words), program_.upload(words), out);
  EXPECT_EQ(replayed("wide").pointers().size(), 1U);
  EXPECT_EQ(through<float>("wide", 8), 2);
  EXPECT_FALSE(replayed("narrow").pointers);
  EXPECT_THAT(text, AllOf(HasSubstr(R"({ at = 0, type = "pointer", to = "out_memory" })"),
                          HasSubstr("The element type of the output 'out' could not be worked out")));
}

TEST_F(CapturedMemory, OnlyTheVariablesThatTheKernelReachesAreSaved) {
  const uint64_t out = program_.upload(counting(4));
  program_.define("weights", counting(6));
  program_.define("_ZN2ns5tableE", std::vector{out + 4});
  program_.define("unused", std::vector{program_.upload(counting(1), MemoryKind::Host)});
  const uint64_t calls = program_.define("calls", std::vector{0});
  launch_.anonymous_variables = {"_ZN15_INTERNAL_1234_15_GLOBAL__N__1235shiftE"};
  program_.define(launch_.anonymous_variables[0], std::vector{3});
  program_.kernel = [&] { *program_.at<float>(out) = static_cast<float>(*program_.at<int>(calls) = 2); };
  const std::string text = save(
      "__constant__ float weights[2][3];\n__device__ float* unused;\n__device__ int calls;\n"
      "__device__ const int primes[] = {2, 3};\n"
      "namespace ns { __device__ float* table; }\nnamespace { __constant__ int shift; }\n"
      "__device__ float weigh(int i) { return weights[i][shift] * *ns::table * primes[i]; }\n"
      "__global__ void other() { *unused = 1; }\n"
      "__global__ void k(float* out) { *out = weigh(calls++); }\n",
      out);
  EXPECT_THAT(text, AllOf(HasSubstr(R"(name = "weights", type = "f32", count = 6, access = "constant")"),
                          HasSubstr(R"(name = "shift", type = "i32")"), Not(HasSubstr("unused")),
                          Not(HasSubstr("primes")), HasSubstr("changes the variable 'calls', which is not checked")));
  EXPECT_EQ(through<float>("ns::table", 0), 2);
}

TEST_F(CapturedMemory, ManagedMemoryAndAStructsHostPointerAreSavedWithANote) {
  const uint64_t out = program_.upload(counting(4), MemoryKind::Managed);
  program_.kernel = [&] { *program_.at<float>(out) = 9; };
  const std::string text = save("struct Both { float *host, *gpu; };\n__global__ void k(Both both) { *both.gpu = 9; }",
                                std::array<uint64_t, 2>{0x5500'0000'1234, out});
  EXPECT_THAT(text, HasSubstr(R"(bytes = "34120000005500000000000000000000")"));
  EXPECT_THAT(saved_.notes, ElementsAre(HasSubstr("'both.host' holds an address that is not in the GPU's memory"),
                                        HasSubstr("'both.gpu' points to managed memory")));
}

TEST_F(CapturedMemory, WhatCannotBeReplayedIsRefusedByName) {
  const uint64_t values = program_.upload(counting(4));
  const uint64_t pinned = program_.upload(counting(4), MemoryKind::Host);
  const uint64_t variable = program_.define("weights", counting(4));
  const std::string takes_floats = "__global__ void k(float* x) {}";
  for (const auto& [source, argument, message] : std::vector<std::tuple<std::string, uint64_t, std::string>>{
           {takes_floats, 0x5500'0000'1234, "'x' points to host memory"},
           {takes_floats, pinned, "'x' points to pinned host memory"},
           {takes_floats, program_.upload(counting(4), MemoryKind::Device, 1), "'x' points to another GPU's memory"},
           {takes_floats, values, "launch 1 of k changed none of its buffers"},
           {"struct S { float* p; };\n__global__ void k(S* s) { *s->p = 1; }", program_.upload(std::vector{pinned}),
            "'s[].p' points to pinned host memory"},
           {"__global__ void k(cudaSurfaceObject_t image) {}", 1, "'image' is a surface object"},
           {"__global__ void k(cudaTextureObject_t* all) {}", values,
            "'all[]' is a texture object in the GPU's memory"},
           {"struct S { int (*f)(int); };\n__global__ void k(S s) {}", 64, "'s.f' is a function pointer"},
           {"struct S { __device__ virtual void f() {} };\n__global__ void k(S* s) { s->f(); }", values,
            "a vtable pointer"},
           {"__device__ float weights[4];\n__global__ void k(float* x) { *x = weights[1]; }", variable + 4,
            "'x' points into the variable 'weights'"},
           {"__device__ float weights[5];\n__global__ void k(float* x) { *x = weights[1]; }", values,
            "'weights' has 16 bytes in the program and 20 in the source"},
           {"__global__ void k(int* x) { static int calls; *x = ++calls; }", values,
            "static variable inside a function"},
           {"__global__ void k(int x) {}", 1, "'x' has 8 bytes in the program, but 4 in k.cu"},
           {"__global__ void k(int* x, int n) {}", values, "has 1 parameter in the program, but 2 in k.cu"},
           {"__global__ void k(Real* x) {}", values, "give each with --option"}})
    EXPECT_THAT(refusal(source, argument), HasSubstr(message));
}

TEST_F(CapturedMemory, AKernelThatWritesPointersIsRefused) {
  const uint64_t values = program_.upload(counting(4));
  for (const auto& change : {std::pair<uint64_t, uint64_t>(0, values), {values, 0}}) {
    const uint64_t table = program_.upload(std::vector{change.first});
    program_.kernel = [&] { *program_.at<uint64_t>(table) = change.second; };
    EXPECT_THAT(refusal("__global__ void k(float** table) {}", table), HasSubstr("changes the pointers in 'table[]'"));
  }
}

TEST_F(CapturedMemory, TheSizeLimitIsCheckedBeforeTheKernelRuns) {
  settings_.limit_mib = 1;
  program_.kernel = [] { ADD_FAILURE(); };
  EXPECT_THAT(refusal("__global__ void k(float* x, float* y) {}", program_.upload(counting(200'000)),
                      program_.upload(counting(200'000))),
              AllOf(HasSubstr("with 'y' the launch reaches 1.5"), HasSubstr("the limit is 1 MiB")));
}

TEST_F(CapturedMemory, FreeDiskIsCheckedBeforeAnythingIsRead) {
  settings_.limit_mib = int64_t{1} << 40;
  program_.claim(0x1000'0000'0000, space(folder_.path()).capacity);
  EXPECT_THAT(refusal("__global__ void k(float* x) {}", uint64_t{0x1000'0000'0000}),
              AllOf(HasSubstr("the capture needs at least"), HasSubstr("free")));
}

}  // namespace
}  // namespace autotune::test
