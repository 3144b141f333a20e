// How a bench takes its expected values and tolerances from a run of a user's reference.
#include <fmt/core.h>

#include <algorithm>

#include "measure/magnitude.hpp"
#include "measure/test_bench.hpp"

namespace autotune {
namespace {

constexpr int64_t most_sampled_values = 65536;

}  // namespace

/// Copies a user's reference's outputs as the expected values, and checks that it stayed in bounds and gave finite
/// values.
void TestBench::adopt_outputs(const Region& scratch_region, const std::string& title) {
  swap_all_pointers();
  for (const Allocation& allocation : allocations_) {
    const Buffer& buffer = allocation.buffer;
    if (buffer.expectation && !buffer.expectation->file)
      copy_on_gpu(allocation.expected.get(), sets_[0][buffer.slot], buffer.bytes(), stream());
    if (buffer.is_unordered()) sort(allocation, allocation.expected.get());
  }
  swap_all_pointers();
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
    allocations_[i].written = findings[i].written;
  }
  if (std::ranges::any_of(allocations_, &Allocation::is_compared) &&
      std::ranges::none_of(findings, [](const Findings& each) { return each.compared > 0; }))
    refuse_empty("");
}

/// An integer that the reference wrote may look like poison, so then the reference runs again over other poison.
void TestBench::find_unwritten(const Region& scratch_region, const PreparedPlan& reference, const std::string& title) {
  std::vector<Findings> findings = inspect(scratch_region);
  std::vector<Region*> ambiguous;
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    if (findings[i].unwritten.count > 0 && is_integer(buffer.type) && buffer.access == Buffer::Access::Write &&
        !buffer.is_unordered())
      ambiguous.push_back(&allocations_[i].region);
  }
  if (!ambiguous.empty()) {
    for (Region* region : ambiguous) region->poison_kind = 2;
    for (const Allocation& allocation : allocations_) refill(allocation, allocation.region);
    reference.launch(sets_[0], scratch(), stream());
    findings = inspect(scratch_region);
    for (Region* region : ambiguous) region->poison_kind = 1;
    for (const Region* region : ambiguous) fill(*region);
  }
  bool has_changed_any = false;
  for (size_t i = 0; i < allocations_.size(); ++i) {
    const Buffer& buffer = allocations_[i].buffer;
    if (!buffer.expectation) continue;
    // Once it is sorted, an output that was only permuted may look unchanged.
    has_changed_any |= findings[i].unwritten.count < static_cast<uint64_t>(buffer.count) ||
                       (buffer.is_unordered() && buffer.access == Buffer::Access::ReadWrite);
    if (std::string text = describe_unwritten(buffer, findings[i]); !text.empty() && !buffer.expectation->file)
      unwritten_[buffer.name] = std::move(text);
  }
  if (!has_changed_any) refuse_input(title + " changes no output, so nothing could be verified");
}

void TestBench::settle_tolerances(const PreparedPlan& sampler) {
  const DeviceMemory sample = allocate(most_sampled_values * int64_t{sizeof(double)});
  for (Allocation& allocation : allocations_) {
    std::optional<Expectation>& expectation = allocation.buffer.expectation;
    if (!allocation.is_compared() || expectation->absolute || allocation.buffer.count == 0) continue;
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

}  // namespace autotune
