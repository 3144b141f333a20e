#include "cli/commands/commands.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/format.hpp"
#include "core/failure.hpp"
#include "core/text.hpp"
#include "launch/device.hpp"
#include "select/keys.hpp"

namespace autotune {
namespace {

DeviceFacts stored_gpu(const std::string& part, const Winners& winners) {
  // One name may stand for several SM counts, as with the slices of a partitioned GPU.
  std::map<std::string, db::Gpu> known;
  for (const StoredWinner& stored : winners.all()) {
    const db::Gpu& gpu = stored.winner.key.gpu;
    known.emplace(fmt::format("{} ({} SMs)", gpu.name, gpu.sm_count), gpu);
  }
  if (known.empty()) {
    throw Failure(Cause::BadInput,
                  fmt::format("no GPU '{}' is stored: the databases hold no winners. Use --arch instead", part));
  }
  std::vector<std::string> all;
  std::vector<std::string> containing;
  std::vector<std::string> equal;
  for (const auto& [label, gpu] : known) {
    all.push_back(label);
    if (lower_case(label).find(lower_case(part)) != std::string::npos) containing.push_back(label);
    if (lower_case(gpu.name) == lower_case(part)) equal.push_back(label);
  }
  const std::vector<std::string>& matches = equal.empty() ? containing : equal;
  if (matches.size() == 1) return facts_of(known[matches[0]]);
  throw Failure(Cause::BadInput,
                fmt::format("'{}' matches {} of the stored GPUs: {}", part, matches.empty() ? "none" : "several",
                            fmt::join(matches.empty() ? all : matches, ", ")));
}

gemm::Gemm with_other_math(gemm::Gemm problem) {
  problem.math = problem.math == gemm::Math::Fma ? gemm::Math::Split : gemm::Math::Fma;
  return problem;
}

}  // namespace

Winners read_winners(const Invocation& invocation) {
  try {
    return {invocation.environment.databases, note};
  } catch (const db::Error& error) {
    throw Failure(Cause::BadInput, error.what());
  }
}

DeviceFacts chosen_gpu(const Invocation& invocation, const Winners& winners) {
  if (invocation.typical_gpu) return *invocation.typical_gpu;
  if (invocation.stored_gpu) return stored_gpu(*invocation.stored_gpu, winners);
  return read_facts(device_at(invocation.device));
}

std::vector<gemm::Gemm> distinct_problems(const Invocation& invocation) {
  std::vector<gemm::Gemm> problems;
  std::set<std::string> seen;
  for (const Case& each : invocation.cases) {
    if (seen.insert(format_problem(each.problem)).second) problems.push_back(each.problem);
  }
  return problems;
}

std::vector<FailedCase> for_each_problem(const Invocation& invocation,
                                         const std::function<void(const gemm::Gemm&)>& work) {
  const std::vector<gemm::Gemm> problems = distinct_problems(invocation);
  std::map<std::string, Failure> failures;
  for (const gemm::Gemm& problem : problems) {
    try {
      work(problem);
    } catch (const Failure& failure) {
      const Cause cause = failure.cause();
      const bool goes_on = invocation.workload.empty()
                               ? cause == Cause::BadInput && failures.size() + 1 < problems.size()
                               : cause != Cause::Interrupted && cause != Cause::NoGpu;
      if (!goes_on) throw;
      failures.emplace(format_problem(problem), failure);
      note(fmt::format("Skipping {}: {}", format_problem(problem), failure.what()));
    }
  }

  std::vector<FailedCase> failed;
  for (const Case& each : invocation.cases) {
    const auto found = failures.find(format_problem(each.problem));
    if (found == failures.end()) continue;
    const bool other_math_serves = each.math_left_out && found->second.cause() == Cause::BadInput &&
                                   !failures.contains(format_problem(with_other_math(each.problem)));
    if (!other_math_serves) failed.push_back({each, found->second.what()});
  }
  return failed;
}

}  // namespace autotune
