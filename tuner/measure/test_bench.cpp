#include "measure/test_bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "cuda/device.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

constexpr int64_t guard_bytes = 4096;
constexpr int64_t page_bytes = 2 << 20;
constexpr int64_t most_sets = 256;

/// A large operand starts on a page, as one from cudaMalloc does. 4 KiB off it, cuBLAS's f32 product is 2% slower.
int64_t band_bytes_of(const Buffer& buffer) { return buffer.bytes() >= page_bytes ? page_bytes : guard_bytes; }

/// The bytes of the expected values, of any fill file, and of room to sort.
int64_t extra_bytes_of(const Buffer& buffer) {
  const int64_t right = buffer.expectation ? buffer.bytes() : buffer.count * int64_t{sizeof(double) + sizeof(float)};
  return (buffer.is_output() ? right : 0) + (buffer.fill.kind == Fill::Kind::File ? buffer.bytes() : 0) +
         (buffer.is_unordered() ? buffer.bytes() : 0);
}

bool holds_pointers(const Buffer& buffer) { return buffer.pointers != nullptr; }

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

std::vector<Kernel> bench_kernels(const TestCase& test_case, const DeviceFacts& device) {
  std::vector kernels{bench_kernel("fill_operand", device), bench_kernel("check_operand", device),
                      bench_kernel("checksum_operand", device), bench_kernel("touch_operand", device)};
  if (std::ranges::any_of(test_case.buffers, [](const Buffer& each) { return each.expectation.has_value(); }))
    kernels.insert(kernels.end(), {bench_kernel("check_alike", device), bench_kernel("sample_values", device)});
  if (std::ranges::any_of(test_case.buffers, &Buffer::is_unordered))
    kernels.insert(kernels.end(), {bench_kernel("sort_step", device), bench_kernel("find_written", device)});
  if (std::ranges::any_of(test_case.buffers, holds_pointers)) kernels.push_back(bench_kernel("swap_pointers", device));
  return kernels;
}

Runner runner_of(PreparedPlan plan) {
  const int64_t scratch_bytes = plan.scratch_bytes();
  return {std::bind_front(&PreparedPlan::launch, std::move(plan)), scratch_bytes};
}

TestBench::TestBench(const TestCase& test_case, CacheMode cache, CUdevice device, CUstream stream, Loader& loader)
    : stream_(stream),
      stopwatch_(stream),
      fill_(operand_kernel("fill_operand", 0, device, loader)),
      check_(operand_kernel("check_operand", 4, device, loader)),
      checksum_(operand_kernel("checksum_operand", 1, device, loader)),
      touch_(operand_kernel("touch_operand", 0, device, loader)),
      findings_(allocate(int64_t{sizeof(Findings)} * (std::ssize(test_case.buffers) + 1))),
      is_default_the_reference_(test_case.is_default_the_reference),
      interface_(test_case.interface),
      work_units_(test_case.work_units) {
  int64_t used_bytes = 0;
  int64_t set_bytes = 0;
  int64_t extra_bytes = 0;
  for (const Buffer& buffer : test_case.buffers) {
    used_bytes += buffer.bytes();
    set_bytes += lay_out(buffer, band_bytes_of(buffer)).copy_stride * size_of(buffer.type);
    extra_bytes += extra_bytes_of(buffer);
    if (buffer.expectation && !check_alike_) check_alike_ = operand_kernel("check_alike", 4, device, loader);
    if (holds_pointers(buffer) && !swap_pointers_) swap_pointers_ = operand_kernel("swap_pointers", 4, device, loader);
    if (!buffer.is_unordered() || sort_step_) continue;
    sort_step_ = operand_kernel("sort_step", 2, device, loader);
    find_written_ = operand_kernel("find_written", 1, device, loader);
  }
  const int64_t rotation_bytes = 3 * attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  const int64_t set_count =
      cache == CacheMode::Warm ? 1 : std::min(ceil_div(rotation_bytes, std::max<int64_t>(used_bytes, 1)), most_sets);
  require_memory(set_count * set_bytes + extra_bytes);

  sets_.assign(static_cast<size_t>(set_count), test_case.slots);
  for (const Buffer& buffer : test_case.buffers) add_buffer(buffer);
  if (swap_pointers_) add_stored_pointers();
  if (!test_case.check.launches.empty()) add_check(test_case, device, loader);
  const Region scratch_region = ready_scratch(test_case.reference.scratch_bytes, Scratch::Poisoned);
  const PreparedPlan reference(test_case.reference, loader, device);
  reference.launch(sets_[0], scratch(), stream);
  check(driver().cuStreamSynchronize(stream), ("run " + test_case.reference_title).c_str());
  if (!is_for_users_kernel()) return;
  adopt_outputs(scratch_region, test_case.reference_title);
  find_unwritten(scratch_region, reference, test_case.reference_title);
  settle_tolerances(operand_kernel("sample_values", 3, device, loader));
}

void TestBench::add_buffer(const Buffer& buffer) {
  Allocation allocation{buffer, lay_out(buffer, band_bytes_of(buffer))};
  Region& region = allocation.region;
  const int64_t size = size_of(buffer.type);
  if (buffer.fill.kind == Fill::Kind::File) allocation.file = upload(buffer.fill.file, buffer.bytes(), stream());
  region.file = allocation.file.get();
  region.poison_kind = buffer.is_unordered() ? 3 : int64_t{is_for_users_kernel()};
  region.copies = std::ssize(sets_);
  allocation.memory = allocate(region.copies * region.copy_stride * size);
  region.memory = allocation.memory.get();
  fill(region);
  if (!buffer.is_output()) allocation.checksum = checksum_of(region);

  int64_t first = region.first;
  for (std::vector<uint64_t>& slots : sets_) {
    slots[buffer.slot] = region.memory + static_cast<uint64_t>(first * size);
    if (buffer.texture)
      slots[buffer.slot] = allocation.textures.emplace_back(buffer, slots[buffer.slot], stream()).handle();
    first += region.copy_stride;
  }
  if (buffer.is_unordered()) allocation.sorted = allocate(buffer.bytes());
  if (buffer.expectation) {
    const std::optional<DataFile>& file = buffer.expectation->file;
    allocation.expected = file ? upload(*file, buffer.bytes(), stream()) : allocate(buffer.bytes());
  } else if (buffer.is_output()) {
    allocation.expected = allocate(buffer.count * int64_t{sizeof(double)});
    allocation.allowed = allocate(buffer.count * int64_t{sizeof(float)});
    // A NaN marks the elements that the reference leaves untouched.
    check(driver().cuMemsetD8Async(allocation.allowed.get(), 0xff, static_cast<size_t>(buffer.count) * sizeof(float),
                                   stream()),
          "clear the reference");
    sets_[0][buffer.expected_slot] = allocation.expected.get();
    sets_[0][buffer.allowed_slot] = allocation.allowed.get();
  }
  allocations_.push_back(std::move(allocation));
}

uint64_t TestBench::checksum_of(const Region& region) const {
  uint64_t sum = 0;
  const char* doing = "take an input's checksum";
  check(driver().cuMemsetD8Async(findings_.get(), 0, sizeof sum, stream()), doing);
  checksum_.launch(region.slots_before({findings_.get()}), 0, stream());
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(&sum), findings_.get(), sizeof sum, stream()), doing);
  check(driver().cuStreamSynchronize(stream()), doing);
  return sum;
}

void TestBench::add_stored_pointers() {
  std::vector<uint64_t> all_slots;
  for (const std::vector<uint64_t>& slots : sets_) all_slots.insert(all_slots.end(), slots.begin(), slots.end());
  sets_on_gpu_ = upload(std::as_bytes(std::span(all_slots)), stream());
  for (Allocation& allocation : allocations_) {
    if (!holds_pointers(allocation.buffer)) continue;
    const std::vector<StoredPointer> pointers = allocation.buffer.pointers();
    allocation.pointers = upload(std::as_bytes(std::span(pointers)), stream());
    allocation.pointer_count = std::ssize(pointers);
  }
  swap_all_pointers();
}

/// The outputs must still be as they were filled.
void TestBench::add_check(const TestCase& test_case, CUdevice device, Loader& loader) {
  CheckKernel& kernel = check_kernel_.emplace(test_case.check, device, loader);
  for (const auto [kind, slot] : test_case.check_inputs) {
    const auto output = std::ranges::find(allocations_, slot, [](const Allocation& each) { return each.buffer.slot; });
    if (kind == CheckInput::Kind::Failures) kernel.pass_failures();
    if (kind == CheckInput::Kind::Expected) kernel.pass(output->expected.get());
    if (kind == CheckInput::Kind::Initial) kernel.pass_copy(sets_[0][slot], output->buffer.bytes(), stream());
  }
}

std::string TestBench::carried_over() const {
  const auto found = std::ranges::find_if(allocations_, [](const Allocation& allocation) {
    return allocation.buffer.expectation && allocation.buffer.access == Buffer::Access::ReadWrite &&
           !allocation.buffer.is_restored;
  });
  return found != allocations_.end() ? found->buffer.name : "";
}

void TestBench::restore(size_t set) const {
  for (const Allocation& allocation : allocations_) {
    if (!allocation.buffer.is_restored) continue;
    // The guard bands keep whatever damage they have.
    refill(allocation, allocation.region.inside_at(sets_[set][allocation.buffer.slot]), set);
  }
}

void TestBench::touch_sets_from(int64_t first) const {
  for (const Allocation& allocation : allocations_) {
    Region rest = allocation.region;
    rest.memory += static_cast<uint64_t>(first * rest.copy_stride * size_of(allocation.buffer.type));
    rest.copies -= first;
    if (rest.copies > 0) touch_.launch(rest.slots_before({}), 0, stream());
  }
}

CUdeviceptr TestBench::scratch() const { return scratch_.get() + guard_bytes; }

void TestBench::reserve_scratch(int64_t bytes) {
  if (bytes <= scratch_capacity_) return;
  scratch_ = {};
  scratch_capacity_ = -1;
  scratch_ = allocate(bytes + 3 * guard_bytes);
  scratch_capacity_ = bytes;
}

Region TestBench::ready_scratch(int64_t bytes, Scratch state) {
  reserve_scratch(bytes);
  Region region = lay_out({.access = Buffer::Access::Write, .count = ceil_div(bytes, 4)}, guard_bytes);
  region.memory = scratch_.get();
  if (state == Scratch::Poisoned) fill(region);
  return region;
}

void TestBench::fill(const Region& region) const { fill_.launch(region.slots_before({}), 0, stream()); }

/// The region's copies are those of the sets from `first_set` on.
void TestBench::refill(const Allocation& allocation, const Region& region, size_t first_set) const {
  fill(region);
  swap_pointers(allocation, region, first_set);
}

/// Addresses differ between the sets, so they are taken out of the operands whenever those are checked or copied.
void TestBench::swap_pointers(const Allocation& allocation, const Region& region, size_t first_set) const {
  if (allocation.pointer_count == 0) return;
  const size_t slot_count = sets_[0].size();
  swap_pointers_->launch(
      region.slots_before({allocation.pointers.get(), static_cast<uint64_t>(allocation.pointer_count),
                           sets_on_gpu_.get() + first_set * slot_count * sizeof(uint64_t), slot_count}),
      0, stream());
}

void TestBench::swap_all_pointers() const {
  for (const Allocation& allocation : allocations_) swap_pointers(allocation, allocation.region);
}

void TestBench::sort(const Allocation& allocation, CUdeviceptr elements) const {
  const Region region = allocation.region.inside_at(elements);
  const auto record = static_cast<uint64_t>(allocation.buffer.expectation->record);
  const auto step = [&](uint64_t mask) { sort_step_->launch(region.slots_before({record, mask}), 0, stream()); };
  for (uint64_t half = 1; half < static_cast<uint64_t>(region.count) / record; half *= 2) {
    step(2 * half - 1);
    for (uint64_t distance = half / 2; distance > 0; distance /= 2) step(distance);
  }
}

void TestBench::queue_inspection(const Allocation& allocation, CUdeviceptr findings) const {
  const Buffer& buffer = allocation.buffer;
  const auto run = [&](const PreparedPlan& kernel, const Region& region, std::initializer_list<uint64_t> scalars) {
    std::vector<uint64_t> slots = region.slots_before(scalars);
    slots.push_back(findings);
    kernel.launch(slots, 0, stream());
  };
  Region region = allocation.region;
  if (!buffer.is_output())
    return checksum_.launch(region.slots_before({findings + offsetof(Findings, checksum)}), 0, stream());
  if (!buffer.expectation) return run(check_, region, {allocation.expected.get(), allocation.allowed.get(), 0});
  if (!allocation.is_compared() || buffer.is_unordered()) run(check_, region, {0, 0, 1});
  if (!allocation.is_compared()) return;
  if (buffer.is_unordered()) {
    run(*find_written_, region, {});
    copy_on_gpu(allocation.sorted.get(), sets_[0][buffer.slot], buffer.bytes(), stream());
    sort(allocation, allocation.sorted.get());
    region = region.inside_at(allocation.sorted.get());
  }
  run(*check_alike_, region,
      {allocation.expected.get(), std::bit_cast<uint64_t>(buffer.expectation->absolute.value_or(0)),
       std::bit_cast<uint64_t>(buffer.expectation->relative)});
}

/// Returns findings for each buffer and then the scratch. Given earlier findings, also fetches their first wrong
/// values.
std::vector<Findings> TestBench::inspect(const Region& scratch_region, std::vector<Findings> findings) const {
  for (Findings& each : findings) each = {.shown_index = static_cast<int64_t>(each.wrong.first())};
  findings.resize(allocations_.size() + 1);
  const size_t bytes = findings.size() * sizeof(Findings);
  check(driver().cuMemcpyAsync(findings_.get(), reinterpret_cast<CUdeviceptr>(findings.data()), bytes, stream()),
        "clear a check's result");
  CUdeviceptr next = findings_.get();
  swap_all_pointers();
  for (const Allocation& allocation : allocations_)
    queue_inspection(allocation, std::exchange(next, next + sizeof(Findings)));
  swap_all_pointers();
  check_.launch(scratch_region.slots_before({0, 0, 1, next}), 0, stream());
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(findings.data()), findings_.get(), bytes, stream()),
        "fetch a check's result");
  check(driver().cuStreamSynchronize(stream()), "check a result");
  for (size_t i = 0; i < allocations_.size(); ++i)
    findings[i].damaged += uint64_t{findings[i].checksum != allocations_[i].checksum};
  return findings;
}

Verdict TestBench::verify(const Runner& runner, Scratch scratch_state) {
  if (TestBench& own = for_runner(runner); &own != this) return own.verify(runner, scratch_state);
  const Region scratch_region = ready_scratch(runner.scratch_bytes, scratch_state);
  for (const Allocation& allocation : allocations_) {
    Region first_copy = allocation.region;
    first_copy.copies = 1;
    if (allocation.buffer.is_output()) refill(allocation, first_copy);
  }

  Verdict verdict;
  verdict.time = stopwatch_.time([&] { runner.launch(sets_[0], scratch(), stream()); });

  const auto report = [&](const std::string& fault) {
    verdict.fault += (verdict.fault.empty() || fault.empty() ? "" : "; ") + fault;
  };
  std::vector<Findings> all_findings = inspect(scratch_region);
  if (std::ranges::any_of(all_findings, [](const Findings& each) { return each.wrong.count > 0; }))
    all_findings = inspect(scratch_region, all_findings);
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    const Findings& findings = all_findings[i];
    const bool has_intruded = findings.intruded.count > 0 && buffer.access == Buffer::Access::Write;
    if (findings.wrong.count > 0) report(describe_wrong(buffer, findings));
    if (findings.damaged > 0) report("it " + describe_damage(buffer));
    if (has_intruded)
      report(fmt::format("it wrote {} that should stay untouched", describe_elements(buffer, findings.intruded)));
    if (findings.wrong.count == 0 && !has_intruded)
      report(describe_misplaced(buffer, findings.written, allocations_[i].written));
    if (findings.damaged > 0 || has_intruded) refill(allocations_[i], allocations_[i].region);
    const double error = std::sqrt(findings.squared_error / std::max(findings.squared_expected, 1e-300));
    if (std::isnan(error) || error > verdict.error) verdict.error = error;
  }
  if (all_findings.back().damaged > 0) report("it wrote outside its scratch");
  if (std::string dispute = describe_dispute(all_findings); !dispute.empty())
    return {std::move(dispute), verdict.error, verdict.time, true};
  if (check_kernel_ && verdict.fault.empty()) verdict.fault = check_kernel_->fault(sets_[0], stream());
  return verdict;
}

/// Empty unless the run may be right and the default config wrong. A run that writes out of bounds, or gets updated
/// values wrong, is wrong whatever the default does.
std::string TestBench::describe_dispute(const std::vector<Findings>& findings) const {
  const auto has_strayed = [](const Findings& each) { return each.damaged > 0; };
  if (!is_default_the_reference_ || std::ranges::any_of(findings, has_strayed)) return {};
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    const Elements& intruded = findings[i].intruded;
    if (intruded.count == 0 || buffer.expectation.value().file || buffer.is_unordered()) continue;
    if (buffer.access == Buffer::Access::Write ? unwritten_.contains(buffer.name)
                                               : intruded.count == findings[i].wrong.count)
      return describe_elements(buffer, intruded);
  }
  return {};
}

}  // namespace autotune
