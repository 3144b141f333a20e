// Makes a positive definite matrix with cuBLAS, solves a system by cuSOLVER's LU factorisation, and checks the answer.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cusolverDn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { size = 3000 };

static void require(int status) {
  if (status != 0) abort();
}

static void* on_gpu(const void* from, size_t bytes) {
  void* memory = NULL;
  require(cudaMalloc(&memory, bytes));
  require(from != NULL ? cudaMemcpy(memory, from, bytes, cudaMemcpyHostToDevice) : cudaMemset(memory, 0, bytes));
  return memory;
}

int main(void) {
  static float root[size * size];
  static float column_sums[size];
  static float x[size];
  for (int i = 0; i < size * size; ++i) {
    root[i] = (float)(drand48() - 0.5) / 50 + (float)(i % (size + 1) == 0);
    column_sums[i / size] += root[i];
  }
  // The right side is root root' times a vector of ones, so that is the solution.
  for (int i = 0; i < size * size; ++i) x[i % size] += root[i] * column_sums[i / size];

  float* gpu_root = on_gpu(root, sizeof root);
  float* matrix = on_gpu(NULL, sizeof root);
  float* gpu_x = on_gpu(x, sizeof x);
  const float one = 1;
  const float zero = 0;
  cublasHandle_t blas = NULL;
  require(cublasCreate(&blas));
  require(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, size, size, size, &one, gpu_root, size, gpu_root, size, &zero,
                      matrix, size));

  cusolverDnHandle_t solver = NULL;
  int work_count = 0;
  require(cusolverDnCreate(&solver));
  require(cusolverDnSgetrf_bufferSize(solver, size, size, matrix, size, &work_count));
  int* pivots = on_gpu(NULL, size * sizeof(int));
  int* info = on_gpu(NULL, sizeof(int));
  require(cusolverDnSgetrf(solver, size, size, matrix, size, on_gpu(NULL, work_count * sizeof(float)), pivots, info));
  require(cusolverDnSgetrs(solver, CUBLAS_OP_N, size, 1, matrix, size, pivots, gpu_x, size, info));
  require(cudaMemcpy(x, gpu_x, sizeof x, cudaMemcpyDeviceToHost));
  for (int i = 0; i < size; ++i) require(!(fabsf(x[i] - 1) < 1e-3F));
  puts("right");
}
