// C = alpha A B + beta C for contiguous rows, in two launches with scratch between them.

extern "C" __global__ void multiply(float* partials, const float* a, const float* b, int m, int n, int k) {
  const int row = blockIdx.y * tile + threadIdx.y;
  const int column = blockIdx.x * tile + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = blockIdx.z; i < k; i += slices) sum += a[row * k + i] * b[i * n + column];
  partials[(blockIdx.z * m + row) * n + column] = sum;
}

extern "C" __global__ void finish(float* c, const float* partials, float alpha, float beta, int m, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  float sum = 0;
  for (int slice = 0; slice < slices; ++slice) sum += partials[slice * m * n + i];
  c[i] = alpha * sum + (beta == 0 ? 0 : beta * c[i]);
}
