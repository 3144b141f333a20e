// Copies of contiguous bytes by the tensor memory accelerator: sm_90 and later.
#pragma once

#include "ptx/barrier.cuh"

/// Starts a load whose bytes complete on `arrived`. The addresses and the size must be multiples of 16.
DEVICE void bulk_load(void* destination, const void* source, int bytes, Barrier& arrived) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(destination)),
               "l"(source), "r"(bytes), "r"(shared_address(&arrived))
               : "memory");
}
