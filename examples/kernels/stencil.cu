// A weighted sum of each point's 5 x 5 neighbourhood. Points too near the edge to have one, the halo, are not written.
using i64 = long long;

constexpr int radius = 2;
constexpr int span = 2 * radius + 1;

__constant__ float weights[span][span];

__device__ bool is_interior(i64 index, int extent) { return index >= radius && index < extent - radius; }

extern "C" __global__ void __launch_bounds__(block_x* block_y)
    stencil(float* __restrict__ out, const float* __restrict__ in, int rows, int cols) {
  const int first_row = blockIdx.y * tile_rows + threadIdx.y * thread_rows;
  const int col = blockIdx.x * block_x + threadIdx.x;

#if staging_is_shared
  __shared__ float staged[tile_rows + 2 * radius][block_x + 2 * radius];
  for (int y = threadIdx.y; y < tile_rows + 2 * radius; y += block_y) {
    for (int x = threadIdx.x; x < block_x + 2 * radius; x += block_x) {
      // Unsigned, so that one comparison finds both edges.
      const unsigned from_row = blockIdx.y * tile_rows + y - radius;
      const unsigned from_col = blockIdx.x * block_x + x - radius;
      staged[y][x] = from_row < rows && from_col < cols ? in[i64{from_row} * cols + from_col] : 0.0F;
    }
  }
  __syncthreads();
  const auto neighbour = [&](int y, int x) { return staged[threadIdx.y * thread_rows + y][threadIdx.x + x]; };
#else
  // A row past the edge counts only towards sums that are not stored, so any row may stand in for it.
  const auto neighbour = [&](int y, int x) {
    return in[i64{min(max(first_row + y - radius, 0), rows - 1)} * cols + col - radius + x];
  };
#endif
  if (!is_interior(col, cols)) return;

  // Every sum comes before any store, so that the thread's rows share their loads.
  float sums[thread_rows] = {};
#pragma unroll
  for (int y = 0; y < thread_rows + 2 * radius; ++y) {
#pragma unroll
    for (int x = 0; x < span; ++x) {
      const float value = neighbour(y, x);
#pragma unroll
      for (int i = 0; i < thread_rows; ++i) {
        if (y >= i && y < i + span) sums[i] += weights[y - i][x] * value;
      }
    }
  }
#pragma unroll
  for (int i = 0; i < thread_rows; ++i) {
    if (is_interior(first_row + i, rows)) out[i64{first_row + i} * cols + col] = sums[i];
  }
}

extern "C" __global__ void stencil_reference(float* out, const float* in, int rows, int cols) {
  const i64 i = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (!is_interior(i / cols, rows) || !is_interior(i % cols, cols)) return;
  double sum = 0;
  for (int y = 0; y < span; ++y) {
    for (int x = 0; x < span; ++x) sum += double{weights[y][x]} * in[i + i64{y - radius} * cols + x - radius];
  }
  out[i] = static_cast<float>(sum);
}
