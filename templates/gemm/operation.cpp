#include "gemm/operation.hpp"

#include <algorithm>

#include "gemm/fallback/fallback.hpp"
#include "gemm/fallback/general.hpp"
#include "gemm/fallback/samples.hpp"
#include "gemm/families/family.hpp"
#include "gemm/families/tiny/tiny.hpp"
#include "gemm/linear/checkpoint.hpp"
#include "gemm/linear/linear.hpp"
#include "gemm/pieces/pieces.hpp"
#include "gemm/problem/batch_kinds.hpp"
#include "gemm/problem/calibration.hpp"
#include "gemm/problem/fields.hpp"
#include "gemm/problem/measures.hpp"
#include "gemm/problem/model_kinds.hpp"
#include "gemm/problem/reading.hpp"
#include "gemm/problem/test_case.hpp"
#include "gemm/wide/wide.hpp"
#include "support/failure.hpp"

namespace autotune::gemm {
namespace {

class GemmOperation final : public ProductOperation {
 public:
  std::string_view name() const override { return operation_name; }
  std::span<const Field> fields() const override { return gemm::fields(); }
  DescribedProblems read(const Description& description) const override {
    return gemm::read(description, Grouping::None);
  }

  std::vector<Problem> alternatives(const Problem& problem) const override {
    Gemm fma = from_problem(problem);
    if (!can_split(fma) || fma.math == Math::Tf32) return {problem};
    Gemm split = fma;
    fma.math = Math::Fma;
    split.math = Math::Split;
    return {to_problem(fma), to_problem(split)};
  }

  std::vector<std::string> template_names() const override {
    std::vector<std::string> names;
    for (const ElementType type : {ElementType::F32, ElementType::F64}) {
      for (const auto& family : templates(to_problem(plain_product({}, type, type)), {})) {
        if (std::ranges::count(names, family->name()) == 0) names.emplace_back(family->name());
      }
    }
    return names;
  }

  std::vector<Settings> kinds() const override { return gemm::kinds(); }

  std::vector<Problem> forms(const Problem& problem) const override {
    std::vector<Problem> all;
    Gemm gemm = from_problem(problem);
    for (int shared = 0; shared < (gemm.shape.batch > 1 && !gemm.has_pointer_arrays ? 4 : 1); ++shared) {
      gemm.a.is_shared = shared % 2 == 1;
      gemm.b.is_shared = shared / 2 == 1;
      all.push_back(to_problem(gemm));
    }
    return all;
  }

  std::vector<Fallback> fallbacks(const Problem& problem, const DeviceFacts& device) const override {
    const Gemm gemm = from_problem(problem);
    return gemm.is_plain() ? gemm::fallbacks(gemm, device) : std::vector<Fallback>();
  }

  PackSamples samples() const override { return gemm::samples(); }
  std::vector<Kernel> sample_kernels() const override { return gemm::sample_kernels(); }

  std::vector<Kernel> sample_kernels_of(const Settings& kind) const override {
    if (!is_plain(kind)) return linear_sample_kernels();
    const Gemm first = from_problem(calibration_problems(kind, 1).at(0));
    return first.needs_wide_templates() || batch_kind_of(first) ? first_default_kernels(first) : sample_kernels();
  }
};

}  // namespace

SizeRange ProductOperation::read_shape(const std::string& text) const { return gemm::read_shape(text); }

ProblemName ProductOperation::printed_name(const Problem& problem) const {
  return gemm::printed_name(from_problem(problem));
}

Work ProductOperation::work(const Problem& problem) const { return gemm::work(from_problem(problem)); }

std::optional<Position> ProductOperation::position(const Problem& problem) const {
  if (problem.operation != name()) return std::nullopt;
  Gemm gemm;
  try {
    gemm = from_problem(problem);
  } catch (const Failure&) {
    return std::nullopt;
  }
  const auto& [m, n, k, batch] = gemm.shape;
  if (std::min({m, n, k, batch}) < 1) return std::nullopt;
  return gemm::position(gemm);
}

Templates ProductOperation::templates(const Problem& problem, const DeviceFacts& device) const {
  const Gemm gemm = from_problem(problem);
  if (!gemm.is_plain()) return linear_templates(gemm, device);
  if (gemm.needs_wide_templates()) return wide_templates(gemm, device);
  Templates families;
  for (const auto make : {make_hopper, make_mma, make_simt, make_sliced, make_gemv})
    families.push_back(make_for_any_size(make, gemm, device));
  families.push_back(make_tiny(gemm, device));
  families.push_back(make_direct(gemm, device));
  return families;
}

TestCase ProductOperation::test_case(const Problem& problem, const DeviceFacts& device) const {
  const Gemm gemm = from_problem(problem);
  return gemm.is_plain() ? gemm::test_case(gemm, device) : linear_test_case(gemm, device);
}

std::optional<Plan> ProductOperation::last_resort(const Problem& problem, const DeviceFacts& device) const {
  const Gemm gemm = from_problem(problem);
  return gemm.is_plain() ? gemm::last_resort(gemm, device) : linear_last_resort(gemm, device);
}

// One binary reorders every checkpoint.
std::vector<Plan> ProductOperation::preparations(const DeviceFacts& device) const {
  return {Checkpoint{.n = slab_rows, .k = unit_k}.plan(device)};
}

std::vector<Settings> ProductOperation::kinds_serving(const Problem& problem) const {
  return gemm::kinds_serving(problem);
}

std::vector<Problem> ProductOperation::calibration_problems(const Settings& kind, size_t multiple) const {
  return gemm::calibration_problems(kind, multiple);
}

std::vector<Problem> ProductOperation::likely_next(const Problem& problem) const {
  return gemm::likely_next(from_problem(problem));
}

// int4 is calibrated without zero points, but GPTQ and AWQ checkpoints have them.
std::vector<Problem> ProductOperation::packed_variants(const Problem& problem) const {
  Gemm gemm = from_problem(problem);
  if (gemm.weights.code != WeightCode::Int4) return {problem};
  gemm.weights.has_zeros = true;
  return {problem, to_problem(gemm)};
}

const Operation& operation() {
  static const GemmOperation instance;
  return instance;
}

}  // namespace autotune::gemm
