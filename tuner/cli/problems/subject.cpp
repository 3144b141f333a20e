#include "cli/problems/subject.hpp"

#include <numeric>

namespace autotune {

double Subject::work() const {
  const double stated = flops() + bytes();
  return stated > 0 ? stated : std::accumulate(sizes_.begin(), sizes_.end(), 1.0, std::multiplies<double>());
}

std::optional<Roofline> Subject::roofline(const DeviceFacts& device, std::span<const db::Ceiling> ceilings) const {
  if (!kernel_) return roofline_of(gemm_, device, ceilings);
  const Roofline roofline{.flops = flops(), .bytes = bytes(), .memory = peak_of(Resource::Memory, device, ceilings)};
  return roofline.time() > Seconds(0) ? std::optional(roofline) : std::nullopt;
}

}  // namespace autotune
