#pragma once

#include "gemm/problem/gemm.hpp"

namespace autotune::gemm {

/// What the operations gemm and grouped have in common. A `Gemm` describes the problems of both.
class ProductOperation : public Operation {
 public:
  std::string_view baseline_name() const override { return "cuBLAS"; }
  SizeRange read_shape(const std::string& text) const override;
  ProblemName printed_name(const Problem& problem) const override;
  Work work(const Problem& problem) const override;
  std::optional<Position> position(const Problem& problem) const override;
  std::vector<std::string> optional_keys() const override { return {"scaling", "weights", "pointer_arrays"}; }

  Templates templates(const Problem& problem, const DeviceFacts& device) const override;
  TestCase test_case(const Problem& problem, const DeviceFacts& device) const override;
  std::optional<Plan> last_resort(const Problem& problem, const DeviceFacts& device) const override;
  std::vector<Plan> preparations(const DeviceFacts& device) const override;

  std::vector<Settings> kinds_serving(const Problem& problem) const override;
  std::vector<Problem> calibration_problems(const Settings& kind, size_t multiple) const override;
  std::vector<Problem> likely_next(const Problem& problem) const override;
  std::vector<Problem> packed_variants(const Problem& problem) const override;
};

}  // namespace autotune::gemm
