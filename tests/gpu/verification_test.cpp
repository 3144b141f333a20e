// A candidate that does any harm is rejected, and leaves none behind.
#include "dispatch/environment.hpp"
#include "measure/method.hpp"
#include "support/gpu.hpp"
#include "support/problems.hpp"

namespace autotune::test {
namespace {

constexpr uint64_t side = 128;
constexpr uint64_t matrix_bytes = side * side * sizeof(float);

void zero(uint64_t address, size_t bytes, CUstream stream) {
  check(driver().cuMemsetD8Async(address, 0, bytes, stream), "write zeros");
}

class Verification : public OnGpu {
 protected:
  TestBench bench_for(const gemm::Gemm& problem) {
    return {gemm::operation().test_case(gemm::to_problem(problem), facts()), CacheMode::Cold, device(), bench_stream(),
            loader_};
  }

  Runner direct(const gemm::Gemm& problem) {
    const Templates templates = templates_of(problem, facts());
    const Template& source = *find_template(templates, "direct");
    return runner_of(PreparedPlan(source.plan(source.defaults()[0]), loader_, device()));
  }

  /// The right product, followed by `harm`.
  Runner harmful(const decltype(Runner::launch)& harm) {
    return {[right = direct(cube(side)), harm](Slots slots, CUdeviceptr scratch, CUstream stream) {
              right.launch(slots, scratch, stream);
              harm(slots, scratch, stream);
            },
            256};
  }

  void expect_rejection(const Runner& runner, const std::string& reason) {
    TestBench bench = bench_for(cube(side));
    const Runner right = direct(cube(side));
    ASSERT_EQ(measure_quickly(bench, right, Seconds::max()).status, Status::Timed);
    const Outcome outcome = measure_quickly(bench, runner, Seconds::max());
    EXPECT_EQ(outcome.status, Status::WrongAnswer);
    EXPECT_THAT(outcome.message, HasSubstr(reason));
    EXPECT_EQ(measure_quickly(bench, right, Seconds::max()).message, "");
  }

 private:
  Compiler compiler_{read_environment().compiler};
  Loader loader_{[this](const Kernel& kernel) { return compiler_.cubin(kernel); }};
};

TEST_F(Verification, RejectsHalfAnOutputAfterAWholeOne) {
  gemm::Gemm half = cube(side);
  half.shape.m /= 2;
  expect_rejection(direct(half), "8192 elements of C are wrong, the first at index 8192");
}

TEST_F(Verification, RejectsAMissingTerm) {
  gemm::Gemm shallow = cube(side);
  --shallow.shape.k;
  expect_rejection(direct(shallow), "elements of C are wrong");
}

TEST_F(Verification, RejectsAWriteJustPastTheOutput) {
  expect_rejection(
      harmful([](Slots slots, CUdeviceptr, CUstream stream) { zero(slots[gemm::AddressC] + matrix_bytes, 1, stream); }),
      "it wrote outside C");
}

TEST_F(Verification, RejectsAWriteIntoAnInput) {
  expect_rejection(
      harmful([](Slots slots, CUdeviceptr, CUstream stream) { zero(slots[gemm::AddressB] + 400, 4, stream); }),
      "the input B");
}

TEST_F(Verification, RejectsAWriteJustPastScratch) {
  expect_rejection(harmful([](Slots, CUdeviceptr scratch, CUstream stream) { zero(scratch + 256, 1, stream); }),
                   "outside its scratch");
}

TEST_F(Verification, RejectsACandidateThatIsRightOnlyOnce) {
  int calls = 0;
  expect_rejection(harmful([&](Slots slots, CUdeviceptr, CUstream stream) {
                     if (++calls > 1) zero(slots[gemm::AddressC], 4, stream);
                   }),
                   "after it was timed");
}

TEST_F(Verification, AnUpdateInPlaceIsCheckedFromFreshInputs) {
  gemm::Gemm problem = cube(side);
  problem.epilogue.reads_c = true;
  TestBench bench = bench_for(problem);
  for (const Outcome& outcome : race(bench, {direct(problem), direct(problem)}, {.time = Seconds(0.01)})) {
    EXPECT_EQ(outcome.message, "");
    EXPECT_GT(outcome.timing.error, 1e-8);
    EXPECT_LT(outcome.timing.error, 1e-6);
  }
}

}  // namespace
}  // namespace autotune::test
