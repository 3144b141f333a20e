// Barriers in shared memory and across a cluster: sm_90 and later.
#pragma once

#include "ptx/types.cuh"

/// The address of the same shared variable in another block of the cluster.
DEVICE u32 address_in_block(const void* variable, u32 rank) {
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(variable)), "r"(rank));
  return address;
}

/// An mbarrier. A phase ends when all its arrivals, and all the bytes announced to it, have come.
struct Barrier {
  u64 state;

  DEVICE void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }

  DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  /// Arrives, and announces bytes that TMA will deliver in this phase.
  DEVICE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  /// Keeps the phase from ending until this thread's cp.async copies so far are done. It is not an arrival.
  DEVICE void expect_copies() {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(shared_address(this)) : "memory");
  }

  /// Arrives on this barrier in another block of the cluster, which must not have exited.
  DEVICE void arrive_in_block(u32 rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address_in_block(this, rank)) : "memory");
  }

  /// Waits for the end of the phase with this parity. A new barrier counts as having just ended an odd phase.
  DEVICE void wait(u32 parity) {
    // The loop stays inside the statement: a branch that the compiler takes for divergent would serialise wgmma.
    asm volatile(
        "{\n"
        ".reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again;\n"
        "}" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }
};

/// Starts to write four values to another block of the cluster. The bytes complete on that block's `arrived`.
DEVICE void send_to_block(u32 rank, Vector<float, 4>& slot, const float* values, Barrier& arrived) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
                   address_in_block(&slot, rank)),
               "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]), "r"(address_in_block(&arrived, rank))
               : "memory");
}

/// True in one lane, the same each time. The compiler then knows that the lane is alone, and needs no loop over lanes
/// around a TMA instruction. Synchronises the warp.
DEVICE bool elect_one() {
  u32 elected;
  asm volatile("{\n.reg .pred one;\nelect.sync _|one, 0xffffffff;\nselp.u32 %0, 1, 0, one;\n}" : "=r"(elected));
  return elected != 0;
}

/// If `wanted`, waits at a named barrier until `threads` threads have arrived.
template <int threads>
DEVICE void named_sync(int number, bool wanted = true) {
  asm volatile("{\n.reg .pred p;\nsetp.ne.u32 p, %0, 0;\n@p bar.sync %1, %2;\n}" ::"r"(u32{wanted}), "r"(number),
               "n"(threads)
               : "memory");
}

/// As `named_sync`, for a barrier at which warps wait in different branches. bar.sync requires a single instruction.
template <int threads, int number>
DEVICE void named_sync_unaligned() {
  asm volatile("barrier.sync %0, %1;" ::"n"(number), "n"(threads) : "memory");
}

/// If `wanted`, arrives at a named barrier without waiting.
template <int threads>
DEVICE void named_arrive(int number, bool wanted = true) {
  asm volatile("{\n.reg .pred p;\nsetp.ne.u32 p, %0, 0;\n@p bar.arrive %1, %2;\n}" ::"r"(u32{wanted}), "r"(number),
               "n"(threads)
               : "memory");
}

/// Makes this thread's `Barrier::init` calls visible to the cluster at its next barrier.
DEVICE void fence_barrier_init() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

/// Arrives at the cluster's barrier. Orders no memory.
DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }

/// Returns when every thread of the cluster has arrived or exited.
DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
