#include "gemm/wide/wide.hpp"

#include "gemm/families/tiny/tiny.hpp"
#include "gemm/pieces/pieces.hpp"
#include "gemm/wide/family.hpp"
#include "gemm/wide/split/split.hpp"

namespace autotune::gemm {

Templates wide_templates(const Gemm& gemm, const DeviceFacts& device) {
  Templates families;
  families.push_back(make_tiny(gemm, device));
  for (const auto make : {wide::make_mma, wide::make_simt}) families.push_back(make_for_any_size(make, gemm, device));
  for (const auto make : {wide::make_int8, wide::make_real_hopper, wide::make_real_mma})
    families.push_back(make(gemm, device));
  families.push_back(wide::make_direct(gemm, device));
  return families;
}

}  // namespace autotune::gemm
