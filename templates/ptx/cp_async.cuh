// Copies from global to shared memory that bypass registers: sm_80 and later.
#pragma once

#include "ptx/types.cuh"

/// Starts a copy. If the source is not `present`, it is not read and zeros are written.
template <int bytes>
DEVICE void cp_async(void* destination, const void* source, bool present) {
  // Only 16-byte copies may skip L1.
  if constexpr (bytes == 16) {
    asm volatile(
        "{\n.reg .pred absent;\nsetp.eq.u32 absent, %2, 0;\n"
        "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, absent;\n}" ::"r"(shared_address(destination)),
        "l"(source), "r"(u32{present}));
  } else {
    asm volatile(
        "{\n.reg .pred absent;\nsetp.eq.u32 absent, %2, 0;\n"
        "cp.async.ca.shared.global.L2::128B [%0], [%1], %3, absent;\n}" ::"r"(shared_address(destination)),
        "l"(source), "r"(u32{present}), "n"(bytes));
  }
}

/// If `wanted`, starts a copy of 16 bytes, and has L2 fetch the 128 around them. Fetching 256 is slower.
DEVICE void cp_async_if(bool wanted, void* destination, const void* source) {
  asm volatile(
      "{\n.reg .pred p;\nsetp.ne.u32 p, %2, 0;\n@p cp.async.cg.shared.global.L2::128B [%0], [%1], 16;\n}" ::"r"(
          shared_address(destination)),
      "l"(source), "r"(u32{wanted}));
}

/// Starts a copy of the first `bytes` of 16. The rest become zeros.
DEVICE void cp_async_first(void* destination, const void* source, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(destination)), "l"(source),
               "r"(bytes)
               : "memory");
}

/// Closes a group of this thread's copies. The group may be empty.
DEVICE void cp_async_commit() { asm volatile("cp.async.commit_group;"); }

/// Waits for all but this thread's newest `pending` groups. Other threads see the data after a barrier.
template <int pending>
DEVICE void cp_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}
