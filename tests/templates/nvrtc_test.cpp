// Each family compiles for each architecture that it claims, with both major versions of NVRTC.
#include "measure/test_bench.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "templates/compiling.hpp"

namespace autotune::test {
namespace {

struct Claim {
  const char* family;
  const char* fixed;
  ElementType type;
  int64_t first_architecture;
  int64_t last_architecture;
  gemm::Math math = gemm::Math::Fma;
};

const std::vector<Claim> claims{
    {"direct", "", ElementType::E4M3, 75, 121},
    {"gemv", "thread_m=2 tile_n=4 split_k=2", ElementType::BF16, 75, 121},
    {"simt", "staging=l1 thread_m=4 thread_n=4 split_k=1", ElementType::F16, 75, 121},
    {"simt", "staging=shared thread_m=4 thread_n=4 split_k=1", ElementType::BF16, 75, 121},
    {"simt", "staging=double_buffer thread_m=4 unroll=8 split_k=1", ElementType::F32, 75, 121},
    {"simt", "staging=async thread_n=4 unroll=8 split_k=2", ElementType::F32, 80, 121},
    {"sliced", "thread_m=4 thread_k=8", ElementType::F32, 80, 121},
    {"mma", "split_k=1", ElementType::F16, 80, 121},
    {"mma", "split_k=1", ElementType::F32, 80, 121, gemm::Math::Split},
    {"mma", "split_k=1", ElementType::F32, 80, 121, gemm::Math::Tf32},
    {"hopper", "store=tma split_k=1 swap=0", ElementType::F16, 90, 90},
    {"hopper", "store=shared split_k=stream swap=0 cluster_k=1", ElementType::BF16, 90, 90},
    {"hopper", "store=direct swap=1 cluster_m=1 cluster_n=1 cluster_k=2 finish=together", ElementType::BF16, 90, 90},
    {"hopper", "tile_m=256 tile_n=128 split_k=1 cluster_k=1 finish=together", ElementType::E4M3, 90, 90},
    {"hopper", "tile_m=192 finish=together split_k=2", ElementType::BF16, 90, 90},
    {"hopper", "prefetch=0 products=6", ElementType::F32, 90, 90, gemm::Math::Split},
    {"hopper", "prefetch=0 products=3", ElementType::F32, 90, 90, gemm::Math::Split},
    {"hopper", "split_k=1 finish=together", ElementType::F32, 90, 90, gemm::Math::Tf32}};

class EveryFamily : public WithToolchain {};

TEST_P(EveryFamily, Compiles) {
  for (const Claim& claim : claims) {
    gemm::Gemm problem = cube(1024, claim.type, claim.math);
    if (claim.family == std::string_view("gemv")) problem.shape.m = 8;
    if (random_() % 3 == 0) problem.shape.k = 1 << 23;  // So that it is summed in segments.
    problem.set_layout(pick<std::string>(random_, {"nn", "nt", "tn", "tt"}));
    problem.epilogue.set_steps(pick<std::string>(random_, {"none", "bias+gelu", "row_bias+silu", "relu"}));
    problem.epilogue.reads_c = random_() % 2 == 0;
    const Templates templates = templates_of(problem, device_);
    const Template& source = *find_template(templates, claim.family);
    const auto config = random_config(source, parse_settings(claim.fixed), random_);
    ASSERT_EQ(config.has_value(),
              device_.architecture >= claim.first_architecture && device_.architecture <= claim.last_architecture)
        << claim.family << " " << claim.fixed;
    if (config) expect_to_compile(source.plan(*config));
  }

  Plan checks = gemm::operation().test_case(gemm::to_problem(cube(512)), device_).reference;
  const Buffer needs_all{.expectation = Expectation{.comparison = Expectation::Comparison::Unordered},
                         .pointers = [] { return std::vector<StoredPointer>(); }};
  for (const Kernel& kernel : bench_kernels({.buffers = {needs_all}}, device_)) checks.launches.push_back({kernel});
  expect_to_compile(checks);
  expect_to_compile(gemm::operation().last_resort(gemm::to_problem(cube(512, ElementType::E4M3)), device_).value());
  const Problem wide =
      gemm::to_problem(cube(64, pick(random_, std::vector{ElementType::F64, ElementType::C64, ElementType::C128})));
  expect_to_compile(gemm::operation().test_case(wide, device_).reference);
  expect_to_compile(gemm::operation().last_resort(wide, device_).value());
}

// Every architecture once, taking turns between the versions of NVRTC, and Hopper with both.
INSTANTIATE_TEST_SUITE_P(Nvrtc, EveryFamily,
                         testing::ValuesIn(std::vector<Toolchain>{{12, 75},
                                                                  {13, 80},
                                                                  {12, 86},
                                                                  {13, 87},
                                                                  {13, 89},
                                                                  {12, 90},
                                                                  {13, 90},
                                                                  {12, 100},
                                                                  {13, 103},
                                                                  {13, 110},
                                                                  {12, 120},
                                                                  {13, 121}}),
                         WithToolchain::label);

}  // namespace
}  // namespace autotune::test
