#include <algorithm>
#include <cmath>

#include "gemm/fallback/fallback.hpp"
#include "gemm/families/family.hpp"
#include "gemm/pieces/pieces.hpp"
#include "gemm/problem/calibration.hpp"
#include "gemm/problem/fields.hpp"
#include "gemm/problem/test_case.hpp"
#include "support/failure.hpp"

namespace autotune::gemm {
namespace {

Resource unit_for(const Gemm& gemm) {
  if (gemm.input_type() == ElementType::F16) return Resource::F16;
  if (gemm.input_type() == ElementType::BF16) return Resource::Bf16;
  if (gemm.input_type() == ElementType::E4M3) return Resource::E4m3;
  return gemm.math == Math::Tf32 ? Resource::Tf32 : Resource::Fma;
}

class GemmOperation final : public Operation {
 public:
  std::string_view name() const override { return operation_name; }
  std::string_view baseline_name() const override { return "cuBLAS"; }
  std::span<const Field> fields() const override { return gemm::fields(); }
  SizeRange read_shape(const std::string& text) const override { return gemm::read_shape(text); }
  DescribedProblems read(const Description& description) const override { return gemm::read(description); }
  ProblemName printed_name(const Problem& problem) const override { return gemm::printed_name(from_problem(problem)); }

  std::vector<Problem> alternatives(const Problem& problem) const override {
    Gemm fma = from_problem(problem);
    if (fma.input_type() != ElementType::F32 || fma.math == Math::Tf32) return {problem};
    Gemm split = fma;
    fma.math = Math::Fma;
    split.math = Math::Split;
    return {to_problem(fma), to_problem(split)};
  }

  std::vector<std::string> template_names() const override {
    std::vector<std::string> names;
    for (const auto& family : templates(to_problem({}), {})) names.emplace_back(family->name());
    return names;
  }

  Templates templates(const Problem& problem, const DeviceFacts& device) const override {
    const Gemm gemm = from_problem(problem);
    Templates families;
    for (const auto make : {make_hopper, make_mma, make_simt, make_sliced, make_gemv})
      families.push_back(make_for_any_size(make, gemm, device));
    families.push_back(make_direct(gemm, device));
    return families;
  }

  TestCase test_case(const Problem& problem, const DeviceFacts& device) const override {
    return gemm::test_case(from_problem(problem), device);
  }

  Work work(const Problem& problem) const override {
    const Gemm gemm = from_problem(problem);
    const Epilogue& epilogue = gemm.epilogue;
    const int64_t biases = epilogue.bias == Bias::None ? 0 : epilogue.bias == Bias::Row ? gemm.shape.m : gemm.shape.n;
    Work work{gemm.flops(),
              gemm.stored_a().bytes() + gemm.stored_b().bytes() + gemm.stored_c().bytes() * (epilogue.reads_c ? 2 : 1) +
                  static_cast<double>(biases * size_of(gemm.c.type)),
              {{unit_for(gemm)}}};
    // Split makes at least three f16 products for each one in f32. It is only a permission, so plain FMA may still be
    // used.
    if (gemm.math == Math::Split) work.units.push_back({Resource::F16, 3});
    return work;
  }

  // Kinds of arithmetic lie 8 apart, but f16 is next to bf16.
  std::optional<Position> position(const Problem& problem) const override {
    if (problem.operation != operation_name) return std::nullopt;
    Gemm gemm;
    try {
      gemm = from_problem(problem);
    } catch (const Failure&) {
      return std::nullopt;
    }
    const auto& [m, n, k, batch] = gemm.shape;
    if (std::min({m, n, k, batch}) < 1) return std::nullopt;
    Position place;
    for (const int64_t size : {m, n, k, batch}) place.push_back(std::log2(static_cast<float>(size)));
    for (const int64_t bytes : {gemm.a.alignment, gemm.b.alignment, gemm.c.alignment}) {
      place.push_back(bytes == best_alignment ? 1.0F : std::log2(static_cast<float>(bytes)) / 16);
    }
    const bool is_f32 = gemm.input_type() == ElementType::F32;
    const std::initializer_list<std::pair<bool, float>> flags{{!gemm.a.k_major, 1},
                                                              {gemm.b.k_major, 1},
                                                              {gemm.input_type() == ElementType::F16, 0.125},
                                                              {gemm.c.type == ElementType::F32 && !is_f32, 0.5},
                                                              {gemm.epilogue.reads_c, 0.25},
                                                              {gemm.epilogue.bias == Bias::Column, 0.125},
                                                              {gemm.epilogue.bias == Bias::Row, 0.125},
                                                              {gemm.epilogue.activation == Activation::Relu, 0.125},
                                                              {gemm.epilogue.activation == Activation::Gelu, 0.25},
                                                              {gemm.epilogue.activation == Activation::Silu, 0.25},
                                                              {size_of(gemm.input_type()) == 2, 4},
                                                              {gemm.input_type() == ElementType::E4M3, 4},
                                                              {is_f32 && gemm.math == Math::Fma, 4},
                                                              {gemm.math == Math::Split, 4},
                                                              {gemm.math == Math::Tf32, 4}};
    for (const auto& [is_set, weight] : flags) place.push_back(is_set ? weight : 0);
    return place;
  }

  std::vector<Settings> kinds() const override { return gemm::kinds(); }
  std::vector<Settings> kinds_serving(const Problem& problem) const override { return gemm::kinds_serving(problem); }

  std::vector<Problem> calibration_problems(const Settings& kind, size_t multiple) const override {
    return gemm::calibration_problems(kind, multiple);
  }

  std::vector<Problem> likely_next(const Problem& problem) const override {
    return gemm::likely_next(from_problem(problem));
  }

  std::vector<Problem> forms(const Problem& problem) const override {
    std::vector<Problem> all;
    Gemm gemm = from_problem(problem);
    for (int shared = 0; shared < (gemm.shape.batch > 1 ? 4 : 1); ++shared) {
      gemm.a.is_shared = shared % 2 == 1;
      gemm.b.is_shared = shared / 2 == 1;
      all.push_back(to_problem(gemm));
    }
    return all;
  }

  std::vector<Fallback> fallbacks(const Problem& problem, const DeviceFacts& device) const override {
    return gemm::fallbacks(from_problem(problem), device);
  }

  std::optional<Plan> last_resort(const Problem& problem, const DeviceFacts& device) const override {
    return gemm::last_resort(from_problem(problem), device);
  }

  PackSamples samples() const override { return gemm::samples(); }
  std::vector<Kernel> sample_kernels() const override { return gemm::sample_kernels(); }
};

}  // namespace

const Operation& operation() {
  static const GemmOperation instance;
  return instance;
}

}  // namespace autotune::gemm
