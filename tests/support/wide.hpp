// Runs a plan of any type and kind of batch against the tuner's reference, between guard bands.
#pragma once

#include <fmt/core.h>

#include <complex>
#include <future>

#include "dispatch/environment.hpp"
#include "gemm/problem/test_case.hpp"
#include "measure/test_bench.hpp"
#include "support/gpu.hpp"
#include "support/problems.hpp"

namespace autotune::test {

/// What a call gives at launch. Real types ignore the imaginary parts and the conjugation.
struct CallValues {
  std::complex<double> alpha{-0.7, 0.3};
  std::complex<double> beta{1.3, -0.9};  // Only if the problem reads C.
  uint64_t conjugates = 0;               // gemm::conjugate_a and gemm::conjugate_b.
  /// Added to M, N and K of the buffers, so that lines and matrices have gaps. A multiple of 16 keeps the lines'
  /// alignment; with another, the leading dimensions are rounded up to the problem's. A K of 0 needs some.
  int64_t padding = 0;
};

/// A contiguous problem. After changing its type of C, call `align_as_contiguous` again.
inline gemm::Gemm wide_problem(gemm::Shape shape, ElementType type, std::string_view layout = "nn",
                               bool has_pointer_arrays = false) {
  gemm::Gemm problem = gemm::plain_product(shape, type, gemm::default_output(type));
  problem.set_layout(layout);
  problem.has_pointer_arrays = has_pointer_arrays;
  problem.align_as_contiguous();
  return problem;
}

inline TestCase test_case_with(const gemm::Gemm& problem, const CallValues& values, const DeviceFacts& device) {
  gemm::Gemm padded = problem;
  for (int64_t* size : {&padded.shape.m, &padded.shape.n, &padded.shape.k}) *size += values.padding;
  TestCase test_case = gemm::test_case(padded, device);
  test_case.reference = gemm::test_case(problem, device).reference;

  const ElementType type = problem.input_type();
  const std::complex<double> beta = problem.epilogue.reads_c ? values.beta : 0;
  // A call of c64 can give only floats.
  const auto given = [&](double part) { return type == ElementType::C64 ? double{static_cast<float>(part)} : part; };
  test_case.slots[gemm::Alpha] = gemm::scalar_bits(type, given(values.alpha.real()));
  test_case.slots[gemm::Beta] = gemm::scalar_bits(type, given(beta.real()));
  if (is_complex(type)) {
    test_case.slots[gemm::AlphaImaginary] = gemm::scalar_bits(type, given(values.alpha.imag()));
    test_case.slots[gemm::BetaImaginary] = gemm::scalar_bits(type, given(beta.imag()));
    test_case.slots[gemm::Conjugates] = values.conjugates;
  }
  // With padding, the matrices in pointer arrays also start one element off a page.
  if (problem.has_pointer_arrays && values.padding > 0) {
    for (Buffer& pool : std::span(test_case.buffers).first(3)) pool.misalignment = parts_of(type);
  }
  return test_case;
}

/// Keeps its kernels loaded, so cases that share a binary compile it once.
class AgainstReference : public OnGpu {
 protected:
  struct Run {
    gemm::Gemm problem;
    Plan plan;
    CallValues values;
    std::string description;
  };

  /// The config must be valid.
  Run run_of(const gemm::Gemm& problem, std::string_view family, const Config& config,
             const CallValues& values = {}) const {
    const Templates templates = templates_of(problem, facts());
    return {problem, find_template(templates, family)->plan(config), values,
            fmt::format("{} {}", family, to_text(config))};
  }

  /// Compiles all that the runs need on several threads, and then expects each to be right.
  void expect_right(const std::vector<Run>& runs) {
    compile(runs);
    for (const Run& run : runs) EXPECT_TRUE(is_right(run));
  }

  /// Scratch starts as NaNs. Every element of C is checked, and so are the inputs and all gaps and guard bands.
  testing::AssertionResult is_right(const Run& run) {
    TestBench bench(test_case_with(run.problem, run.values, facts()), CacheMode::Warm, device(), bench_stream(),
                    loader_);
    const Verdict verdict =
        bench.verify(runner_of(PreparedPlan(run.plan, loader_, device())), TestBench::Scratch::Poisoned);
    if (verdict.fault.empty()) return testing::AssertionSuccess();
    const Problem problem = gemm::to_problem(run.problem);
    return testing::AssertionFailure() << fmt::format(
               "{} {} {}, conjugates {}, padding {}, {}: {}", to_text(problem.variant), to_text(problem.sizes),
               to_text(problem.details), run.values.conjugates, run.values.padding, run.description, verdict.fault);
  }

  Loader& loader() { return loader_; }

 private:
  void compile(const std::vector<Run>& runs) {
    std::map<std::string, Kernel> by_id;
    for (const Run& run : runs) {
      const TestCase test_case = test_case_with(run.problem, run.values, facts());
      for (const Kernel& kernel : bench_kernels(test_case, facts())) by_id.emplace(kernel.id(), kernel);
      for (const Plan* plan : {&run.plan, &test_case.reference}) {
        for (const Launch& launch : plan->launches) by_id.emplace(launch.kernel.id(), launch.kernel);
      }
    }
    std::vector<const Kernel*> kernels;
    kernels.reserve(by_id.size());
    for (const auto& [id, kernel] : by_id) kernels.push_back(&kernel);
    std::atomic<size_t> next = 0;
    std::array<std::future<void>, 8> threads;
    for (std::future<void>& thread : threads) {
      thread = std::async(std::launch::async, [&] {
        use_device(device());
        for (size_t i = next++; i < kernels.size(); i = next++) loader_.load(*kernels[i]);
      });
    }
    for (std::future<void>& thread : threads) thread.get();
  }

  Compiler compiler_{read_environment().compiler};
  Loader loader_{[this](const Kernel& kernel) { return compiler_.cubin(kernel); }};
};

}  // namespace autotune::test
