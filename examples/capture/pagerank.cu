// PageRank on a graph in which most pages have a few links and some have thousands. It is an ordinary CUDA program,
// which knows nothing of autotune; docs/kernels.md tunes it.
//
//   nvcc -O2 -arch=native pagerank.cu -o pagerank && ./pagerank
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#ifndef BLOCK
#define BLOCK 256
#endif

// The threads that share a page: a power of two, up to a warp.
#ifndef LANES
#define LANES 32
#endif

struct Graph {
  int pages;
  const int* first_link;  // The links to page p are those from first_link[p] to first_link[p + 1].
  const int* linking_page;
  const int* out_degree;
  float* share;  // What a page passes along each of its links.
  float* rank;
};

__global__ void divide_ranks(Graph graph) {
  const int page = blockIdx.x * blockDim.x + threadIdx.x;
  if (page < graph.pages) graph.share[page] = graph.rank[page] / max(graph.out_degree[page], 1);
}

__global__ void gather_ranks(Graph graph, float damping) {
  const int page = (blockIdx.x * BLOCK + threadIdx.x) / LANES;
  const int lane = threadIdx.x % LANES;
  float sum = 0;
  if (page < graph.pages) {
    const int end = graph.first_link[page + 1];
    for (int link = graph.first_link[page] + lane; link < end; link += LANES)
      sum += graph.share[graph.linking_page[link]];
  }
  for (int distance = LANES / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance, LANES);
  if (page < graph.pages && lane == 0) graph.rank[page] = 1 - damping + damping * sum;
}

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "pagerank: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class T>
static T* upload(const std::vector<T>& values) {
  T* copy = nullptr;
  check(cudaMalloc(&copy, values.size() * sizeof(T)));
  check(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

// The number of links to a page follows a power law.
static Graph random_graph(int pages) {
  std::mt19937 random(1);
  std::vector<int> first_link{0};
  std::vector<int> linking_page;
  std::vector<int> out_degree(pages);
  for (int page = 0; page < pages; ++page) {
    const double uniform = (random() + 1.0) / 0x1p32;
    for (int links = std::min(4 / std::sqrt(uniform), 2000.0); links > 0; --links) {
      linking_page.push_back(random() % pages);
      ++out_degree[linking_page.back()];
    }
    first_link.push_back(linking_page.size());
  }
  const std::vector<float> ones(pages, 1);
  return {pages, upload(first_link), upload(linking_page), upload(out_degree), upload(ones), upload(ones)};
}

static void iterate(const Graph& graph, int iterations) {
  for (int i = 0; i < iterations; ++i) {
    divide_ranks<<<(graph.pages + 255) / 256, 256>>>(graph);
    gather_ranks<<<(graph.pages * LANES + BLOCK - 1) / BLOCK, BLOCK>>>(graph, 0.85f);
  }
  check(cudaGetLastError());
}

int main() {
  const int iterations = 200;
  const Graph graph = random_graph(2000000);
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  iterate(graph, 10);  // The first launches also load the kernels.
  check(cudaEventRecord(start));
  iterate(graph, iterations);
  check(cudaEventRecord(stop));

  std::vector<float> rank(graph.pages);
  check(cudaMemcpy(rank.data(), graph.rank, rank.size() * sizeof(float), cudaMemcpyDeviceToHost));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  const auto top = std::max_element(rank.begin(), rank.end());
  std::printf("%.1f us an iteration; page %td has the top rank, %.1f\n", 1000 * milliseconds / iterations,
              top - rank.begin(), *top);
}
