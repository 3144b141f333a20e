// Copies an array, with neighbouring threads `stride` elements apart. Each row of the grid makes one pass over it, so
// every stride copies the same bytes.
extern "C" __global__ void strided_copy(float* out, const float* in, long long n) {
  const long long index = (static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x) * stride + blockIdx.y;
  if (index < n) out[index] = in[index];
}
