// A cluster whose size is given at launch. Without one, and before sm_90, each block is a cluster by itself.
#pragma once

#include "ptx/types.cuh"

struct LaunchedCluster {
  u32 index = blockIdx.x;
  u32 count = gridDim.x;
  u32 blocks = 1;
  u32 rank = 0;

  DEVICE LaunchedCluster() {
#if __CUDA_ARCH__ >= 900
    asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
    asm("mov.u32 %0, %%nclusterid.x;" : "=r"(count));
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
#endif
  }

  /// A barrier for all its threads, after which each sees what the others wrote to shared memory.
  DEVICE void sync() const {
#if __CUDA_ARCH__ >= 900
    if (blocks > 1) {
      asm volatile("barrier.cluster.arrive.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
      return;
    }
#endif
    __syncthreads();
  }

  /// A barrier after which no thread still reads shared memory, provided that each has used what it read. It does not
  /// wait for stores to global memory, as `sync` would.
  DEVICE void sync_readers() const {
#if __CUDA_ARCH__ >= 900
    if (blocks > 1) {
      asm volatile("barrier.cluster.arrive.relaxed.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
      return;
    }
#endif
    __syncthreads();
  }

  /// The same shared variable in another block, which must not exit while it is read.
  template <class T>
  static DEVICE const T& in_block(const T& variable, [[maybe_unused]] u32 block) {
    const T* address = &variable;
#if __CUDA_ARCH__ >= 900
    asm("mapa.u64 %0, %1, %2;" : "=l"(address) : "l"(&variable), "r"(block));
#endif
    return *address;
  }
};
