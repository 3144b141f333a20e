#include "baseline/substitute.hpp"

#include <gtest/gtest.h>

#include "gemm/problem/reading.hpp"

namespace autotune::test {
namespace {

TEST(Substitutes, ArePlainProductsOfTheSameSize) {
  using gemm::Grouping;
  for (const auto& [shape, flags, grouping, expected] :
       std::vector<std::tuple<std::string, FieldValues, Grouping, std::string>>{
           {"16x512x256", {{"scaling", "block"}}, Grouping::None, ""},
           {"16x512x256", {{"weights", "int4"}, {"epilogue", "bias+silu"}}, Grouping::None, "bf16 16x512x256 nt"},
           {"16x512x256", {{"scaling", "row"}, {"epilogue", "swiglu"}}, Grouping::None, "e4m3 16x512x256 nt"},
           {"800x512x256", {{"groups", "8"}}, Grouping::M, "bf16 100x512x256 nt batch 8"},
           {"1x512x256", {{"groups", "64"}}, Grouping::M, "bf16 1x512x256 nt"},
           {"64x512x808", {{"groups", "8"}}, Grouping::K, "bf16 64x512x101 tn batch 8"}}) {
    const Problem problem = gemm::read({flags, shape}, grouping).problems.at(0);
    EXPECT_EQ(substitute_for(gemm::from_problem(problem)).value_or(Substitute()).description, expected);
  }
}

}  // namespace
}  // namespace autotune::test
