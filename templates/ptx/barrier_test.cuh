// Waiting on an mbarrier in two steps, so that other work hides the first one's latency: sm_90 and later.
#pragma once

#include "ptx/barrier.cuh"

/// Whether the phase with this parity has ended. If so, it orders memory as `Barrier::wait` does.
DEVICE bool has_ended(const Barrier& barrier, u32 parity) {
  u32 ended;
  asm volatile("{\n.reg .pred p;\nmbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2;\nselp.u32 %0, 1, 0, p;\n}"
               : "=r"(ended)
               : "r"(shared_address(&barrier)), "r"(parity)
               : "memory");
  return ended != 0;
}

/// `Barrier::wait`, unless `has_ended` was true.
DEVICE void wait_unless(bool ended, Barrier& barrier, u32 parity) {
  asm volatile(
      "{\n"
      ".reg .pred p;\n"
      "setp.ne.u32 p, %2, 0;\n"
      "@p bra done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
      "@!p bra again;\n"
      "done:\n"
      "}" ::"r"(shared_address(&barrier)),
      "r"(parity), "r"(u32{ended})
      : "memory");
}
