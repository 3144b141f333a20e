// The problem as a kernel sees it, in any element type and with either kind of batch. The names in the namespace `wide`
// hide those of gemm/device/problem.cuh. Each field of an argument struct takes eight bytes.
#pragma once

#include "gemm/device/problem.cuh"
#include "gemm/wide/device/numbers.cuh"

namespace wide {

using Sum = SumOf<InA>;
using Real = RealOf<InA>;

#ifdef POINTER_ARRAYS
constexpr bool has_pointer_arrays = true;
#else
constexpr bool has_pointer_arrays = false;
#endif

/// The matrices of A, B or C: `batch_stride` elements apart, or listed in an array of pointers.
template <class T>
struct Matrices {
  T* data;
  i64 leading;
  i64 batch_stride;

  /// With pointer arrays this reads global memory, so call it once for a matrix, and only for one that exists. If K is
  /// 0, those of A and B do not.
  DEVICE T* matrix(i64 batch, bool is_listed = has_pointer_arrays) const {
    if (!is_listed) return data + batch * batch_stride;
    // The conversion tells the compiler that the matrix is in global memory, so that no access to it is a generic one.
    // With a plain load here, NVRTC 13.0 never finishes.
    return static_cast<T*>(__cvta_global_to_generic(__ldca(reinterpret_cast<const u64*>(data) + batch)));
  }
};

/// A or B. `mn` is the row of op(A) or the column of op(B).
template <class T, bool k_major>
struct Input : Matrices<const T> {
  DEVICE i64 k_stride() const { return k_major ? 1 : this->leading; }
  DEVICE i64 mn_stride() const { return k_major ? this->leading : 1; }
  DEVICE const T* at(i64 batch, i64 mn, i64 k) const { return this->matrix(batch) + mn * mn_stride() + k * k_stride(); }
};

using InputA = Input<InA, a_k_major>;
using InputB = Input<InB, b_k_major>;

/// Which of the kernel's inputs are conjugated. In a kernel whose operands were swapped, `a` is the call's B.
struct Conjugates {
  i64 bits;

  DEVICE bool a() const { return is_complex<InA> && (bits & (C_TRANSPOSED ? 2 : 1)) != 0; }
  DEVICE bool b() const { return is_complex<InB> && (bits & (C_TRANSPOSED ? 1 : 2)) != 0; }
};

}  // namespace wide
