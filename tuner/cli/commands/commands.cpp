#include "cli/commands/commands.hpp"

#include <fmt/format.h>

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

void for_each_problem(const Invocation& invocation, const std::function<void(const gemm::Gemm&)>& work) {
  size_t skipped = 0;
  for (const gemm::Gemm& problem : invocation.problems) {
    try {
      work(problem);
    } catch (const Failure& failure) {
      if (failure.cause() != Cause::BadInput || ++skipped == invocation.problems.size()) throw;
      note(fmt::format("Skipping {}: {}", format_type(problem), failure.what()));
    }
  }
}

}  // namespace autotune
