#include "manifest/read/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "manifest/read/arguments.hpp"

namespace autotune::manifest {
namespace {

void add_check_input(Manifest& manifest, const Place& place, const std::string& name, ElementType type, bool is_untyped,
                     CheckInput input) {
  const auto callers = static_cast<size_t>(std::ranges::count_if(manifest.arguments, &ArgumentSpec::is_callers));
  manifest.arguments.push_back({.name = name,
                                .place = place,
                                .kind = ArgumentSpec::Kind::ForCheck,
                                .type = type,
                                .is_untyped = is_untyped,
                                .slot = callers + manifest.check_inputs.size(),
                                .is_indirect = input.kind != CheckInput::Kind::Failures});
  manifest.check_inputs.push_back(input);
}

void add_reachable(const std::vector<ArgumentSpec>& arguments, size_t index, std::set<size_t>& reached) {
  if (!reached.insert(index).second) return;
  const ArgumentSpec& argument = arguments[index];
  if (argument.kind == ArgumentSpec::Kind::Map) add_reachable(arguments, argument.map.buffer, reached);
  if (argument.pointer.buffer) add_reachable(arguments, *argument.pointer.buffer, reached);
  for (const StructLayout::Member& member : argument.layout.members) add_reachable(arguments, member.argument, reached);
  for (const PointerRun& run : argument.contents.pointers) add_reachable(arguments, run.target, reached);
}

}  // namespace

void add_check_inputs(Manifest& manifest, const Node& launches) {
  const std::vector<ArgumentSpec>& arguments = manifest.arguments;
  if (const auto own = std::ranges::find(arguments, "failures", &ArgumentSpec::name); own != arguments.end())
    own->place.refuse("failures is the name of the counter of [[check]]; give this argument another");
  add_check_input(manifest, launches.place, "failures", ElementType::U32, false, {});
  for (const Node& launch : launches.list()) {
    for (const Node& name : launch.list_at("arguments")) {
      const std::string& text = name.text();
      const bool is_initial = text.ends_with(".initial");
      if ((!is_initial && !text.ends_with(".expected")) || std::ranges::count(arguments, text, &ArgumentSpec::name) > 0)
        continue;
      const Node stem{Node::Kind::Text, name.key, name.place, text.substr(0, text.rfind('.'))};
      const ArgumentSpec& output = arguments[find_argument(arguments, stem, "output", &ArgumentSpec::is_output)];
      add_check_input(manifest, name.place, text, output.type, output.is_untyped,
                      {is_initial ? CheckInput::Kind::Initial : CheckInput::Kind::Expected, output.slot});
    }
  }
}

void require_check_of_outputs(const Manifest& manifest) {
  std::set<size_t> reached;
  if (manifest.check) {
    for (const LaunchSpec& launch : manifest.check->launches) {
      for (const size_t index : launch.arguments) add_reachable(manifest.arguments, index, reached);
    }
    if (std::ranges::none_of(reached, [&](size_t index) { return manifest.arguments[index].name == "failures"; }))
      manifest.check->launches[0].place.refuse("no [[check]] takes failures, so it could never fail");
  }
  for (size_t i = 0; i < manifest.arguments.size(); ++i) {
    const ArgumentSpec& argument = manifest.arguments[i];
    if (argument.contents.expectation.comparison == Expectation::Comparison::Check && !reached.contains(i))
      argument.place.refuse(fmt::format("'{}' has compare = \"check\", but no [[check]] takes it", argument.name));
  }
}

}  // namespace autotune::manifest
