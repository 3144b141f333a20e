// The problems that decide which binaries a pack holds, and the kernels whose ids show that a release has changed them.
#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

PackSamples samples();

/// One kernel of each template. Their ids change with the macros and options that the templates are compiled with.
std::vector<Kernel> sample_kernels();

/// A product that is not plain. Its last resort serves every such product.
Gemm linear_sample();

/// As `sample_kernels`, for the templates in gemm/linear/.
std::vector<Kernel> linear_sample_kernels();

/// The kernels of each template's first default for that problem.
std::vector<Kernel> first_default_kernels(const Gemm& gemm);

}  // namespace autotune::gemm
