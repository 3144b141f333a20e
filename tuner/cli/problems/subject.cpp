#include "cli/problems/subject.hpp"

#include <numeric>

namespace autotune {

double Subject::work() const {
  const double stated = flops() + bytes();
  return stated > 0 ? stated : std::accumulate(sizes_.begin(), sizes_.end(), 1.0, std::multiplies<double>());
}

std::optional<Roofline> Subject::roofline(const DeviceFacts& device) const {
  if (!kernel_) return roofline_of(gemm_, device);
  const bool is_known = bytes() > 0 && device.memory_bytes_per_second > 0;
  return is_known ? std::optional(Roofline{.memory = device.transfer_time(bytes())}) : std::nullopt;
}

}  // namespace autotune
