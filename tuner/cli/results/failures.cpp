#include "cli/results/failures.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "text/format.hpp"

namespace autotune {
namespace {

constexpr size_t most_listed = 20;

}  // namespace

std::vector<FailedCase> for_each_problem(const Workload& workload, const DeviceFacts& device,
                                         const std::function<void(const Case&)>& work) {
  const std::vector<Case> problems = workload.distinct();
  Failures failures(device.name);
  for (const Case& problem : problems) {
    try {
      work(problem);
    } catch (const Failure& failure) {
      failures.add(problem, failure);
      if (problems.size() > 1) note(fmt::format("Skipping {}: {}", problem.name().text(), failure.what()));
    }
  }
  return failures.among(workload.cases);
}

void throw_if_any(const Workload& workload, const std::vector<FailedCase>& failed, size_t kinds_of_gpu) {
  if (failed.empty()) return;
  std::fflush(stdout);  // Keeps the error after the report when both streams go to one file.
  if (workload.list_name.empty() && kinds_of_gpu == 1) throw Failure(failed[0].failure);
  std::string text = fmt::format("{} of {} cases failed:", failed.size(), workload.cases.size() * kinds_of_gpu);
  for (const auto& [asked, gpu, failure] : std::span(failed).first(std::min(failed.size(), most_listed))) {
    text += fmt::format("\n  {}{}{}: {}", asked.line > 0 ? fmt::format("{}:{}: ", *asked.file, asked.line) : "",
                        asked.name().text(), kinds_of_gpu > 1 ? " on " + gpu : "", failure.what());
  }
  if (failed.size() > most_listed)
    text += fmt::format("\n  and {} more, which the report lists", failed.size() - most_listed);
  throw Failure(Cause::Internal, text);
}

}  // namespace autotune
