#include "measure/ceilings.hpp"

#include <thread>

#include "core/architecture.hpp"
#include "core/work.hpp"
#include "cuda/device.hpp"
#include "launch/prepared_plan.hpp"
#include "measure/programs.hpp"
#include "measure/stopwatch.hpp"

namespace autotune {
namespace {

constexpr int64_t block_threads = 256;
constexpr int64_t piece_bytes = 16;

/// Pauses let the clocks recover from the power limit after tuning, and keep them clear of it.
constexpr Seconds first_rest{0.3};
constexpr Seconds later_rest{0.03};

struct Probe {
  Resource resource;
  std::string entry;
  int64_t blocks;
  int64_t rounds;
  int64_t work;  // The bytes or FLOPs of one block in one round.
  int64_t launches = 1;

  int64_t total() const { return blocks * rounds * work; }
};

std::vector<Probe> probes_for(const DeviceFacts& device) {
  // Read far more than L2 holds, so that every read misses.
  const int64_t read_blocks =
      ceil_div(std::max(16 * device.l2_bytes, int64_t{256} << 20), 16 * block_threads * piece_bytes);
  std::vector<Probe> probes{{Resource::Memory, "read_memory", read_blocks, 16, block_threads * piece_bytes, 4},
                            {Resource::Fma, "multiply_add", 4 * device.sm_count, 1024, block_threads * 256 * 2}};
  const bool has_wgmma = device.architecture == 90;
  const auto add = [&](Resource unit, ElementType type) {
    const int64_t sums = has_wgmma ? block_threads / 128 * 64 * 256 : block_threads / 32 * 16 * 64;
    probes.push_back({unit, "multiply_matrices<" + std::string(name_of(type)) + ">",
                      (has_wgmma ? 1 : 2) * device.sm_count, 2048, 2 * sums * 128 / size_of(type)});
  };
  // FP64 rates differ 64-fold between GPUs, so the rounds follow them.
  const auto rounds_on = [&](Resource unit) {
    return 8 * static_cast<int64_t>(nearest_architecture(device.architecture).rate_of(unit));
  };
  probes.push_back(
      {Resource::Fma64, "multiply_add_f64", 4 * device.sm_count, rounds_on(Resource::Fma64), block_threads * 256 * 2});
  if (device.architecture < 80) return probes;
  probes.push_back({Resource::F64, "multiply_matrices_f64", 2 * device.sm_count, rounds_on(Resource::F64),
                    block_threads / 32 * 16 * 32 * 32 * 2});
  add(Resource::Tf32, ElementType::F32);
  add(Resource::F16, ElementType::F16);
  add(Resource::Bf16, ElementType::BF16);
  if (has_wgmma) add(Resource::E4m3, ElementType::E4M3);
  return probes;
}

}  // namespace

Kernel ceilings_kernel(const DeviceFacts& device) {
  Kernel kernel{measuring_program("measure/device/ceilings_f64.cu"),
                "ceilings",
                {},
                device.architecture == 90 ? "sm_90a" : architecture_name(device)};
  for (const Probe& probe : probes_for(device)) kernel.names.push_back(probe.entry);
  return kernel;
}

std::vector<db::Ceiling> measure_ceilings(CUdevice device, Loader& loader) {
  const DeviceFacts facts = read_facts(device);
  const std::vector<Probe> probes = probes_for(facts);
  const Stream stream = make_stream();
  const Stopwatch stopwatch(stream.get());
  const DeviceMemory memory = allocate(probes[0].total());
  check(driver().cuMemsetD8Async(memory.get(), 0x5a, static_cast<size_t>(probes[0].total()), stream.get()),
        "fill memory");

  std::vector<db::Ceiling> ceilings;
  for (const Probe& probe : probes) {
    const Launch launch{.kernel = ceilings_kernel(facts),
                        .grid = {probe.blocks},
                        .block = {block_threads},
                        .arguments = {Words{Word::slot(0)}, Words{Word::constant(probe.rounds)}},
                        .name = ceilings.size()};
    const PreparedPlan plan({.launches = {launch}}, loader, device);
    const auto burst = [&] {
      for (int64_t i = 0; i < probe.launches; ++i) plan.launch(std::array<uint64_t, 1>{memory.get()}, 0, stream.get());
    };
    std::this_thread::sleep_for(ceilings.empty() ? first_rest : later_rest);
    burst();  // An untimed burst keeps the GPU busy while the timed ones are queued.
    const Seconds best = std::ranges::min(stopwatch.laps(Stopwatch::most_laps, burst));
    ceilings.push_back(
        {std::string(name_of(probe.resource)), static_cast<double>(probe.launches * probe.total()) / best.count()});
  }
  return ceilings;
}

}  // namespace autotune
