#pragma once

#include <autotune/autotune.h>

#include "gemm/problem/gemm.hpp"

namespace autotune {

/// A caller's arguments, checked and turned row-major.
struct GemmCall {
  gemm::Gemm problem;
  std::array<uint64_t, gemm::SlotCount> slots{};

  bool is_empty() const { return problem.shape.m == 0 || problem.shape.n == 0 || problem.shape.batch == 0; }
};

enum class Pointers : uint8_t { Required, MayBeNull };

/// Throws a BadInput failure that names the field. Allocates only then.
GemmCall read_call(const autotune_gemm_args& args, Pointers pointers, const autotune_groups* groups = nullptr);

}  // namespace autotune
