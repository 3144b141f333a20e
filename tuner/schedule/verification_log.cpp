#include "schedule/verification_log.hpp"

#include <fmt/core.h>

#include <set>

namespace autotune {

std::vector<db::Verification> stored_verifications(const db::Database& database, const Winners& others,
                                                   std::string_view operation) {
  std::vector<db::Verification> all = database.verifications(operation);
  std::ranges::copy(others.verifications(), std::back_inserter(all));
  return all;
}

VerificationLog::VerificationLog(const TuneJob& job, const TunerServices& services)
    : job_(job),
      database_(services.database),
      all_(stored_verifications(database_, services.other_databases, job.problem.operation)),
      committed_(all_.size()) {}

VerificationRecord VerificationLog::record_of(const std::string& config) const {
  return {job_.operation, job_.device, config, all_};
}

std::vector<VerificationRecord::Fault> VerificationLog::faults_here() const {
  if (!job_.operation.verifies_ranges()) return {};
  const std::string sizes = to_text(job_.problem.sizes);
  std::set<std::string> seen;
  std::vector<VerificationRecord::Fault> faults;
  for (const db::Verification& each : all_) {
    if (each.has_passed() || each.low != sizes || !seen.insert(each.config).second) continue;
    const VerificationRecord record = record_of(each.config);
    if (const auto* fault = record.fault_at(job_.problem.sizes)) faults.push_back(*fault);
  }
  return faults;
}

void VerificationLog::add(db::Verification verification) { all_.push_back(std::move(verification)); }

std::string VerificationLog::add_failure(const Problem& problem, const std::string& config, Status status,
                                         const std::string& message) {
  constexpr std::array implicating{Status::WrongAnswer, Status::Crashed, Status::TimedOut, Status::Disputed};
  if (!job_.operation.verifies_ranges() || std::ranges::count(implicating, status) == 0) return message;
  std::vector blamed{config};
  std::string text = message;
  if (status == Status::Disputed) {
    blamed.push_back(default_config_of(job_, job_.operation.for_config(problem, parse_settings(config))).value());
    text = fmt::format("the config {} writes {} that the default config {} does not", config, message, blamed[1]);
  }
  for (const std::string& each : blamed)
    add(make_verification(job_.operation, problem, job_.device, each, name_of(status), text));
  return text;
}

bool VerificationLog::blame_reference(const Problem& problem, const Failure& failure) {
  const bool has_run_badly = failure.cause() == Cause::Cuda || failure.cause() == Cause::Internal;
  if (!has_run_badly || !job_.operation.test_case(problem, job_.device).is_default_the_reference) return false;
  add_failure(problem, default_config_of(job_, problem).value(), Status::Crashed, failure.what());
  return true;
}

void VerificationLog::commit() {
  database_.add_verifications(std::span(all_).subspan(committed_));
  committed_ = all_.size();
}

std::optional<std::string> default_config_of(const TuneJob& job, const Problem& problem) {
  const std::vector<Config> defaults = job.operation.templates(problem, job.device).at(0)->defaults();
  return defaults.empty() ? std::nullopt : std::optional(to_text(defaults[0]));
}

}  // namespace autotune
