#include "measure/roofline.hpp"

#include "core/architecture.hpp"

namespace autotune {

Peak peak_of(Resource resource, const DeviceFacts& device, std::span<const db::Ceiling> ceilings) {
  const auto measured = std::ranges::find(ceilings, name_of(resource), &db::Ceiling::name);
  if (measured != ceilings.end() && measured->per_second > 0) return {measured->per_second, true};
  if (resource == Resource::Memory) return {static_cast<double>(device.memory_bytes_per_second)};
  const Architecture& architecture = nearest_architecture(device.architecture);
  if (architecture.number != device.architecture) return {};
  return {2 * architecture.rate_of(resource) * static_cast<double>(device.sm_count * device.clock_hz)};
}

std::optional<Roofline> roofline_of(const Work& work, const DeviceFacts& device,
                                    std::span<const db::Ceiling> ceilings) {
  Roofline roofline{.flops = work.flops, .bytes = work.bytes, .memory = peak_of(Resource::Memory, device, ceilings)};
  for (const auto& [resource, flops_per_flop] : work.units) {
    const Peak peak = peak_of(resource, device, ceilings);
    if (peak.per_second / flops_per_flop > roofline.arithmetic.per_second)
      roofline.arithmetic = {peak.per_second / flops_per_flop, peak.is_measured, flops_per_flop};
  }
  const bool is_known =
      roofline.memory_time() > Seconds(0) && (work.units.empty() || roofline.arithmetic.per_second > 0);
  return is_known ? std::optional(roofline) : std::nullopt;
}

}  // namespace autotune
