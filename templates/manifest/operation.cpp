#include "manifest/operation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "manifest/plan.hpp"
#include "manifest/template.hpp"

namespace autotune::manifest {

KernelOperation::KernelOperation(Files files) : manifest_(read_manifest(std::move(files))) {
  for (const std::string& name : manifest_.vocabulary.sizes()) fields_.push_back({name});
}

SizeRange KernelOperation::read_shape(const std::string& text) const {
  const Settings sizes = read_sizes(name(), fields_, text, manifest_.default_shape);
  return {sizes, sizes};
}

Problem KernelOperation::problem(std::span<const int64_t> sizes) const {
  Problem made{manifest_.name};
  for (const std::string& name : manifest_.vocabulary.sizes()) made.sizes.push_back({name, sizes[made.sizes.size()]});
  return made;
}

Templates KernelOperation::templates(const Problem& problem, const DeviceFacts& device) const {
  Templates only;
  only.push_back(std::make_unique<KernelTemplate>(manifest_, problem.sizes, device, problem.details));
  return only;
}

Problem KernelOperation::for_config(const Problem& problem, const Config& config) const {
  Problem made{problem.operation, problem.variant, problem.sizes};
  for (const Parameter& parameter : manifest_.vocabulary.interface())
    made.details.push_back({parameter.name, *find_value(config, parameter.name)});
  return made;
}

Settings KernelOperation::interface_of(const Problem& problem, const DeviceFacts& device) const {
  if (manifest_.vocabulary.interface().empty() || !problem.details.empty()) return problem.details;
  const std::optional<Config> config = KernelTemplate(manifest_, problem.sizes, device).default_config();
  return config ? for_config(problem, *config).details : Settings();
}

std::string KernelOperation::crash_hint() const {
  const auto names_grid = [](const SourceFile& file) { return file.text.find("this_grid") != std::string::npos; };
  if (std::ranges::none_of(std::span(manifest_.bundle.files).subspan(1), names_grid)) return {};
  for (const Routine* routine : {&manifest_.candidate, manifest_.reference ? &*manifest_.reference : nullptr}) {
    if (routine == nullptr) continue;
    const auto plain = std::ranges::find(routine->launches, false, &LaunchSpec::is_cooperative);
    if (plain == routine->launches.end()) continue;
    return fmt::format("if {} synchronises its grid, its launch needs cooperative = true ({})", plain->entry,
                       plain->place.text());
  }
  return {};
}

std::vector<int64_t> KernelOperation::counts(const Problem& problem, const DeviceFacts& device) const {
  Scope scope = KernelTemplate(manifest_, problem.sizes, device, interface_of(problem, device)).interface_scope();
  std::vector<int64_t> found;
  for (const ArgumentSpec& argument : manifest_.arguments) {
    const bool is_pointer = argument.count && argument.kind != ArgumentSpec::Kind::Texture;
    if (argument.is_callers()) found.push_back(is_pointer ? count_of(argument, scope) : 0);
  }
  return found;
}

PackSamples KernelOperation::samples() const {
  PackSamples samples;
  for (const Settings& interface : manifest_.vocabulary.interface_values()) {
    for (Settings& sizes : sample_shapes(manifest_))
      samples.for_defaults.push_back({manifest_.name, {}, std::move(sizes), interface});
  }
  return samples;
}

Work KernelOperation::work(const Problem& problem) const {
  const auto figure = [&](const std::optional<Formula>& formula) {
    return formula ? std::max(Scope(manifest_.vocabulary, typical_device("sm_90"), problem.sizes).real(*formula), 0.0)
                   : 0;
  };
  return {figure(manifest_.flops), figure(manifest_.bytes)};
}

}  // namespace autotune::manifest
