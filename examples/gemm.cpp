// Multiplies two 2048x2048 matrices of ones, with the kernel that `autotune --shape 2048x2048x2048` stored.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <autotune/autotune.hpp>
#include <cstdio>

int main() try {
  constexpr int64_t n = 2048;
  float* data = nullptr;
  if (const auto error = cudaMallocManaged(reinterpret_cast<void**>(&data), 3 * n * n * sizeof(float))) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
  std::fill_n(data, 2 * n * n, 1.0F);

  const autotune::Library library;
  autotune_gemm_args g = AUTOTUNE_GEMM_INIT;
  g.m = g.n = g.k = n;
  g.a = data, g.b = data + n * n, g.c = data + 2 * n * n;
  library.gemm(g);

  if (const auto error = cudaDeviceSynchronize()) throw std::runtime_error(cudaGetErrorString(error));
  const bool is_tuned = library.select(g).match == AUTOTUNE_MATCH_EXACT;
  std::printf("C[0][0] = %g, by the %s\n", data[2 * n * n], is_tuned ? "stored winner" : "best forecast");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
