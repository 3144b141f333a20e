#include "gemm/wide/wide.hpp"

#include "gemm/pieces/pieces.hpp"
#include "gemm/wide/family.hpp"

namespace autotune::gemm {

Templates wide_templates(const Gemm& gemm, const DeviceFacts& device) {
  Templates families;
  families.push_back(wide::make_direct(gemm, device));
  return families;
}

}  // namespace autotune::gemm
