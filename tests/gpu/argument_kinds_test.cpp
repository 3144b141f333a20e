// Structs, pointers, textures and cooperative launches, really tuned and run.
#include <numeric>

#include "support/own_kernels.hpp"

namespace autotune::test {
namespace {

using ArgumentKinds = OwnKernels;

TEST_F(ArgumentKinds, AStructAVectorAndHalvesArriveAsTheCompilerLaysThemOut) {
  write_kernel(R"cu(#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct Grid { char bias; float* y; short shift; __half gain; const float4* x; int n; float3 spacing; int2 ends; };
__global__ void apply(Grid g, float3 s, __nv_bfloat16 b) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= g.n) return;
  g.y[i] = g.x[i].w * float(g.gain) + g.spacing.z + g.ends.y + (signed char)g.bias + g.shift + s.x * s.z + float(b) + fault;
}
__global__ void plain(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[4 * i + 3] * 1.5F + 4 + n - 3 - 20 + 2 * 7 + 0.25F;
})cu",
               R"toml(shape = ["n"]
verify_shapes = [{ n = 3 }]
arguments = [
  { name = "g", type = "struct", fields = [
    { name = "bias", type = "i8", sample = -3 },
    { name = "y", type = "f32", count = "n", access = "write" },
    { name = "shift", type = "i16", sample = -20 },
    { name = "gain", type = "f16", value = 1.5 },
    { name = "x", type = "float4", count = "n", access = "read" },
    { name = "n", type = "i32", value = "n" },
    { name = "spacing", type = "float3", value = [1, 2, 4] },
    { name = "ends", type = "int2", value = [0, "n"] },
  ] },
  { name = "s", type = "float3", sample = [2, 5, 7] },
  { name = "b", type = "bf16", value = 0.25 },
]
parameters = { fault = [0, 1] }
launch = { entry = "apply", grid = "ceil_div(n, 128)", block = 128 }
reference = { entry = "plain", grid = "ceil_div(n, 128)", block = 128, arguments = ["g.y", "g.x", "g.n"] })toml");
  tune("k.toml --shape 1000");
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("fault=1", HasSubstr("1000 elements of g.y are wrong"))));

  const Library library = open_library(folder_ / "t.db");
  const DeviceMemory x = upload(std::vector(12, 2.F));
  const DeviceMemory y = upload(std::vector(3, 0.F));
  library.load(folder_ / "k.toml")
      .launch({3}, nullptr, int8_t{-1}, as_pointer(y.get()), int16_t{-2}, as_pointer(x.get()), 10.F, 0.F, 3.F);
  EXPECT_THAT(download<float>(y, 3), testing::Each(3 + 4 + 3 - 1 - 2 + 30 + 0.25F));
}

// Each of four rows of the heap gains the next's first value, a node's value and a constant.
TEST_F(ArgumentKinds, PointersWithinBuffersAndStructsAreRelocated) {
  std::vector<int32_t> heap(1040);
  std::iota(heap.begin(), heap.end(), 0);
  write_raw("heap.bin", heap);
  for (size_t i = 0; i < 1024; ++i) heap[i] += 1030 + 1025 + 7 + 1039;
  write_raw("after.bin", heap);
  write_raw("nodes.bin", std::vector<int64_t>{0x1111, 0x2222, 0x3333, 7});
  write_raw("links.bin", std::vector<int64_t>{0, 16});
  write_kernel(R"cu(struct Node { const Node* next; long long value; };
struct View { int** rows; int count; float unused; const Node* list; const int* nothing; };
__constant__ const int* last;
__global__ void add(const int* tail, View view) {
  if (view.nothing != nullptr || view.count != 4) return;
  view.rows[blockIdx.x][threadIdx.x] += tail[6] + tail[1] + view.list->next->value + *last + (fault == 1);
  if (fault == 2) const_cast<Node*>(view.list)[1].next = nullptr;
})cu",
               R"toml(arguments = [
  { name = "heap", type = "bytes", count = 4160, access = "readwrite", file = "heap.bin", expected = "after.bin", restore = true },
  { name = "rows", type = "bytes", count = 32, access = "readwrite", fill = 0, restore = true, compare = "none", pointers = [{ at = 0, to = "heap", repeat = 4, step = 1024 }] },
  { name = "nodes", type = "i64", count = 4, access = "read", file = "nodes.bin", pointers = [{ to = "nodes", file = "links.bin" }, { at = 16, to = "nodes" }] },
  { name = "last", type = "bytes", count = 8, access = "constant", pointers = [{ at = 0, to = "heap", offset = 4156 }] },
  { name = "tail", type = "pointer", to = "heap", offset = 4096 },
  { name = "view", type = "struct", bytes = "ffffffffffffffff 04000000 0000803f ffffffffffffffff ffffffffffffffff", fields = [
    { at = 0, type = "pointer", to = "rows" }, { at = 16, type = "pointer", to = "nodes" }, { type = "pointer" } ] },
]
parameters = { fault = [2, 1, 0] }
launch = { entry = "add", grid = 4, block = 256 })toml");
  EXPECT_EQ(tune("k.toml")["config"]["fault"], 0);
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("fault=1", HasSubstr("elements of heap are wrong")),
                                    testing::Pair("fault=2", "it wrote into or around the input nodes")));
}

TEST_F(ArgumentKinds, TexturesOfEveryKindReadTheirBuffers) {
  write_kernel(R"cu(using Texture = cudaTextureObject_t;
__global__ void fetch(float* out, Texture line, Texture image, Texture pitched, Texture volume, Texture pixels) {
  const int i = threadIdx.x;
  out[i] = tex1Dfetch<float4>(line, i).z;
  out[32 + i] = tex2D<float>(image, i + 1.0F, 2.5F);
  out[64 + i] = tex2D<int>(pitched, i + 0.5F, 1.5F);
  out[96 + i] = tex3D<short>(volume, 0.5F, 0.5F, (i + 0.5F) / 4);
  out[128 + i] = tex1Dfetch<float>(pixels, i);
}
__global__ void plain(float* out) {
  const int i = threadIdx.x;
  out[i] = 4 * i + 2;
  out[32 + i] = 2 * 33 + i + 0.5F;
  out[64 + i] = i < 20 ? 32 + i : 0;
  out[96 + i] = i % 4 * 15 + 5 + 2;
  out[128 + i] = i / 255.0F;
})cu",
               R"toml(arguments = [
  { name = "out", type = "f32", count = 160, access = "write", atol = 1e-5 },
  { name = "line", type = "float4", count = 32, access = "texture", fill = "sequence" },
  { name = "image", type = "f32", extents = [33, 5], access = "texture", fill = "sequence", filter = "linear" },
  { name = "pitched", type = "i32", extents = [20, 3], pitch = 32, access = "texture", fill = "sequence", address = "border" },
  { name = "volume", type = "i16", extents = [5, 3, 4], access = "texture", fill = "sequence", address = "wrap", normalized_coordinates = true },
  { name = "pixels", type = "u8", count = 32, access = "texture", fill = "sequence", normalized_values = true },
]
launch = { entry = "fetch", grid = 1, block = 32 }
reference = { entry = "plain", grid = 1, block = 32, arguments = ["out"] })toml");
  EXPECT_EQ(tune("k.toml")["reference"], "reference_kernel");
  EXPECT_THAT(faults(), IsEmpty());
}

const std::string grid_sync_source = R"cu(#include <cooperative_groups.h>
extern "C" __global__ void shift(float* y, float* t, const float* x, int n) {
  __shared__ float room[spare];
  room[threadIdx.x % spare] = 0;
  __syncthreads();
  const int first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += step) t[i] = x[i] + room[i % spare % 128];
  cooperative_groups::this_grid().sync();
  for (int i = first; i < n; i += step) y[i] = t[(i + 1000) % n];
})cu";

const std::string grid_sync_manifest = R"toml(arguments = [
  { name = "y", type = "f32", count = 100000, access = "write" },
  { name = "t", type = "f32", count = 100000, access = "scratch" },
  { name = "x", type = "f32", count = 100000, access = "read" },
  { name = "n", type = "i32", value = 100000 },
]
parameters = { per_sm = [1, 7, 64], spare = [1, 12000] }
launch = { entry = "shift", grid = "sm_count * per_sm", block = 128, cooperative = true })toml";

// 64 blocks on an SM are never valid. Seven are too many only with the static shared memory, which no formula sees.
TEST_F(ArgumentKinds, ACooperativeGridThatCannotBeResidentDoesNotFit) {
  write_kernel(grid_sync_source, grid_sync_manifest);
  tune("k.toml");
  EXPECT_THAT(faults(), ElementsAre(testing::Pair("per_sm=7 spare=12000", HasSubstr("its cooperative grid has"))));
}

TEST_F(ArgumentKinds, AGridSyncWithoutACooperativeLaunchIsToldItsCause) {
  write_kernel(grid_sync_source, edited(grid_sync_manifest, {{", cooperative = true", ""}}));
  const Ending ending = attempt("k.toml --trials 1");
  EXPECT_NE(ending.status, 0);
  EXPECT_THAT(ending.err, HasSubstr("if shift synchronises its grid, its launch needs cooperative = true (k.toml:9)"));
}

}  // namespace
}  // namespace autotune::test
