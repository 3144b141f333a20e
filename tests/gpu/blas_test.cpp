#include <fmt/core.h>

#include "support/gpu.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

using Netlib = OnGpu;

// The program exits with 0 whatever happens, so only its report counts.
TEST_F(Netlib, PassesItsSgemmTests) {
  const std::string programs = "/usr/lib/x86_64-linux-gnu/blas";
  if (!std::filesystem::exists(programs + "/xblat3s")) GTEST_SKIP() << "needs Debian's libblas-test";
  const TemporaryFolder folder;
  const Ending ending = run(
      folder, fmt::format("sed -E '/^SGEMM /!s/^(S[A-Z0-9]+ +)T /\\1F /' {0}/sblat3.in | LD_PRELOAD='{1}' {0}/xblat3s",
                          programs, built_file("../lib/libsgemm_adapter.so")));
  EXPECT_EQ(ending.err, "");
  const std::string calls = ending.out.substr(ending.out.find_first_of("123456789"), 5);
  EXPECT_THAT(read_file(folder / "sblat3.out"),
              AllOf(HasSubstr("SGEMM  PASSED THE TESTS OF ERROR-EXITS"),
                    testing::ContainsRegex(R"(SGEMM  PASSED THE COMPUTATIONAL TESTS \( *)" + calls + " CALLS"),
                    testing::Not(HasSubstr("*******"))));
}

}  // namespace
}  // namespace autotune::test
