// The tensor memory accelerator, which copies boxes between global and shared memory: sm_90 and later.
#pragma once

#include "ptx/barrier.cuh"

/// A CUtensorMap. Pass it to a kernel as a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  u64 opaque[16];
};

/// A box's first element, from the contiguous dimension outwards.
struct Corner {
  int x;
  int y;
  int z;
};

/// Fetches the descriptor, not the data.
DEVICE void prefetch_tensor_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

/// Starts bringing a box into L2. This may come before `wait_for_earlier_kernels`.
DEVICE void tma_prefetch(const TensorMap& map, Corner corner) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(corner.x),
               "r"(corner.y), "r"(corner.z));
}

/// Starts a load whose bytes complete on `arrived`. Elements outside the tensor come as zeros, and count too.
DEVICE void tma_load(void* destination, const TensorMap& map, Corner corner, Barrier& arrived) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::
          "r"(shared_address(destination)),
      "l"(&map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(shared_address(&arrived))
      : "memory");
}

/// As `tma_load`, to the same place and barrier in each block of the cluster whose bit is set in `blocks`.
DEVICE void tma_multicast(void* destination, const TensorMap& map, Corner corner, Barrier& arrived, u16 blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(destination)),
      "l"(&map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(shared_address(&arrived)), "h"(blocks)
      : "memory");
}

/// Starts a store, clipped to the tensor. Each thread that wrote `source` must have called `fence_for_tma`.
DEVICE void tma_store(const TensorMap& map, Corner corner, const void* source) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
               "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(shared_address(source))
               : "memory");
}

/// Closes a group of this thread's stores.
DEVICE void tma_store_commit() { asm volatile("cp.async.bulk.commit_group;"); }

/// Waits until all but this thread's newest `pending` groups have read their shared memory.
template <int pending>
DEVICE void tma_store_wait() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}

/// Orders this thread's reads and writes of shared memory before later accesses by TMA, which a barrier alone does not.
/// A read can still be in flight after its warp's arrival, so a thread must call this before it frees a stage, unless
/// every value that it read there has gone into a wgmma that has ended. Other arithmetic does not count, since ptxas
/// may move it past the arrival.
DEVICE void fence_for_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Where the byte at `offset` lies in a swizzled box whose rows are `row_bytes` long (32, 64 or 128). Rows of any other
/// length are not swizzled.
template <int row_bytes>
DEVICE u32 swizzled(u32 offset) {
  if (row_bytes != 32 && row_bytes != 64 && row_bytes != 128) return offset;
  return offset ^ ((offset / 128 % (row_bytes / 16)) * 16);
}
