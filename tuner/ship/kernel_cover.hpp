#pragma once

#include <map>
#include <span>

#include "core/plan.hpp"

namespace autotune {

/// Finds few kernels with which every call has one of its acceptable plans, by greedy set cover.
class KernelCover {
 public:
  /// Adds a call that needs all the kernels of at least one of these plans, of which the first is preferred.
  void need_one_of(std::span<const Plan> plans);

  /// In the order of their ids.
  std::vector<Kernel> choose() const;

 private:
  using KernelSet = std::vector<size_t>;  // Sorted places in `kernels_`.

  KernelSet set_of(const Plan& plan);

  std::vector<Kernel> kernels_;
  std::map<std::string, size_t> places_;  // By id.
  std::vector<std::vector<KernelSet>> calls_;
};

}  // namespace autotune
