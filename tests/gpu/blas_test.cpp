#include <fmt/core.h>

#include "support/gpu.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

/// The parameter is BLAS's letter for the type.
class Netlib : public OnGpu, public testing::WithParamInterface<char> {
 protected:
  /// The program exits with 0 whatever happens, so only its report counts. Returns the number of calls, and stderr.
  std::pair<std::string, std::string> test_gemm(const std::string& prefix) const {
    const TemporaryFolder folder;
    const Ending ending =
        run(folder, fmt::format(R"(sed -E '/^.GEMM /!s/^([SDCZ][A-Z0-9]+ +)T /\1F /' {0}/{3}blat3.in |
                                                     {1} sh -c 'LD_PRELOAD="$LD_PRELOAD $0" exec {0}/xblat3{3}' '{2}')",
                                programs_, prefix, built_file("../lib/libgemm_adapter.so"), GetParam()));
    const size_t digits = ending.out.find_first_of("123456789");
    const std::string calls = digits != std::string::npos ? ending.out.substr(digits, 5) : "no";
    EXPECT_THAT(read_file(folder / fmt::format("{}blat3.out", GetParam())),
                AllOf(HasSubstr("GEMM  PASSED THE TESTS OF ERROR-EXITS"),
                      testing::ContainsRegex(R"(GEMM  PASSED THE COMPUTATIONAL TESTS \( *)" + calls + " CALLS"),
                      testing::Not(HasSubstr("*******"))))
        << ending.err;
    return {calls, ending.err};
  }

  void SetUp() override {
    OnGpu::SetUp();
    if (!std::filesystem::exists(programs_ + "/xblat3" + GetParam())) GTEST_SKIP() << "needs Debian's libblas-test";
  }

  std::string programs_ = "/usr/lib/x86_64-linux-gnu/blas";
};

INSTANTIATE_TEST_SUITE_P(Every, Netlib, testing::Values('s', 'd', 'c', 'z'),
                         [](const auto& each) { return std::string(1, each.param); });

TEST_P(Netlib, PassesItsGemmTests) { EXPECT_EQ(test_gemm("").second, ""); }

TEST_P(Netlib, PassesThemThroughTheDropInWithEveryCallServed) {
  const auto [calls, summary] = test_gemm("AUTOTUNE_SERVE=always autotune run --");
  EXPECT_THAT(summary, testing::StartsWith(fmt::format("autotune: served {0} of {0} GEMM calls", calls)));
}

using Fortran = OnGpu;

TEST_F(Fortran, CallsATunedDgemm) {
  if (!std::filesystem::exists(built_file("example_dgemm"))) GTEST_SKIP() << "the build had no Fortran compiler";
  const TemporaryFolder folder;
  const Ending ending = run(folder,
                            "export AUTOTUNE_DB=tuning.db; "
                            "autotune --shape 1024x1024x1024 --dtype f64 --reads-c --trials 2 && example_dgemm");
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_THAT(ending.out, HasSubstr("DGEMM is correct, by the stored winner"));
}

}  // namespace
}  // namespace autotune::test
