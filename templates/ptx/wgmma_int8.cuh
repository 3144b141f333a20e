// Asynchronous products of signed bytes, with exact 32-bit sums: sm_90a only.
#pragma once

#include "ptx/wgmma.cuh"

template <int count>
DEVICE void fence_operand(int (&sums)[count]) {
#pragma unroll
  for (int& sum : sums) asm volatile("" : "+r"(sum)::"memory");
}

/// As `Wgmma`, for K-major operands in shared memory. A source file calls DEFINE_WGMMA_INT8 for each width that it
/// uses.
template <int width>
struct WgmmaInt8;

// clang-format off
#define WGMMA_INT8_SUM(a, b, c, d) , "+r"(sums[a]), "+r"(sums[b]), "+r"(sums[c]), "+r"(sums[d])
#define WGMMA_INT8_STRUCT(width, p0, p1, p2, ...) \
  template <> \
  struct WgmmaInt8<width> { \
    static DEVICE void start(int (&sums)[(width) / 2], u64 a, u64 b, bool add) { \
      asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, %" #p2 ", 0;\n" \
          "wgmma.mma_async.sync.aligned.m64n" #width "k32.s32.s8.s8" \
          " {%0, %1, %2, %3" WGMMA_##width(WGMMA_NAME) "}, %" #p0 ", %" #p1 ", add;\n}" \
          : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) WGMMA_##width(WGMMA_INT8_SUM) \
          : "l"(a), "l"(b), "r"(int{add})); \
    } \
  }
#define WGMMA_INT8_EXPANDED(...) WGMMA_INT8_STRUCT(__VA_ARGS__)
#define WGMMA_INT8_OF(width) WGMMA_INT8_EXPANDED(width, WGMMA_AFTER_##width)
#define DEFINE_WGMMA_INT8(width) WGMMA_INT8_OF(width)
// clang-format on
