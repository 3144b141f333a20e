#include "ptx/dependent_launch.cuh"

/// Zeroes a dynamic schedule's counter. Unlike a memset, a kernel lets the product start up while it runs.
extern "C" __global__ void clear_counter(u32* counter) {
  let_next_kernel_start();
  wait_for_earlier_kernels();
  *counter = 0;
}
