#include "measure/test_bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "cuda/device.hpp"
#include "measure/magnitude.hpp"
#include "measure/programs.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

constexpr int64_t guard_bytes = 4096;
constexpr int64_t page_bytes = 2 << 20;
constexpr int64_t most_sets = 256;
constexpr size_t region_words = 12;
constexpr int64_t most_sampled_values = 65536;

bool is_output(const Buffer& buffer) { return buffer.access != Buffer::Access::Read; }

int64_t bytes_of(const Buffer& buffer) { return buffer.count * size_of(buffer.type); }

/// A large operand starts on a page, as one from cudaMalloc does. 4 KiB off it, cuBLAS's f32 product is 2% slower.
int64_t band_bytes_of(const Buffer& buffer) { return bytes_of(buffer) >= page_bytes ? page_bytes : guard_bytes; }

/// The bytes of the expected values and of any fill file.
int64_t extra_bytes_of(const Buffer& buffer) {
  const int64_t right = buffer.expectation ? bytes_of(buffer) : buffer.count * int64_t{sizeof(double) + sizeof(float)};
  return (is_output(buffer) ? right : 0) + (buffer.fill.kind == Fill::Kind::File ? bytes_of(buffer) : 0);
}

Kernel kernel_named(const std::string& entry, const DeviceFacts& device) {
  return {measuring_program("measure/device/" + entry + ".cu"), entry, {}, architecture_name(device)};
}

/// The kernel's slots are a Region, then the scalars.
PreparedPlan operand_kernel(const char* entry, size_t scalars, CUdevice device, Loader& loader) {
  const DeviceFacts facts = read_facts(device);
  Launch launch;
  launch.kernel = kernel_named(entry, facts);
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

DeviceMemory upload(const DataFile& data, int64_t bytes, CUstream stream) {
  DeviceMemory memory = allocate(bytes);
  std::ifstream file(data.path, std::ios::binary);
  file.seekg(data.offset);
  std::vector<char> piece(static_cast<size_t>(std::min<int64_t>(bytes, 64 << 20)));
  for (int64_t done = 0; done < bytes; done += file.gcount()) {
    if (!file.read(piece.data(), std::min(std::ssize(piece), bytes - done)))
      refuse_input(data.path + ": it cannot be read");
    check(
        driver().cuMemcpyAsync(memory.get() + static_cast<uint64_t>(done), reinterpret_cast<CUdeviceptr>(piece.data()),
                               static_cast<size_t>(file.gcount()), stream),
        "copy a file to the GPU");
    check(driver().cuStreamSynchronize(stream), "copy a file to the GPU");
  }
  return memory;
}

}  // namespace

std::vector<Kernel> bench_kernels(const TestCase& test_case, const DeviceFacts& device) {
  std::vector kernels{kernel_named("fill_operand", device), kernel_named("check_operand", device),
                      kernel_named("touch_operand", device)};
  if (std::ranges::any_of(test_case.buffers, [](const Buffer& each) { return each.expectation.has_value(); }))
    kernels.insert(kernels.end(), {kernel_named("check_alike", device), kernel_named("sample_values", device)});
  return kernels;
}

Runner runner_of(PreparedPlan plan) {
  const int64_t scratch_bytes = plan.scratch_bytes();
  return {std::bind_front(&PreparedPlan::launch, std::move(plan)), scratch_bytes};
}

TestBench::TestBench(const TestCase& test_case, CacheMode cache, CUdevice device, Loader& loader)
    : stream_(make_stream()),
      stopwatch_(stream()),
      fill_(operand_kernel("fill_operand", 0, device, loader)),
      check_(operand_kernel("check_operand", 4, device, loader)),
      touch_(operand_kernel("touch_operand", 0, device, loader)),
      findings_(allocate(int64_t{sizeof(Findings)} * (std::ssize(test_case.buffers) + 1))),
      is_default_the_reference_(test_case.is_default_the_reference) {
  int64_t used_bytes = 0;
  int64_t set_bytes = 0;
  int64_t extra_bytes = 0;
  for (const Buffer& buffer : test_case.buffers) {
    used_bytes += bytes_of(buffer);
    set_bytes += lay_out(buffer, band_bytes_of(buffer)).copy_stride * size_of(buffer.type);
    extra_bytes += extra_bytes_of(buffer);
    if (buffer.expectation && !check_alike_) check_alike_ = operand_kernel("check_alike", 4, device, loader);
  }
  const int64_t rotation_bytes = 3 * attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  const int64_t set_count =
      cache == CacheMode::Warm ? 1 : std::min(ceil_div(rotation_bytes, std::max<int64_t>(used_bytes, 1)), most_sets);
  require_memory(set_count * set_bytes + extra_bytes);

  sets_.assign(static_cast<size_t>(set_count), test_case.slots);
  for (const Buffer& buffer : test_case.buffers) add_buffer(buffer);
  const Region scratch_region = ready_scratch(test_case.reference.scratch_bytes, Scratch::Poisoned);
  const PreparedPlan reference(test_case.reference, loader, device);
  reference.launch(sets_[0], scratch(), stream());
  check(driver().cuStreamSynchronize(stream()), ("run " + test_case.reference_title).c_str());
  if (!is_for_users_kernel()) return;
  adopt_outputs(scratch_region, test_case.reference_title);
  find_unwritten(scratch_region, reference, test_case.reference_title);
  settle_tolerances(operand_kernel("sample_values", 3, device, loader));
}

TestBench::Region TestBench::lay_out(const Buffer& buffer, int64_t band_bytes) {
  const int64_t guard = band_bytes / size_of(buffer.type);
  const int64_t first = guard + buffer.misalignment;
  return {.type = static_cast<int64_t>(buffer.type),
          .copy_stride = round_up(first + buffer.count + guard, guard),
          .first = first,
          .count = buffer.count,
          .seed = buffer.slot + 1,
          .start = static_cast<int64_t>(buffer.access == Buffer::Access::Write ? Fill::Kind::Poison : buffer.fill.kind),
          .low = buffer.fill.low,
          .high = buffer.fill.high};
}

void TestBench::add_buffer(const Buffer& buffer) {
  Allocation allocation{buffer, lay_out(buffer, band_bytes_of(buffer))};
  Region& region = allocation.region;
  const int64_t size = size_of(buffer.type);
  if (buffer.fill.kind == Fill::Kind::File) allocation.file = upload(buffer.fill.file, bytes_of(buffer), stream());
  region.file = allocation.file.get();
  region.poison_kind = int64_t{is_for_users_kernel()};
  region.copies = std::ssize(sets_);
  allocation.memory = allocate(region.copies * region.copy_stride * size);
  region.memory = allocation.memory.get();
  fill(region);

  int64_t first = region.first;
  for (std::vector<uint64_t>& slots : sets_) {
    slots[buffer.slot] = region.memory + static_cast<uint64_t>(first * size);
    first += region.copy_stride;
  }
  if (buffer.expectation) {
    const std::optional<DataFile>& file = buffer.expectation->file;
    allocation.expected = file ? upload(*file, bytes_of(buffer), stream()) : allocate(bytes_of(buffer));
  } else if (is_output(buffer)) {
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

/// Copies a user's reference's outputs as the expected values, and checks that it stayed in bounds and gave finite
/// values.
void TestBench::adopt_outputs(const Region& scratch_region, const std::string& title) {
  for (const Allocation& allocation : allocations_) {
    const Buffer& buffer = allocation.buffer;
    if (!buffer.expectation || buffer.expectation->file) continue;
    check(driver().cuMemcpyAsync(allocation.expected.get(), sets_[0][buffer.slot],
                                 static_cast<size_t>(bytes_of(buffer)), stream()),
          "keep the reference's output");
  }
  const std::vector<Findings> findings = inspect(scratch_region);
  if (findings.back().damaged > 0) throw Failure(Cause::Internal, title + " wrote outside its scratch");
  const auto refuse_empty = [&](const std::string& where) {
    refuse_input(
        fmt::format("{} gives no finite value{}, so nothing could be verified. A buffer that it reads and writes "
                    "needs the access readwrite, and its inputs may need a range",
                    title, where));
  };
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    if (findings[i].damaged > 0) throw Failure(Cause::Internal, title + " " + describe_damage(buffer));
    if (findings[i].compared == 0 && findings[i].not_numbers > 0) refuse_empty(" in " + buffer.name);
  }
  if (std::ranges::none_of(findings, [](const Findings& each) { return each.compared > 0; })) refuse_empty("");
}

/// An integer that the reference wrote may look like poison, so then the reference runs again over other poison.
void TestBench::find_unwritten(const Region& scratch_region, const PreparedPlan& reference, const std::string& title) {
  std::vector<Findings> findings = inspect(scratch_region);
  std::vector<Region*> ambiguous;
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    if (findings[i].unwritten.count > 0 && is_integer(buffer.type) && buffer.access == Buffer::Access::Write)
      ambiguous.push_back(&allocations_[i].region);
  }
  if (!ambiguous.empty()) {
    for (Region* region : ambiguous) region->poison_kind = 2;
    for (const Allocation& allocation : allocations_) fill(allocation.region);
    reference.launch(sets_[0], scratch(), stream());
    findings = inspect(scratch_region);
    for (Region* region : ambiguous) region->poison_kind = 1;
    for (const Region* region : ambiguous) fill(*region);
  }
  bool has_changed_any = false;
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    if (!buffer.expectation) continue;
    has_changed_any |= findings[i].unwritten.count < static_cast<uint64_t>(buffer.count);
    if (std::string text = describe_unwritten(buffer, findings[i]); !text.empty() && !buffer.expectation->file)
      unwritten_[buffer.name] = std::move(text);
  }
  if (!has_changed_any) refuse_input(title + " changes no output, so nothing could be verified");
}

void TestBench::settle_tolerances(const PreparedPlan& sampler) {
  const DeviceMemory sample = allocate(most_sampled_values * int64_t{sizeof(double)});
  for (Allocation& allocation : allocations_) {
    std::optional<Expectation>& expectation = allocation.buffer.expectation;
    if (!expectation || expectation->absolute || allocation.buffer.count == 0) continue;
    std::vector<double> values(static_cast<size_t>(std::min(allocation.buffer.count, most_sampled_values)));
    sampler.launch(allocation.region.slots_before({allocation.expected.get(), values.size(), sample.get()}), 0,
                   stream());
    check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(values.data()), sample.get(),
                                 values.size() * sizeof(double), stream()),
          "sample the reference");
    check(driver().cuStreamSynchronize(stream()), "sample the reference");
    expectation->absolute = expectation->relative * typical_magnitude(std::move(values));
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
    Region inside = allocation.region;  // The guard bands keep whatever damage they have.
    inside.memory = sets_[set][allocation.buffer.slot];
    inside.copies = 1;
    inside.first = 0;
    inside.copy_stride = inside.count;
    fill(inside);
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

TestBench::Region TestBench::ready_scratch(int64_t bytes, Scratch state) {
  reserve_scratch(bytes);
  Region region = lay_out({.access = Buffer::Access::Write, .count = ceil_div(bytes, 4)}, guard_bytes);
  region.memory = scratch_.get();
  if (state == Scratch::Poisoned) fill(region);
  return region;
}

std::vector<uint64_t> TestBench::Region::slots_before(std::initializer_list<uint64_t> scalars) const {
  const auto words = std::bit_cast<std::array<uint64_t, region_words>>(*this);
  std::vector<uint64_t> slots(words.begin(), words.end());
  slots.insert(slots.end(), scalars);
  return slots;
}

void TestBench::fill(const Region& region) const { fill_.launch(region.slots_before({}), 0, stream()); }

/// Returns findings for each buffer and then the scratch. Given earlier findings, also fetches their first wrong
/// values.
std::vector<Findings> TestBench::inspect(const Region& scratch_region, std::vector<Findings> findings) const {
  for (Findings& each : findings) each = {.shown_index = static_cast<int64_t>(each.wrong.first())};
  findings.resize(allocations_.size() + 1);
  const size_t bytes = findings.size() * sizeof(Findings);
  check(driver().cuMemcpyAsync(findings_.get(), reinterpret_cast<CUdeviceptr>(findings.data()), bytes, stream()),
        "clear a check's result");
  CUdeviceptr next = findings_.get();
  const auto run = [&](const PreparedPlan& kernel, const Region& region, std::initializer_list<uint64_t> scalars) {
    std::vector<uint64_t> slots = region.slots_before(scalars);
    slots.push_back(std::exchange(next, next + sizeof(Findings)));
    kernel.launch(slots, 0, stream());
  };
  for (const Allocation& allocation : allocations_) {
    if (const std::optional<Expectation>& right = allocation.buffer.expectation) {
      run(*check_alike_, allocation.region,
          {allocation.expected.get(), std::bit_cast<uint64_t>(right->absolute.value_or(0)),
           std::bit_cast<uint64_t>(right->relative)});
    } else {
      run(check_, allocation.region, {allocation.expected.get(), allocation.allowed.get(), 0});
    }
  }
  run(check_, scratch_region, {0, 0, 1});
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(findings.data()), findings_.get(), bytes, stream()),
        "fetch a check's result");
  check(driver().cuStreamSynchronize(stream()), "check a result");
  return findings;
}

Verdict TestBench::verify(const Runner& runner, Scratch scratch_state) {
  const Region scratch_region = ready_scratch(runner.scratch_bytes, scratch_state);
  for (const Allocation& allocation : allocations_) {
    Region first_copy = allocation.region;
    first_copy.copies = 1;
    if (is_output(allocation.buffer)) fill(first_copy);
  }

  Verdict verdict;
  verdict.time = stopwatch_.time([&] { runner.launch(sets_[0], scratch(), stream()); });

  const auto report = [&](const std::string& fault) { verdict.fault += (verdict.fault.empty() ? "" : "; ") + fault; };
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
    if (findings.damaged > 0 || has_intruded) fill(allocations_[i].region);
    const double error = std::sqrt(findings.squared_error / std::max(findings.squared_expected, 1e-300));
    if (std::isnan(error) || error > verdict.error) verdict.error = error;
  }
  if (all_findings.back().damaged > 0) report("it wrote outside its scratch");
  if (std::string dispute = describe_dispute(all_findings); !dispute.empty())
    return {std::move(dispute), verdict.error, verdict.time, true};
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
    if (intruded.count == 0 || buffer.expectation.value().file) continue;
    if (buffer.access == Buffer::Access::Write ? unwritten_.contains(buffer.name)
                                               : intruded.count == findings[i].wrong.count)
      return describe_elements(buffer, intruded);
  }
  return {};
}

}  // namespace autotune
