#include "manifest/operation.hpp"

#include <algorithm>
#include <cmath>

#include "manifest/plan.hpp"
#include "manifest/template.hpp"

namespace autotune::manifest {

Problem KernelOperation::problem(std::span<const int64_t> sizes) const {
  Problem made{manifest_.name};
  for (const std::string& name : manifest_.vocabulary.sizes()) made.sizes.push_back({name, sizes[made.sizes.size()]});
  return made;
}

Templates KernelOperation::templates(const Problem& problem, const DeviceFacts& device) const {
  Templates only;
  only.push_back(std::make_unique<KernelTemplate>(manifest_, problem.sizes, device));
  return only;
}

std::optional<Position> KernelOperation::position(const Problem& problem) const {
  if (problem.operation != manifest_.name || !problem.variant.empty() ||
      !std::ranges::equal(problem.sizes, manifest_.vocabulary.sizes(), {}, &Setting::name)) {
    return std::nullopt;
  }
  Position place;
  for (const Setting& size : problem.sizes) {
    const auto* number = std::get_if<int64_t>(&size.value);
    if (number == nullptr || *number < 1) return std::nullopt;
    place.push_back(std::log2(static_cast<float>(*number)));
  }
  return place;
}

std::vector<int64_t> KernelOperation::counts(const Problem& problem, const DeviceFacts& device) const {
  Scope scope(manifest_.vocabulary, device, problem.sizes);
  std::vector<int64_t> found;
  for (const ArgumentSpec& argument : manifest_.arguments) {
    if (argument.is_callers()) found.push_back(argument.count ? count_of(argument, scope) : 0);
  }
  return found;
}

PackSamples KernelOperation::samples() const {
  PackSamples samples;
  for (Settings& sizes : sample_shapes(manifest_))
    samples.for_defaults.push_back({manifest_.name, {}, std::move(sizes)});
  return samples;
}

double KernelOperation::figure(const std::optional<Formula>& formula, const Problem& problem) const {
  return formula ? std::max(Scope(manifest_.vocabulary, typical_device("sm_90"), problem.sizes).real(*formula), 0.0)
                 : 0;
}

}  // namespace autotune::manifest
