#include "schedule/test_case_builds.hpp"

#include "measure/test_bench.hpp"

namespace autotune {

void TestCaseBuilds::submit(const Problem& problem) {
  const std::string details = to_text(problem.details);
  if (by_details_.contains(details)) return;
  const TestCase test_case = job_.operation.test_case(problem, job_.device);
  for (const Kernel& kernel : bench_kernels(test_case, job_.device)) builder_.submit(kernel);
  by_details_.emplace(details,
                      Builds{test_case.reference_title, {test_case.reference, builder_}, {test_case.check, builder_}});
}

std::string TestCaseBuilds::failure_log(const Problem& problem) const {
  const auto& [title, reference, check] = by_details_.at(to_text(problem.details));
  if (const std::string log = reference.failure_log(); !log.empty()) return title + " does not compile:\n" + log;
  const std::string log = check.failure_log();
  return log.empty() ? log : "the check kernel does not compile:\n" + log;
}

}  // namespace autotune
