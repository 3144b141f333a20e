// Each block of a cluster loads a tile by TMA, and stores its neighbour's as halves.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_fp16.h>

#include <cuda/ptx>

__global__ void swap_tiles(__half* out, const __grid_constant__ CUtensorMap map, int cols) {
  alignas(128) __shared__ float staged[tile][tile];
  __shared__ uint64_t barrier;
  const cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  namespace ptx = cuda::ptx;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&barrier, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barrier, sizeof staged);
    const int corner[] = {static_cast<int>(blockIdx.x * tile), static_cast<int>(blockIdx.y * tile)};
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, staged, &map, corner, &barrier);
    while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {
    }
  }
  cluster.sync();
  const float* theirs = cluster.map_shared_rank(&staged[0][0], cluster.block_rank() ^ 1);
  for (int i = threadIdx.x; i < tile * tile; i += blockDim.x)
    out[((blockIdx.y ^ 1) * tile + i / tile) * cols + blockIdx.x * tile + i % tile] = __float2half(theirs[i]);
  cluster.sync();
}

__global__ void convert(__half* out, const float* in) { out[blockIdx.x] = __float2half(in[blockIdx.x]); }
