// The commands on wide types and pointer arrays, with a simulated GPU.
#include <nlohmann/json.hpp>

#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

TEST(WideTypes, AMixedWorkloadIsTunedExplainedAndMatchedExactly) {
  const TemporaryFolder folder;
  write_file(folder / "w.csv",
             "dtype,m,n,k,layout,batch,pointer_arrays\n"
             "float64,300,200,100,nn,,\n"
             "CUDA_C_64F,64,64,64,cn,,\n"
             "complex64,4,4,4,nc,100000,yes\n"
             "half,8,8,8,nn,100000,1\n");
  const auto output_of = [&](const std::string& arguments) {
    const Ending ending = run(folder, "scripted_autotune " + arguments + " --db t.db");
    EXPECT_EQ(ending.status, 0) << ending.err;
    return ending.out;
  };
  output_of("--workload w.csv --trials 3");
  const nlohmann::json results =
      nlohmann::json::parse(output_of("query --workload w.csv --gpu Scripted --json"))["results"];
  EXPECT_EQ(results.size(), 6U) << "pointer arrays have no split";
  for (const nlohmann::json& result : results) EXPECT_EQ(result["match"], "exact") << result;
  EXPECT_THAT(output_of("explain --dtype c128 --layout tn --shape 64"), HasSubstr("roofline"));
  EXPECT_THAT(output_of("db list --math split"),
              testing::AllOf(HasSubstr("f64 split"), testing::Not(HasSubstr("fma"))));
}

}  // namespace
}  // namespace autotune::test
