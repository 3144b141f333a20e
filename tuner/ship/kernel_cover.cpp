#include "ship/kernel_cover.hpp"

#include <algorithm>
#include <set>

namespace autotune {
namespace {

/// A call's later plans count up to this share less than its first, so that near ties go to preferred plans.
constexpr double preference = 0.1;

}  // namespace

void KernelCover::need_one_of(std::span<const Plan> plans) {
  if (plans.empty()) return;
  std::vector<KernelSet>& sets = calls_.emplace_back();
  for (const Plan& plan : plans) {
    if (KernelSet set = set_of(plan); std::ranges::count(sets, set) == 0) sets.push_back(std::move(set));
  }
}

auto KernelCover::set_of(const Plan& plan) -> KernelSet {
  std::set<size_t> set;
  for (const Launch& launch : plan.launches) {
    const auto [place, is_new] = places_.try_emplace(launch.kernel.id(), kernels_.size());
    if (is_new) kernels_.push_back(launch.kernel);
    set.insert(place->second);
  }
  return {set.begin(), set.end()};
}

std::vector<Kernel> KernelCover::choose() const {
  std::vector<bool> is_chosen(kernels_.size());
  // Each plan of an open call keeps only the kernels that it still lacks.
  std::vector<std::vector<KernelSet>> open = calls_;
  const auto take = [&](const KernelSet& set) {
    for (const size_t kernel : set) is_chosen[kernel] = true;
  };
  for (const std::vector<KernelSet>& sets : calls_) {
    if (sets.size() == 1) take(sets[0]);
  }
  while (true) {
    for (std::vector<KernelSet>& sets : open) {
      for (KernelSet& set : sets) std::erase_if(set, [&](size_t kernel) { return is_chosen[kernel]; });
    }
    std::erase_if(open, [](const auto& sets) { return std::ranges::any_of(sets, &KernelSet::empty); });
    if (open.empty()) break;
    std::map<KernelSet, double> calls_per_kernel;
    for (const std::vector<KernelSet>& sets : open) {
      for (size_t rank = 0; rank < sets.size(); ++rank) {
        const double worth = 1 - preference * static_cast<double>(rank) / static_cast<double>(sets.size());
        calls_per_kernel[sets[rank]] += worth / static_cast<double>(sets[rank].size());
      }
    }
    take(std::ranges::max_element(calls_per_kernel, {}, [](const auto& each) { return each.second; })->first);
  }

  std::vector<Kernel> chosen;
  for (const auto& [id, place] : places_) {
    if (is_chosen[place]) chosen.push_back(kernels_[place]);
  }
  return chosen;
}

}  // namespace autotune
