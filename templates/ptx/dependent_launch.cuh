// Programmatic dependent launch. Before sm_90 kernels of a stream never overlap, so there is nothing to do.
#pragma once

#include "ptx/types.cuh"

/// Returns once the stream's earlier kernels have ended and their writes are visible.
/// No global memory may be read or written before it, though L2 may be asked to fetch it.
DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Lets the stream's next kernel run as far as its own wait. Orders no memory.
DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
