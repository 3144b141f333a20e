#include "measure/roofline.hpp"

namespace autotune {
namespace {

/// Dense multiply-adds a clock an SM, with FP32 sums. A type without tensor cores of its own has the rate of the
/// fastest unit that holds its values exactly.
struct Rates {
  int64_t architecture;
  std::array<double, 5> by_unit;  // In the order of `Resource`.
};

// Those of the data-centre and workstation cards. GeForce cards sum into FP32 at half the tensor rate.
constexpr std::array<Rates, 7> known_rates{{
    {75, {64, 64, 512, 64, 512}},
    {80, {64, 512, 1024, 1024, 1024}},
    {86, {128, 256, 512, 512, 512}},
    {89, {128, 256, 512, 512, 1024}},
    {90, {128, 1024, 2048, 2048, 4096}},
    {100, {128, 2048, 4096, 4096, 8192}},
    {120, {128, 256, 512, 512, 1024}},
}};

constexpr double products_per_split = 6;

Resource unit_for(const gemm::Gemm& problem) {
  if (problem.in == ElementType::F16) return Resource::F16;
  if (problem.in == ElementType::BF16 || problem.math == gemm::Math::Split) return Resource::Bf16;
  if (problem.in == ElementType::E4M3) return Resource::E4m3;
  return problem.math == gemm::Math::Tf32 ? Resource::Tf32 : Resource::Fma;
}

int64_t least_bytes(const gemm::Gemm& problem) {
  const auto& [m, n, k, batch] = problem.shape;
  const int64_t bias = problem.bias == gemm::Bias::None ? 0 : problem.bias == gemm::Bias::Row ? m : n;
  return batch * (m + n) * k * size_of(problem.in) +
         (batch * m * n * (problem.reads_c ? 2 : 1) + bias) * size_of(problem.out);
}

}  // namespace

Peak peak_of(Resource resource, const DeviceFacts& device, std::span<const db::Ceiling> ceilings) {
  const auto measured = std::ranges::find(ceilings, name_of(resource), &db::Ceiling::name);
  if (measured != ceilings.end() && measured->per_second > 0) return {measured->per_second, true};
  if (resource == Resource::Memory) return {static_cast<double>(device.memory_bytes_per_second)};
  const auto* rates = std::ranges::find(known_rates, device.architecture, &Rates::architecture);
  if (rates == known_rates.end()) return {};
  return {2 * rates->by_unit[static_cast<size_t>(resource) - 1] *
          static_cast<double>(device.sm_count * device.clock_hz)};
}

std::optional<Roofline> roofline_of(const gemm::Gemm& problem, const DeviceFacts& device,
                                    std::span<const db::Ceiling> ceilings) {
  Peak arithmetic = peak_of(unit_for(problem), device, ceilings);
  if (problem.math == gemm::Math::Split) {
    // Split is only a permission, so where plain FMA is faster that sets the bound.
    arithmetic.per_second /= products_per_split;
    const Peak fma = peak_of(Resource::Fma, device, ceilings);
    arithmetic.is_split = arithmetic.per_second > fma.per_second;
    arithmetic = std::ranges::max(arithmetic, fma, {}, &Peak::per_second);
  }
  const Peak memory = peak_of(Resource::Memory, device, ceilings);
  if (arithmetic.per_second <= 0 || memory.per_second <= 0) return std::nullopt;
  return Roofline{problem.flops(), static_cast<double>(least_bytes(problem)), arithmetic, memory};
}

}  // namespace autotune
