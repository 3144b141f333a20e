#include "baseline/substitute.hpp"

#include <algorithm>

#include "gemm/linear/linear.hpp"
#include "gemm/problem/fields.hpp"
#include "gemm/problem/test_case.hpp"

namespace autotune {

std::optional<Substitute> substitute_for(const gemm::Gemm& problem) {
  using gemm::Grouping;
  if (problem.grouping == Grouping::None && !problem.weights.is_quantized() && !problem.epilogue.is_gated())
    return std::nullopt;
  gemm::Gemm plain = gemm::plain_product(problem.shape, problem.input_type(), problem.c.type);
  plain.set_layout(problem.layout());
  plain.epilogue.reads_c = problem.epilogue.reads_c;
  if (problem.grouping != Grouping::None) {
    int64_t end = 0;
    int64_t groups = 0;
    for (const int32_t next : gemm::test_ends(problem)) {
      groups += int64_t{next > end};
      end = std::max<int64_t>(end, next);
    }
    plain.shape.batch = std::max<int64_t>(groups, 1);
    (problem.grouping == Grouping::M ? plain.shape.m : plain.shape.k) =
        std::max<int64_t>((end + groups / 2) / plain.shape.batch, 1);
  }
  plain.align_as_contiguous();
  // A mean size need not keep the lines aligned, where the product's own are.
  plain.a.alignment = problem.a.alignment;
  if (!problem.weights.is_quantized()) plain.b.alignment = problem.b.alignment;
  return Substitute{plain, gemm::printed_name(plain).text()};
}

TestCase unchecked_test_case(const gemm::Gemm& product, const DeviceFacts& device) {
  TestCase test_case = gemm::test_case(product, device);
  test_case.reference = {};
  // The bench keeps no expected values for an input, and refills it once it has been written.
  for (Buffer& buffer : test_case.buffers) buffer.access = Buffer::Access::Read;
  return test_case;
}

}  // namespace autotune
