#include "cublas/serve.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "cublas/lt_product.hpp"
#include "cublas/stored_algorithm.hpp"

namespace autotune::cublas {
namespace {

/// Set once the library has refused the GPU, since each refusal takes microseconds.
std::atomic<bool> has_no_gpu = false;

/// A complex algorithm might use three real products in place of four, which is less exact. Arrays of pointers are not
/// described to cuBLASLt. The algorithm was found for an aligned bias, and a problem does not record that alignment.
bool takes_stored_algorithm(const Call& call) {
  return !is_complex(call.input_type) && call.args.pointer_arrays == 0 &&
         std::bit_cast<uintptr_t>(call.args.bias) % 16 == 0;
}

/// Returns false, having queued nothing, if the algorithm is of another version, needs more workspace or is refused.
bool run_stored_algorithm(const RealLt& lt, const char* text, const Call& call) {
  const std::optional<StoredAlgorithm> stored = StoredAlgorithm::parse(text);
  const auto [address, bytes] = call.workspace.value_or(Workspace());
  // A cuBLAS handle is also a cuBLASLt handle.
  return stored && stored->version == lt.version && stored->workspace_bytes <= bytes &&
         LtProduct(lt, call.args).run(call.handle, stored->algorithm, address, bytes, call.stream) == Success;
}

/// The caller's workspace is all the scratch that the call may use. But whoever permits `split` also permits its copies
/// of A and B, which no cuBLAS workspace is sized for.
void set_math(Call& call, int32_t math, int32_t asked_math) {
  call.args.math = math;
  if (!call.workspace || math != asked_math) return;
  // To the C API, no scratch at all is an empty workspace at any address but null.
  call.args.workspace = call.workspace->bytes > 0 ? call.workspace->address : std::bit_cast<void*>(uintptr_t{256});
  call.args.workspace_bytes = call.workspace->bytes;
}

Attempt attempt_call(const Call& call, const Settings& settings, const RealLt& lt) {
  const Runtime& runtime = settings.runtime;
  const autotune_gemm_args& args = call.args;
  const int32_t math = args.math;
  autotune_verdict verdict = AUTOTUNE_VERDICT_INIT;
  if (settings.serves_always) verdict.outcome = AUTOTUNE_OUTCOME_QUEUED;
  const autotune_status status = settings.serves_always
                                     ? runtime.gemm(runtime.library, &args, call.stream)
                                     : runtime.gemm_if_faster(runtime.library, &args, call.stream, &verdict);
  if (status == AUTOTUNE_ERROR_INVALID_ARGUMENT) return {.fate = Fate::EmptyOrInvalid, .math = math};
  if (status != AUTOTUNE_OK) {
    if (status == AUTOTUNE_ERROR_NO_GPU) has_no_gpu = true;
    const bool may_have_changed_c =
        verdict.outcome == AUTOTUNE_OUTCOME_QUEUED && status == AUTOTUNE_ERROR_CUDA && args.beta != 0;
    warn(runtime.last_error() + std::string(may_have_changed_c ? "" : "; using cuBLAS"));
    return {.math = math, .may_have_changed_c = may_have_changed_c};
  }

  const double cublas_seconds = verdict.seconds * verdict.speedup;
  Attempt attempt{.forecast = {verdict.speedup_basis, cublas_seconds, verdict.speedup}, .math = math};
  const bool has_algorithm = *verdict.algorithm != '\0' && takes_stored_algorithm(call) &&
                             cublas_seconds * (verdict.algorithm_speedup - 1) > call.algorithm_overhead_seconds;
  attempt.is_final = verdict.is_final != 0 && !has_algorithm;
  if (verdict.outcome == AUTOTUNE_OUTCOME_QUEUED) {
    attempt.fate = Fate::Served;
  } else if (has_algorithm && run_stored_algorithm(lt, verdict.algorithm, call)) {
    attempt.fate = Fate::StoredAlgorithm;
    attempt.forecast = {verdict.speedup_basis, cublas_seconds * verdict.algorithm_speedup, verdict.algorithm_speedup};
  } else if (verdict.outcome == AUTOTUNE_OUTCOME_NOT_FASTER) {
    attempt.fate = Fate::NotFaster;
  } else if (verdict.outcome == AUTOTUNE_OUTCOME_WORKSPACE) {
    attempt.fate = Fate::SmallWorkspace;
  } else if (verdict.outcome == AUTOTUNE_OUTCOME_UNKNOWN) {
    const bool is_empty = std::min({args.m, args.n, args.k, args.batch}) == 0 || args.alpha == 0;
    attempt.fate = is_empty ? Fate::EmptyOrInvalid : Fate::NotMeasured;
  }
  return attempt;
}

/// The least exact math that the user permits in place of the call's. Only real f32 is ever given TF32, and not in
/// arrays of pointers, for which no kernel has it.
int32_t permitted_math(const Call& call, const Settings& settings) {
  if (call.args.math != AUTOTUNE_MATH_FMA || !(is_single(call.input_type) || is_double(call.input_type)))
    return call.args.math;
  const bool has_tf32 = call.input_type == R32F && call.args.pointer_arrays == 0;
  return std::min<int32_t>(settings.permitted_math(), has_tf32 ? AUTOTUNE_MATH_TF32 : AUTOTUNE_MATH_SPLIT);
}

/// A permission for one kind of math covers the more exact kinds, which are numbered before it. If none is faster, the
/// result is that of the first.
Attempt try_permitted_maths(Call& call, const Settings& settings, const RealLt& lt) {
  const int32_t asked_math = call.args.math;
  const auto try_math = [&](int32_t math) {
    set_math(call, math, asked_math);
    return attempt_call(call, settings, lt);
  };
  Attempt first = try_math(permitted_math(call, settings));
  if (first.is_over()) return first;
  for (int32_t math = first.math - 1; math >= asked_math; --math) {
    const Attempt next = try_math(math);
    if (next.is_over()) return next;
    first.is_final &= next.is_final;
  }
  return first;
}

}  // namespace

Attempt try_to_serve(Call& call, const Settings& settings, const RealLt& lt) {
  if (call.obstacle || settings.runtime.library == nullptr || has_no_gpu)
    return {.fate = call.obstacle.value_or(Fate::Failed), .math = call.args.math};
  return try_permitted_maths(call, settings, lt);
}

std::optional<int> conclude(Call& call, const Attempt& attempt) {
  if (logs_calls()) {
    call.args.math = attempt.math;
    log_call({call.kind(), call.input_type, attempt.fate}, attempt.forecast);
  }
  if (!attempt.is_over()) return std::nullopt;
  return attempt.may_have_changed_c ? ExecutionFailed : Success;
}

}  // namespace autotune::cublas
