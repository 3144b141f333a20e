#include "cli/arguments/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/kernel_call.hpp"
#include "cli/commands/databases.hpp"
#include "operations.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"

namespace autotune {

const Operation* Kernels::find(std::string_view name) const {
  const auto found = std::ranges::find(manifests, name, &Operation::name);
  return found != manifests.end() ? found->get() : find_operation(name);
}

const Operation& Kernels::operation_for(const Problem& problem) const {
  const Operation* operation = find(problem.operation);
  return operation != nullptr && operation->position(problem) ? *operation : unknown_operation();
}

Kernels read_kernels(const Flags& flags, const DatabaseList& databases, BareNames bare_names) {
  Kernels kernels;
  for (std::string name : flags.all("kernel")) {
    if (name.empty()) refuse_input("--kernel needs a manifest's name");
    if (name.ends_with(".cu"))
      refuse_input(fmt::format("--kernel takes a manifest; `autotune init {}` writes one", name));
    if (find_operation(name) == nullptr && (bare_names == BareNames::Loaded || !is_packed_name(name))) {
      const std::vector<Pack> packs = is_packed_name(name) ? read_winners(databases).packs() : std::vector<Pack>();
      kernels.manifests.push_back(std::make_shared<const manifest::KernelOperation>(find_manifest(name, packs)));
      name = kernels.manifests.back()->name();
      for (const std::string& text : kernels.manifests.back()->manifest().notes) note("note: " + text);
    }
    if (std::ranges::count(kernels.names, name) > 0) refuse_input(fmt::format("--kernel names {} twice", name));
    kernels.names.push_back(name);
  }
  return kernels;
}

std::string built_in_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(built_in_operations(), std::back_inserter(names), &Operation::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace autotune
