"""A CuPy program for `autotune capture`. Its kernels' arrays lie in one block of CuPy's pool."""

import cupy

SOURCE = """
extern "C" __global__ void scale(float* out, const float* in, const int* index, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[index[i]] * FACTOR;
}
"""

n = 1000
block = cupy.empty(1 << 20, cupy.uint8)
del block
values = cupy.arange(n, dtype=cupy.float32)
index = cupy.arange(n, dtype=cupy.int32)[::-1].copy()
out = cupy.zeros(n, cupy.float32)

# Two kernels share a name, and the one that is compiled first runs first.
kernels = [cupy.RawKernel(SOURCE, "scale", options=(f"-DFACTOR={factor}",)) for factor in (3, 5)]
for kernel in kernels:
    kernel.compile()
for kernel in kernels:
    kernel((4,), (256,), (out, values, index, cupy.int32(n)))

halve = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x / 2", "halve")
print(halve(out)[0])
