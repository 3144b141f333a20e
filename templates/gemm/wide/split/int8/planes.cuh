// What the kernels of a product by residues share: how the residues lie in scratch, and the guard's flag.
#pragma once

#include "gemm/wide/split/int8/modular.cuh"

constexpr int moduli = MODULI;

/// The real numbers in an element. Each modulus has as many planes of residues.
constexpr int parts = PARTS;

/// A plane of an input's residues is [step][line][step_k] signed bytes, so each of a tile's stages is contiguous.
constexpr int step_k = 128;

/// A plane of C's residues is [strip][group][lane] vectors of 16 unsigned bytes, in the order of wgmma's sums.
constexpr int strip_rows = 16;
constexpr int group_columns = 32;

struct Moduli {
  Modulus at[moduli];
};

DEVICE u32 low_bytes(const u32 (&values)[4]) {
  return __byte_perm(__byte_perm(values[0], values[1], 0x40), __byte_perm(values[2], values[3], 0x40), 0x5410);
}

/// Set by the first pass if the native kernel must compute the call. The other launches then return at once.
struct Refusal {
  u32* flag;

  /// Called by whole warps. The vote tells the compiler that a warp does not diverge on the answer.
  DEVICE bool is_set() const { return __all_sync(~0U, __ldcg(flag) == 0) == 0; }
};
