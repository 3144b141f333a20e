// A program for `autotune capture`. Its argument names the kernel to launch, each in a way that capturing must handle.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int n = 1000;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__constant__ float weights[2];
__constant__ float unused_weights[2];
__device__ const float* table;
namespace {
__constant__ int shift;
}

namespace filters {
template <class T, int taps>
__global__ void blur(T* out, const __half2* in, float3 scale, __half bias, size_t count) {
  extern __shared__ float staged[];
  const int i = thread_index();
  if (i >= count) return;
  staged[threadIdx.x] = __low2float(in[i]);
  out[i] = staged[threadIdx.x] * weights[taps - 1] * scale.y + __half2float(bias) + table[(i + shift) % n];
}
}  // namespace filters

struct Particle {
  double mass;
  float position[3];
  int cell;
  const Particle* partner;
  bool is_fixed;
};

__global__ void drift(Particle* particles, float* const* rows) {
  const int i = thread_index();
  if (i >= n) return;
  particles[i].position[1] += float(particles[i].partner->mass) * rows[i % 100][i / 100];
  particles[i].cell += 1;
}

extern "C" __global__ void pooled(const float* begin, const float* end, float* sums, int* counts) {
  const int i = thread_index();
  if (i >= end - begin) return;
  sums[i] = begin[i] / 3;
  counts[i] = i;
}

__global__ void together(float* out, const float* in) {
  const int i = thread_index();
  if (i < n) out[i] = in[i];
  cooperative_groups::this_grid().sync();
  if (i == 0) out[0] = out[n - 1];
}

__global__ void clustered(float* out, const float* in) {
  const int i = thread_index();
#if __CUDA_ARCH__ >= 900
  if (i < n) out[i] = in[i] + cooperative_groups::this_cluster().block_rank();
#endif
}

__global__ void sample(float* out, cudaTextureObject_t line, cudaTextureObject_t image, cudaTextureObject_t rows) {
  const int i = thread_index();
  if (i < n)
    out[i] = tex1Dfetch<float>(line, i) + tex2D<float>(image, i * 0.04f, i * 0.01f) + tex2D<float>(rows, i % 30, i % 7);
}

__global__ void twice(float* values) {
  if (thread_index() < n) values[thread_index()] *= 2;
}

namespace overloads {
__global__ void halve(float* values) { values[thread_index()] /= 2; }
__global__ void halve(Particle* particles, int count) {
  if (thread_index() < count) particles[thread_index()].mass /= 2;
}
}  // namespace overloads

std::vector<float> ramp(int count = n) {
  std::vector<float> values;
  for (int i = 0; i < count; ++i) values.push_back(1 + i * 0.37f);
  return values;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* copy = nullptr;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyDefault);
  return copy;
}

void launch_blur() {
  const float* values = upload(ramp());
  const int three = 3;
  cudaMemcpyToSymbol(weights, ramp().data(), sizeof weights);
  cudaMemcpyToSymbol(table, &values, sizeof values);
  cudaMemcpyToSymbol(shift, &three, sizeof three);
  const __half2* in = upload(std::vector<__half2>(n, __floats2half2_rn(1.5f, 2)));
  filters::blur<double, 2><<<4, 256, 1024>>>(upload(std::vector<double>(n)), in, {1, 0.1f, 3}, __float2half(2), n);
}

void launch_drift() {
  std::vector<Particle> particles(n);
  Particle* copy = upload(particles);
  for (int i = 0; i < n; ++i) particles[i] = {i * 0.5, {1, 2, 3}, i, copy + (i * 7 + 1) % n, false};
  cudaMemcpy(copy, particles.data(), n * sizeof(Particle), cudaMemcpyDefault);
  std::vector<float*> rows;
  for (int row = 0; row < 100; ++row) rows.push_back(upload(ramp(10 + row)));
  drift<<<4, 256>>>(copy, upload(rows));
}

void launch_clustered() {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{4, 256, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, clustered, upload(ramp()), upload(ramp()));
}

void launch_sample() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resources[3]{{cudaResourceTypeLinear}, {cudaResourceTypeArray}, {cudaResourceTypePitch2D}};
  resources[0].res.linear = {upload(ramp()), format, n * sizeof(float)};
  cudaMallocArray(&resources[1].res.array.array, &format, 40, 25);
  cudaMemcpy2DToArray(resources[1].res.array.array, 0, 0, ramp().data(), 160, 160, 25, cudaMemcpyHostToDevice);
  resources[2].res.pitch2D = {upload(ramp()), format, 30, 7, 512};
  cudaTextureObject_t textures[3];
  for (int i = 0; i < 3; ++i) {
    cudaTextureDesc sampling{};
    if (i == 1) sampling.filterMode = cudaFilterModeLinear;
    cudaCreateTextureObject(&textures[i], &resources[i], &sampling, nullptr);
  }
  sample<<<4, 256>>>(upload(ramp()), textures[0], textures[1], textures[2]);
}

// The memory is "device", "managed", "pinned" or "async"; or "graph", for a launch into a graph.
void launch_twice(const std::string& memory) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* values = upload(ramp());
  if (memory == "managed") cudaMallocManaged(&values, n * sizeof(float));
  if (memory == "pinned") cudaMallocHost(&values, n * sizeof(float));
  if (memory == "async") cudaMallocAsync(&values, n * sizeof(float), stream);
  cudaMemcpyAsync(values, ramp().data(), n * sizeof(float), cudaMemcpyDefault, stream);
  if (memory == "graph") cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 3; ++i) twice<<<4, 256, 0, stream>>>(values);
  if (memory == "graph") {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&runnable, graph);
    cudaGraphLaunch(runnable, stream);
  }
  float first = 0;
  cudaMemcpyAsync(&first, values, sizeof first, cudaMemcpyDefault, stream);
  cudaStreamSynchronize(stream);
  std::printf("%g\n", first);
}

int main(int count, char** words) {
  const std::string kernel = words[1];
  if (kernel == "blur") launch_blur();
  if (kernel == "drift") launch_drift();
  if (kernel == "clustered") launch_clustered();
  if (kernel == "sample") launch_sample();
  if (kernel == "twice") launch_twice(count > 2 ? words[2] : "device");
  if (kernel == "halve") overloads::halve<<<4, 256>>>(upload(std::vector<Particle>(n, {3})), n);
  if (kernel == "pooled") {
    float* pool = upload(ramp(3 * n));
    pooled<<<4, 256>>>(pool + 2 * n, pool + 3 * n, pool + n, reinterpret_cast<int*>(pool));
  }
  if (kernel == "together") {
    float* buffers[]{upload(std::vector<float>(n)), upload(ramp())};
    void* arguments[]{&buffers[0], &buffers[1]};
    cudaLaunchCooperativeKernel(together, 4, 256, arguments);
  }
  const cudaError_t error = cudaDeviceSynchronize();
  return error != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
