#include "schedule/ragged.hpp"

#include <fmt/core.h>

#include "core/failure.hpp"
#include "schedule/entry.hpp"

namespace autotune {

std::string why_confined(const TuneJob& job, const Workshop& workshop, const db::Candidate& winner) {
  if (job.operation.is_built_in()) return {};
  bool has_passed = false;
  std::string why_none = "there is no other shape to verify it on";
  for (const Problem& problem : job.operation.ragged_problems(job.problem, job.device, parse_settings(winner.config))) {
    const auto at_shape = [&](const std::string& cause) {
      return fmt::format("at {}, {}", to_text(problem.sizes), cause.substr(0, cause.find('\n')));
    };
    try {
      const Templates templates = job.operation.templates(problem, job.device);
      const Building building(Entry::revive(winner, templates, workshop.builder).value(), workshop.builder);
      if (const std::string log = building.build.failure_log(); !log.empty()) return at_shape(log);
      workshop.measurer.prepare(problem, CacheMode::Warm);
      const Outcome outcome =
          workshop.measurer.measure(building.contestant(), Seconds(0), building.entry.time_limit(job.options), {});
      if (outcome.status != Status::Timed) return at_shape(outcome.message);
      has_passed = true;
    } catch (const Failure& failure) {
      if (failure.cause() == Cause::Interrupted || failure.cause() == Cause::NoGpu) throw;
      // A shape may be too large to hold, or so small that it is all halo. That says nothing of the winner.
      if (failure.cause() != Cause::BadInput && failure.cause() != Cause::OutOfMemory) return at_shape(failure.what());
      why_none = at_shape(failure.what());
    }
  }
  return has_passed ? "" : why_none;
}

}  // namespace autotune
