#pragma once

#include "gemm/problem/gemm.hpp"
#include "measure/test_bench.hpp"

namespace autotune {

struct CublasRunner {
  Runner runner;  // Throws if cuBLAS refuses its call.
  std::string name;
  std::string algorithm;  // A `StoredAlgorithm`, if the drop-in may use it.
};

/// cuBLAS's ways of computing a problem, with the same types, accumulation and epilogue and a 32 MiB workspace.
/// `split` is compared with plain FP32 or FP64, and pointer arrays with cublasGemmBatchedEx alone.
struct CublasRunners {
  /// cublasGemmEx, if it takes the problem, and then cuBLASLt's heuristics. So the first is what a program would get.
  std::vector<CublasRunner> list;
  std::string why_none;  // If cuBLAS is not installed or cannot be asked.
};

/// The problem must have no quantized weights, gate or groups.
CublasRunners cublas_runners(const gemm::Gemm& problem, const TestBench& bench);

void preload_cublas();

}  // namespace autotune
