#include "schedule/shape_checks.hpp"

#include "process/interrupt.hpp"
#include "schedule/entry.hpp"

namespace autotune {
namespace {

using Kind = ShapeChecks::Result::Kind;

ShapeChecks::Result result_at(const Problem& problem, Kind kind, const std::string& cause) {
  return {kind, describe_fault({.low = to_text(problem.sizes), .message = cause})};
}

double volume_of(const Problem& problem) {
  double volume = 1;
  for (const int64_t size : numbers_in(problem.sizes)) volume *= static_cast<double>(size);
  return volume;
}

}  // namespace

Problem ShapeChecks::problem_at(const Sizes& sizes) const {
  Problem problem = job_.problem;
  for (size_t i = 0; i < sizes.size(); ++i) problem.sizes[i].value = sizes[i];
  return problem;
}

Problem ShapeChecks::problem_of(const std::string& config, const Sizes& sizes) const {
  return job_.operation.for_config(problem_at(sizes), parse_settings(config));
}

bool ShapeChecks::allows(const std::string& config, const Sizes& sizes) const {
  try {
    return !job_.operation.templates(problem_at(sizes), job_.device).at(0)->why_refused(parse_settings(config));
  } catch (const Failure&) {
    return false;  // The manifest was not written for such a shape.
  }
}

std::optional<double> ShapeChecks::bytes_at(const std::string& config, const Sizes& sizes) const {
  try {
    double bytes = 0;
    for (const Buffer& buffer : job_.operation.test_case(problem_of(config, sizes), job_.device).buffers)
      bytes += static_cast<double>(buffer.bytes());
    return bytes;
  } catch (const Failure&) {
    return std::nullopt;
  }
}

const ShapeChecks::Result& ShapeChecks::check(const std::string& config, const Sizes& sizes) {
  if (const auto known = results_.find({config, sizes}); known != results_.end()) return known->second;
  throw_if_interrupted();
  const Problem problem = problem_of(config, sizes);
  const VerificationRecord record = log_.record_of(config);
  const VerificationRecord::Fault* fault = record.fault_at(problem.sizes);
  // A fault without `stored_at` was found in this run.
  const bool is_settled = fault != nullptr && (fault->is_final || fault->stored.stored_at.empty());
  Result result = is_settled ? Result{Kind::Failed, describe_fault(fault->stored)} : run(config, problem);
  const auto is_here = [&](const VerificationRecord::Fault& each) { return each.sizes == problem.sizes; };
  if (result.kind == Kind::Passed && std::ranges::any_of(record.faults(), is_here))
    log_.add(make_verification(job_.operation, problem, job_.device, config, db::Verification::passed, ""));
  return results_[{config, sizes}] = std::move(result);
}

ShapeChecks::Result ShapeChecks::run(const std::string& config, const Problem& problem) {
  const Templates templates = job_.operation.templates(problem, job_.device);
  const Submission submission({*templates.at(0), parse_settings(config), services_.builder}, services_.builder);
  if (const std::string log = submission.build.failure_log(); !log.empty())
    return result_at(problem, Kind::Unknown, log);
  if (const auto cause = why_unprepared(problem)) return result_at(problem, Kind::Unknown, *cause);

  const double growth = std::clamp(volume_of(problem) / volume_of(job_.problem), 1.0, 16.0);
  const Outcome outcome =
      services_.measurer.verify(submission.contestant(), submission.entry.time_limit(job_.options) * growth);
  throw_if_interrupted();
  if (outcome.status == Status::OutOfMemory) return result_at(problem, Kind::Unknown, outcome.message);
  if (outcome.status != Status::Timed)
    return result_at(problem, Kind::Failed, log_.add_failure(problem, config, outcome.status, outcome.message));

  if (problem.sizes == job_.problem.sizes) unwritten_[config] = outcome.unwritten;
  if (!job_.operation.test_case(problem, job_.device).is_default_the_reference) return {};
  // Agreeing with the default config proves nothing if that skips elements here which it normally writes.
  for (const auto& [output, elements] : outcome.unwritten) {
    if (!unwritten_[config].contains(output)) return result_at(problem, Kind::Unknown, elements);
  }
  return {};
}

std::optional<std::string> ShapeChecks::why_unprepared(const Problem& problem) {
  const std::pair key{numbers_in(problem.sizes), to_text(problem.details)};
  if (const auto known = unprepared_.find(key); known != unprepared_.end()) return known->second;
  try {
    constexpr TimingMethod untimed{.cache = CacheMode::Warm, .separate_calls = false};
    services_.measurer.prepare(problem, problem == job_.problem ? job_.options.method : untimed);
    return std::nullopt;
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::Interrupted || failure.cause() == Cause::NoGpu) throw;
    log_.blame_reference(problem, failure);
    const std::string cause = failure.what();
    return unprepared_[key] = cause.substr(0, cause.find(". "));  // Later sentences are advice for a tuned shape.
  }
}

}  // namespace autotune
