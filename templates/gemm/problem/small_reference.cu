// The reference for batches of small matrices, which would leave most of a tile empty: a thread for each element.
#include "gemm/problem/reference.cuh"

extern "C" __global__ void __launch_bounds__(256)
    gemm_small_reference(Shape shape, Matrix<A_TYPE> a, Matrix<B_TYPE> b, Epilogue epilogue, Tolerance tolerance,
                         double* expected, float* allowed) {
  for (i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x; index < shape.batch * shape.m * shape.n;
       index += i64{gridDim.x} * blockDim.x) {
    const i64 batch = index / (shape.m * shape.n);
    const i64 row = index / shape.n % shape.m;
    const i64 column = index % shape.n;
    double sum = 0;
    double magnitudes = 0;
    for (i64 k = 0; k < shape.k; ++k) {
      const double x = float(a.data[A_K_MAJOR ? a.index(batch, row, k) : a.index(batch, k, row)]);
      const double y = float(b.data[B_K_MAJOR ? b.index(batch, column, k) : b.index(batch, k, column)]);
      sum += x * y;
      magnitudes += fabs(x * y);
    }
    finish({sum, magnitudes}, batch, row, column, epilogue, tolerance, {expected, allowed});
  }
}
