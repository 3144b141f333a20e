#pragma once

#include <map>

#include "schedule/job.hpp"

namespace autotune {

/// Compiles what verifies a problem's configs. The worker would do that serially; this puts most of it in the cache
/// first. The job and the builder must outlive it.
class TestCaseBuilds {
 public:
  TestCaseBuilds(const TuneJob& job, Builder& builder) : job_(job), builder_(builder) {}

  /// The problem is the job's, perhaps with interface values. Throws a BadInput failure if it has no test case.
  void submit(const Problem& problem);

  /// Waits for a submitted problem's reference and check. Empty if they compiled.
  std::string failure_log(const Problem& problem) const;

 private:
  struct Builds {
    std::string reference_title;
    PlanBuild reference;
    PlanBuild check;
  };

  const TuneJob& job_;
  Builder& builder_;
  std::map<std::string, Builds> by_details_;
};

}  // namespace autotune
