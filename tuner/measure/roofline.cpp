#include "measure/roofline.hpp"

namespace autotune {
namespace {

/// Dense multiply-adds a clock an SM, with FP32 sums. A type without tensor cores of its own has the rate of the
/// fastest unit that holds its values exactly.
struct Peaks {
  int64_t architecture;
  double fma;
  double tf32;
  double f16;
  double bf16;
  double e4m3;
};

// Those of the data-centre and workstation cards. GeForce cards sum into FP32 at half the tensor rate.
constexpr std::array<Peaks, 7> known_peaks{{
    {75, 64, 64, 512, 64, 512},
    {80, 64, 512, 1024, 1024, 1024},
    {86, 128, 256, 512, 512, 512},
    {89, 128, 256, 512, 512, 1024},
    {90, 128, 1024, 2048, 2048, 4096},
    {100, 128, 2048, 4096, 4096, 8192},
    {120, 128, 256, 512, 512, 1024},
}};

constexpr double products_per_split = 6;

double peak_for(const gemm::Gemm& problem, const Peaks& peaks) {
  if (problem.in == ElementType::F16) return peaks.f16;
  if (problem.in == ElementType::BF16) return peaks.bf16;
  if (problem.in == ElementType::E4M3) return peaks.e4m3;
  if (problem.math == gemm::Math::Tf32) return peaks.tf32;
  // Split is only a permission, so where plain FMA is faster that sets the bound.
  if (problem.math == gemm::Math::Split) return std::max(peaks.bf16 / products_per_split, peaks.fma);
  return peaks.fma;
}

int64_t least_bytes(const gemm::Gemm& problem) {
  const auto& [m, n, k, batch] = problem.shape;
  const int64_t bias = problem.bias == gemm::Bias::None ? 0 : problem.bias == gemm::Bias::Row ? m : n;
  return batch * (m + n) * k * size_of(problem.in) +
         (batch * m * n * (problem.reads_c ? 2 : 1) + bias) * size_of(problem.out);
}

}  // namespace

std::optional<Roofline> roofline_of(const gemm::Gemm& problem, const DeviceFacts& device) {
  const auto* peaks = std::ranges::find(known_peaks, device.architecture, &Peaks::architecture);
  if (peaks == known_peaks.end() || device.clock_hz <= 0 || device.memory_bytes_per_second <= 0) return std::nullopt;
  const double flops_per_second =
      2 * peak_for(problem, *peaks) * static_cast<double>(device.sm_count * device.clock_hz);
  return Roofline{.arithmetic = Seconds(problem.flops() / flops_per_second),
                  .memory = device.transfer_time(static_cast<double>(least_bytes(problem)))};
}

}  // namespace autotune
