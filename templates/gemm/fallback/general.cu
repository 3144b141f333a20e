// One thread computes each element of C, straight from global memory. The layout, the epilogue and the kind of batch
// are read at run time, so one binary serves every plain call of a type. With TAKES_PRODUCTS it is a pack's last
// resort, which only applies the epilogue if it is given another kernel's products.
#include "gemm/wide/device/epilogue.cuh"

namespace wide {

/// The epilogue pass has only one load in flight for each thread, so it needs many threads more than an unrolled loop.
constexpr bool saves_registers = TAKES_PRODUCTS && !is_wide<InA> && __CUDA_ARCH__ >= 800;
constexpr int k_unroll = saves_registers ? 1 : 4;

struct Form {
  i64 a_is_k_major;
  i64 b_is_k_major;
  i64 bias;  // As in Bias.
  i64 reads_c;
  i64 activation;  // As in Activation.
  i64 has_pointer_arrays;
  const Sum* products;  // Contiguous, or null.
};

struct RunTimeSteps {
  Bias bias;
  bool reads_c;
  Activation activation;
};

template <class T>
DEVICE T activated(T x, const RunTimeSteps& steps) {
  if constexpr (is_complex<T>) {
    return x;
  } else {
    return activate(x, steps.activation);
  }
}

/// A row of op(A) or a column of op(B).
template <class T>
struct Line {
  const T* first;
  i64 step;
  bool is_conjugated;

  DEVICE Line(const T* matrix, i64 leading, bool is_k_major, i64 index, bool conjugates)
      : first(matrix + index * (is_k_major ? leading : 1)), step(is_k_major ? 1 : leading), is_conjugated(conjugates) {}

  DEVICE Sum operator[](i64 k) const { return conjugated_if(is_conjugated, widen(first[k * step])); }
};

/// Segments of K are summed apart and then added in FP64, so that the error of FP32 sums does not grow with K.
template <class T>
DEVICE T dot(const Line<InA>& row, const Line<InB>& column, i64 depth) {
  constexpr i64 segment_k = 4096;
  Choice<is_complex<T>, c128, f64> total = {};
#pragma unroll 1
  for (i64 first = 0; first < depth; first += segment_k) {
    const i64 end = smaller(first + segment_k, depth);
    T sum = {};
#pragma unroll k_unroll
    for (i64 k = first; k < end; ++k) sum = multiply_add(row[k], column[k], sum);
    if (depth <= segment_k) return sum;
    if constexpr (is_complex<T>) {
      total = total + c128{sum.x, sum.y};
    } else {
      total += sum;
    }
  }
  if constexpr (is_complex<T>) {
    return {static_cast<Real>(total.x), static_cast<Real>(total.y)};
  } else {
    return static_cast<T>(total);
  }
}

// The loops run more than once only in a large epilogue pass, and where the problem is larger than a grid may be.
extern "C" __global__ void __launch_bounds__(256, saves_registers ? 6 : 3)
    gemm_general(Shape shape, InputA a, InputB b, Epilogue epilogue, Conjugates conjugates, Form form) {
  const bool is_listed = form.has_pointer_arrays != 0;
  const EpilogueOp op(epilogue, RunTimeSteps{static_cast<Bias>(form.bias), form.reads_c != 0,
                                             static_cast<Activation>(form.activation)});
#pragma unroll 1
  for (i64 batch = i64{blockIdx.z} * blockDim.z + threadIdx.z; batch < shape.batch;
       batch += i64{gridDim.z} * blockDim.z) {
    const InA* a_matrix = a.matrix(batch, is_listed && shape.k > 0);
    const InB* b_matrix = b.matrix(batch, is_listed && shape.k > 0);
    Out* c_matrix = epilogue.c.matrix(batch, is_listed);
#pragma unroll 1
    for (i64 row = i64{blockIdx.y} * blockDim.y + threadIdx.y; row < shape.m; row += i64{gridDim.y} * blockDim.y) {
#pragma unroll 1
      for (i64 column = i64{blockIdx.x} * blockDim.x + threadIdx.x; column < shape.n;
           column += i64{gridDim.x} * blockDim.x) {
        const Sum sum = TAKES_PRODUCTS && form.products != nullptr
                            ? form.products[(batch * shape.m + row) * shape.n + column]
                            : dot<Sum>({a_matrix, a.leading, form.a_is_k_major != 0, row, conjugates.a()},
                                       {b_matrix, b.leading, form.b_is_k_major != 0, column, conjugates.b()}, shape.k);
        op.store<1>(c_matrix, row, column, &sum);
      }
    }
  }
}

}  // namespace wide
