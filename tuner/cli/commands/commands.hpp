#pragma once

#include "cli/invocation.hpp"

namespace autotune {

void run_tune(const Invocation& invocation);
void run_bench(const Invocation& invocation);
void run_query(const Invocation& invocation);
void run_compile(const Invocation& invocation);
void run_list(const Invocation& invocation);

/// The first argument of this program's own helper processes.
inline constexpr const char* compiler_role = "--internal-compiler";
inline constexpr const char* worker_role = "--internal-worker";

/// The databases' winners. A database that the user named and that does not open is bad input.
Winners read_winners(const Invocation& invocation);

/// The GPU that --device, --gpu or --arch names.
DeviceFacts chosen_gpu(const Invocation& invocation, const Winners& winners);

/// The cases' problems, each once.
std::vector<gemm::Gemm> distinct_problems(const Invocation& invocation);

/// Calls `work` with each of those. Of two maths that the user did not choose between, one may have no valid config.
/// Any other failure of a problem is thrown, or with a workload returned once the rest is done.
std::vector<FailedCase> for_each_problem(const Invocation& invocation,
                                         const std::function<void(const gemm::Gemm&)>& work);

}  // namespace autotune
