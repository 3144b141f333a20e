#include "measure/rig.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "launch/device.hpp"

namespace autotune {
namespace {

constexpr int64_t guard_bytes = 4096;
constexpr int64_t page_bytes = 2 << 20;
constexpr int64_t most_sets = 256;
constexpr size_t region_words = 8;

bool is_output(const Operand& operand) { return operand.access != Operand::Access::Read; }

/// A large operand starts on a page, as one from cudaMalloc does. 4 KiB off it, cuBLAS's SGEMM is 2% slower.
int64_t band_bytes_of(const Operand& operand) {
  return operand.count * size_of(operand.type) >= page_bytes ? page_bytes : guard_bytes;
}

/// A kernel of operands.cu: its slots are a Region, then the scalars.
PreparedPlan operand_kernel(const char* entry, size_t scalars, CUdevice device, Loader& loader) {
  const DeviceFacts facts = read_facts(device);
  Launch launch;
  launch.kernel = {built_in_program("core/operands.cu"), entry, {}, architecture_name(facts)};
  launch.grid.x = facts.sm_count * 8;
  launch.block.x = 256;
  Words region;
  for (size_t i = 0; i < region_words; ++i) region.push_back(Word::slot(i));
  launch.arguments.emplace_back(region);
  for (size_t i = 0; i < scalars; ++i) launch.arguments.emplace_back(Words{Word::slot(region_words + i)});
  return {Plan{.launches = {launch}}, loader, device};
}

void require_memory(int64_t needed) {
  size_t free = 0;
  size_t total = 0;
  check(driver().cuMemGetInfo(&free, &total), "read the free memory");
  if (static_cast<size_t>(needed) <= free) return;
  throw Failure(
      Cause::OutOfMemory,
      fmt::format("measuring this problem needs {} bytes ({:.1f} GiB) for its operands and reference, and the GPU "
                  "has {} bytes ({:.1f} GiB) free",
                  needed, std::ldexp(needed, -30), free, std::ldexp(free, -30)));
}

}  // namespace

/// As in operands.cu.
struct Rig::Findings {
  uint64_t wrong = 0;
  uint64_t first_wrong_inverted = 0;
  uint64_t damaged = 0;
  double squared_error = 0;
  double squared_expected = 0;
};

Runner runner_of(PreparedPlan plan) {
  const int64_t scratch_bytes = plan.scratch_bytes();
  return {std::bind_front(&PreparedPlan::launch, std::move(plan)), scratch_bytes};
}

Rig::Rig(const Experiment& experiment, CacheMode cache, CUdevice device, Loader& loader)
    : stream_(make_stream()),
      stopwatch_(stream()),
      fill_(operand_kernel("fill_operand", 0, device, loader)),
      check_(operand_kernel("check_operand", 4, device, loader)),
      findings_(allocate(int64_t{sizeof(Findings)} * (std::ssize(experiment.operands) + 1))) {
  int64_t used_bytes = 0;
  int64_t set_bytes = 0;
  int64_t reference_bytes = 0;
  for (const Operand& operand : experiment.operands) {
    used_bytes += operand.count * size_of(operand.type);
    set_bytes += lay_out(operand, band_bytes_of(operand)).copy_stride * size_of(operand.type);
    if (is_output(operand)) reference_bytes += operand.count * int64_t{sizeof(double) + sizeof(float)};
  }
  const int64_t rotation_bytes = 3 * attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  const int64_t set_count = cache == CacheMode::Warm ? 1 : std::min(ceil_div(rotation_bytes, used_bytes), most_sets);
  require_memory(set_count * set_bytes + reference_bytes);

  sets_.assign(static_cast<size_t>(set_count), experiment.slots);
  for (const Operand& operand : experiment.operands) add_buffer(operand);
  reserve_scratch(experiment.reference.scratch_bytes);
  PreparedPlan(experiment.reference, loader, device).launch(sets_[0], scratch(), stream());
  check(driver().cuStreamSynchronize(stream()), "compute the reference");
}

Rig::Region Rig::lay_out(const Operand& operand, int64_t band_bytes) {
  const int64_t guard = band_bytes / size_of(operand.type);
  const int64_t first = guard + operand.misalignment;
  return {.type = static_cast<int64_t>(operand.type),
          .copy_stride = round_up(first + operand.count + guard, guard),
          .first = first,
          .count = operand.count,
          .seed = operand.slot + 1,
          .is_random = int64_t{operand.access != Operand::Access::Write}};
}

void Rig::add_buffer(const Operand& operand) {
  Buffer buffer{operand, lay_out(operand, band_bytes_of(operand))};
  Region& region = buffer.region;
  const int64_t size = size_of(operand.type);
  region.copies = std::ssize(sets_);
  buffer.memory = allocate(region.copies * region.copy_stride * size);
  region.memory = buffer.memory.get();
  fill(region);

  int64_t first = region.first;
  for (std::vector<uint64_t>& slots : sets_) {
    slots[operand.slot] = region.memory + static_cast<uint64_t>(first * size);
    first += region.copy_stride;
  }
  if (is_output(operand)) {
    buffer.expected = allocate(operand.count * int64_t{sizeof(double)});
    buffer.allowed = allocate(operand.count * int64_t{sizeof(float)});
    // A NaN marks the elements that the reference leaves untouched.
    check(driver().cuMemsetD8Async(buffer.allowed.get(), 0xff, static_cast<size_t>(operand.count) * sizeof(float),
                                   stream()),
          "clear the reference");
    sets_[0][operand.expected_slot] = buffer.expected.get();
    sets_[0][operand.allowed_slot] = buffer.allowed.get();
  }
  buffers_.push_back(std::move(buffer));
}

CUdeviceptr Rig::scratch() const { return scratch_.get() + guard_bytes; }

void Rig::reserve_scratch(int64_t bytes) {
  if (bytes <= scratch_capacity_) return;
  scratch_ = {};
  scratch_capacity_ = -1;
  scratch_ = allocate(bytes + 3 * guard_bytes);
  scratch_capacity_ = bytes;
}

void Rig::fill(const Region& region) const {
  fill_.launch(std::bit_cast<std::array<uint64_t, region_words>>(region), 0, stream());
}

/// Of each buffer, and then of the scratch.
std::vector<Rig::Findings> Rig::inspect(const Region& scratch_region) const {
  std::vector<Findings> findings(buffers_.size() + 1);
  const size_t bytes = findings.size() * sizeof(Findings);
  check(driver().cuMemsetD8Async(findings_.get(), 0, bytes, stream()), "clear a check's result");
  for (size_t i = 0; i < findings.size(); ++i) {
    const bool is_scratch = i == buffers_.size();
    const auto words =
        std::bit_cast<std::array<uint64_t, region_words>>(is_scratch ? scratch_region : buffers_[i].region);
    std::vector<uint64_t> slots(words.begin(), words.end());
    slots.insert(slots.end(), {is_scratch ? 0 : buffers_[i].expected.get(), is_scratch ? 0 : buffers_[i].allowed.get(),
                               uint64_t{is_scratch}, findings_.get() + i * sizeof(Findings)});
    check_.launch(slots, 0, stream());
  }
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(findings.data()), findings_.get(), bytes, stream()),
        "fetch a check's result");
  check(driver().cuStreamSynchronize(stream()), "check a result");
  return findings;
}

Verdict Rig::verify(const Runner& runner, Scratch scratch_state) {
  reserve_scratch(runner.scratch_bytes);
  Region scratch_region =
      lay_out({.access = Operand::Access::Write, .count = ceil_div(runner.scratch_bytes, 4)}, guard_bytes);
  scratch_region.memory = scratch_.get();
  if (scratch_state == Scratch::Poisoned) fill(scratch_region);
  for (const Buffer& buffer : buffers_) {
    Region first_copy = buffer.region;
    first_copy.copies = 1;
    if (is_output(buffer.operand)) fill(first_copy);
  }

  Verdict verdict;
  verdict.time = stopwatch_.time([&] { runner.launch(sets_[0], scratch(), stream()); });

  const auto report = [&](const std::string& fault) { verdict.fault += (verdict.fault.empty() ? "" : "; ") + fault; };
  const std::vector<Findings> all_findings = inspect(scratch_region);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    const Findings& findings = all_findings[i];
    const std::string& name = buffer.operand.name;
    if (findings.wrong > 0) {
      report(fmt::format("{} elements of {} are wrong, the first at index {}", findings.wrong, name,
                         ~findings.first_wrong_inverted));
    }
    if (findings.damaged > 0) {
      report(fmt::format(
          fmt::runtime(is_output(buffer.operand) ? "it wrote outside {}" : "it wrote into or around the input {}"),
          name));
      fill(buffer.region);
    }
    const double error = std::sqrt(findings.squared_error / std::max(findings.squared_expected, 1e-300));
    if (std::isnan(error) || error > verdict.error) verdict.error = error;
  }
  if (all_findings.back().damaged > 0) report("it wrote outside its scratch");
  return verdict;
}

}  // namespace autotune
