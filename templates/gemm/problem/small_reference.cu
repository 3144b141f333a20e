// The reference for batches of small matrices, which would leave most of a tile empty: a thread for each element.
#include "gemm/problem/reference.cu"

extern "C" __global__ void __launch_bounds__(side* side)
    gemm_small_reference(Shape shape, Matrix<A_TYPE> a, Matrix<B_TYPE> b, Epilogue epilogue, Tolerance tolerance,
                         double* expected, float* allowed) {
  constexpr Option bias_kind = Option::BIAS, a_scaling = Option::A_SCALING, b_scaling = Option::B_SCALING;
  double scale = epilogue.alpha;
  if (a_scaling == Option::tensor) scale *= *epilogue.scale_a;
  if (b_scaling == Option::tensor) scale *= *epilogue.scale_b;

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
    const i64 at = epilogue.c.index(batch, row, column);
    const double old = READS_C ? double{epilogue.beta} * float(epilogue.c.data[at]) : 0;
    const double bias = bias_kind == Option::none ? 0 : float(epilogue.bias[bias_kind == Option::row ? row : column]);
    const double result = activate(scale * sum + old + bias);
    const double magnitude = fabs(scale) * magnitudes + fabs(old) + fabs(bias);
    expected[at] = result;
    allowed[at] = float(tolerance.of_magnitude * magnitude + tolerance.of_result * fabs(result) + tolerance.absolute);
  }
}
