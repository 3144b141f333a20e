// Transposes a row-major matrix. Squares of it pass through shared memory, so that reads and writes both coalesce.
using i64 = long long;

extern "C" __global__ void __launch_bounds__(tile* block_y)
    transpose(float* __restrict__ out, const float* __restrict__ in, int rows, int cols) {
  // One extra column puts consecutive rows in different banks.
  __shared__ float square[tile][tile + pad];
  const int first_row = blockIdx.y * tile;
  const int first_col = blockIdx.x * tile;
  const int x = threadIdx.x;

#pragma unroll
  for (int i = 0; i < tile; i += block_y) {
    const int y = i + threadIdx.y;
    if (first_row + y < rows && first_col + x < cols) square[y][x] = in[i64{first_row + y} * cols + first_col + x];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < tile; i += block_y) {
    const int y = i + threadIdx.y;
    if (first_col + y < cols && first_row + x < rows) out[i64{first_col + y} * rows + first_row + x] = square[x][y];
  }
}

extern "C" __global__ void transpose_reference(float* out, const float* in, int rows, int cols) {
  const i64 i = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < i64{rows} * cols) out[i % cols * rows + i / cols] = in[i];
}
