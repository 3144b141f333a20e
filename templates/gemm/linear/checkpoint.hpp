// Reorders a checkpoint's quantized tensors into the layout that the kernels read.
#pragma once

#include "core/operation.hpp"
#include "gemm/problem/weights.hpp"

namespace autotune::gemm {

struct Checkpoint {
  /// In the order of the C API's constants, and of `Layout` in reorder.cu.
  enum class Layout : uint8_t { CompressedTensors, Gptq, GptqV2, Awq, Mxfp4, Fp8 };

  /// What a call of `plan` puts in its slots.
  enum Slot : size_t { Values, Scales, Zeros, Reordered, TensorCount };

  Layout layout = Layout::CompressedTensors;
  ElementType scale_type = ElementType::F16;
  bool has_zeros = false;
  int64_t n = 0;
  int64_t k = 0;
  int64_t count = 1;
  int64_t scale_k = 128;  // The inputs, and the outputs, that share a scale.
  int64_t scale_n = 1;

  /// Why this checkpoint cannot be read, if it cannot. Call the other functions only on one that can.
  Objection why_unsupported() const;

  WeightFormat format() const;
  int64_t bytes() const { return count * format().bytes(n, k); }

  /// One binary serves every checkpoint.
  Plan plan(const DeviceFacts& device) const;
};

}  // namespace autotune::gemm
