#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// The buffers that candidates run on, and the reference launch that their results are checked against.
TestCase test_case(const Gemm& gemm, const DeviceFacts& device);

/// The slots to which a reference writes.
inline constexpr size_t expected_slot = SlotCount;
inline constexpr size_t allowed_slot = SlotCount + 1;

/// A test case's A, B, C, bias, alpha and beta, without scales or a reference.
TestCase test_operands(const Gemm& gemm);

/// A reference's `Tolerance`.
Words tolerance_words(const Gemm& gemm);

}  // namespace autotune::gemm
