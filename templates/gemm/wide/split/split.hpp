// Split math for the wide types. Each template is unfit for any other math.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm::wide {

/// c64 as a real product of twice the N and K, on the f32 families `hopper` and `mma`.
std::unique_ptr<const Template> make_real_hopper(const Gemm& gemm, const DeviceFacts& device);
std::unique_ptr<const Template> make_real_mma(const Gemm& gemm, const DeviceFacts& device);

/// Any wide type as exact products of residues, on the int8 tensor cores of sm_90.
std::unique_ptr<const Template> make_int8(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm::wide
