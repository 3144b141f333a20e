#pragma once

#include "schedule/verification_log.hpp"

namespace autotune {

using Sizes = std::vector<int64_t>;

/// Verifies configs of a user's kernel at other shapes, each at most once, and logs the failures. Its arguments must
/// outlive it.
class ShapeChecks {
 public:
  struct Result {
    /// Unknown means that the shape could not be checked, for example because it is too large or is all halo.
    enum class Kind : uint8_t { Passed, Failed, Unknown };

    Kind kind = Kind::Passed;
    std::string cause;  // Unless it passed: "at SIZES, ...".
  };

  ShapeChecks(const TuneJob& job, const TunerServices& services, VerificationLog& log)
      : job_(job), services_(services), log_(log) {}

  Problem problem_at(const Sizes& sizes) const;

  /// Whether the constraints and the GPU's limits allow the config there.
  bool allows(const std::string& config, const Sizes& sizes) const;

  /// The bytes of the config's operands. Returns nothing if the shape has no test case.
  std::optional<double> bytes_at(const std::string& config, const Sizes& sizes) const;

  /// Requires `allows`. The job's own shape must be checked first.
  const Result& check(const std::string& config, const Sizes& sizes);

  /// The unwritten elements at the job's own shape, by output. The config must have passed there.
  const std::map<std::string, std::string>& unwritten(const std::string& config) const { return unwritten_.at(config); }

 private:
  Problem problem_of(const std::string& config, const Sizes& sizes) const;
  Result run(const std::string& config, const Problem& problem);
  std::optional<std::string> why_unprepared(const Problem& problem);

  const TuneJob& job_;
  const TunerServices& services_;
  VerificationLog& log_;
  std::map<std::pair<std::string, Sizes>, Result> results_;
  std::map<std::pair<Sizes, std::string>, std::string> unprepared_;  // By sizes and interface values.
  std::map<std::string, std::map<std::string, std::string>> unwritten_;
};

}  // namespace autotune
