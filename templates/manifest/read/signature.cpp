#include "manifest/read/signature.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace autotune::manifest {
namespace {

std::string scalar_parameter(bool is_real, int64_t bytes) {
  return fmt::format("AutotuneScalar<{}, {}>", is_real, bytes);
}
std::string pointer_parameter(bool is_real, int64_t bytes) {
  return fmt::format("AutotunePointer<{}, {}>", is_real, bytes);
}

/// What a parameter must be, as signature.cuh spells it and in words. That file is part of every kernel's id, so new
/// kinds of argument combine the types that it has.
struct Wanted {
  std::vector<std::string> types;
  std::string words;
  bool needs_all = false;  // Otherwise any of the types will do.

  /// `test` names a template with its leading arguments.
  std::string condition(const std::string& test) const {
    std::vector<std::string> terms;
    terms.reserve(types.size());
    for (const std::string& type : types) terms.push_back(fmt::format("{}, {}>::autotune_value", test, type));
    return fmt::format("{}", fmt::join(terms, needs_all ? " && " : " || "));
  }
};

std::vector<std::string> any_pointer() {
  return {pointer_parameter(true, 4),  pointer_parameter(true, 8),  pointer_parameter(false, 2),
          pointer_parameter(false, 4), pointer_parameter(false, 8), pointer_parameter(false, 16)};
}

Wanted wanted_for(const ArgumentSpec& argument) {
  using Kind = ArgumentSpec::Kind;
  if (argument.kind == Kind::Map) return {{"AutotuneTensorMap"}, "a CUtensorMap"};
  if (argument.kind == Kind::Texture) return {{scalar_parameter(false, 8)}, "a cudaTextureObject_t"};
  const int64_t bytes = argument.passed_bytes();
  if (argument.kind == Kind::Struct) {
    // Only a struct or a union passes as both a real number and an integer.
    Wanted wanted{bytes == 8 && argument.is_untyped ? any_pointer() : std::vector<std::string>(),
                  fmt::format("a {} of {} bytes", argument.is_untyped ? "value" : "struct", bytes),
                  !argument.is_untyped};
    wanted.types.insert(wanted.types.end(), {scalar_parameter(true, bytes), scalar_parameter(false, bytes)});
    return wanted;
  }
  if (argument.kind == Kind::Pointer || argument.is_untyped) return {any_pointer(), "a pointer"};
  const bool is_real = !is_integer(argument.type);
  if (argument.is_scalar()) return {{scalar_parameter(is_real, bytes)}, std::string(name_of(argument.type))};
  return {{pointer_parameter(is_real, size_of(argument.type))}, fmt::format("a pointer to {}", name_of(argument.type))};
}

/// The entry's namespaces, and then the name of its overload's type.
std::vector<std::string> overload_path(const LaunchSpec& launch) {
  std::vector<std::string> path = split(launch.entry.substr(0, launch.entry.find('<')), ": ");
  if (!path.empty()) path.pop_back();
  path.push_back("AutotuneOverload" + hash_text(launch.overload.value_or("")).substr(0, 8));
  return path;
}

}  // namespace

std::string function_of(const LaunchSpec& launch) {
  if (!launch.overload) return launch.entry;
  return fmt::format("static_cast<{}>({})", fmt::join(overload_path(launch), "::"), launch.entry);
}

std::string overload_declaration(const LaunchSpec& launch) {
  if (!launch.overload) return {};
  std::vector<std::string> path = overload_path(launch);
  std::string text = fmt::format("using {} = void (*)({});", path.back(), *launch.overload);
  for (path.pop_back(); !path.empty(); path.pop_back()) text = fmt::format("namespace {} {{ {} }}", path.back(), text);
  return text + "\n";
}

std::vector<SignatureCheck> signature_checks(const Routine& routine, const std::vector<ArgumentSpec>& arguments) {
  std::vector<SignatureCheck> checks;
  for (const LaunchSpec& launch : routine.launches) {
    const std::string function = fmt::format("decltype({}{})", launch.overload ? "" : "&", function_of(launch));
    checks.push_back({launch.signature_place,
                      fmt::format("AutotuneCount<{}>::autotune_value == {}", function, launch.arguments.size()),
                      fmt::format("the launch gives {} {} arguments, but it takes another number", launch.entry,
                                  launch.arguments.size())});
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const ArgumentSpec& argument = arguments[launch.arguments[i]];
      const Wanted wanted = wanted_for(argument);
      checks.push_back(
          {argument.place, wanted.condition(fmt::format("AutotuneTakes<{}, {}", function, i)),
           fmt::format("'{}' is {}, but parameter {} of {} is not", argument.name, wanted.words, i + 1, launch.entry)});
    }
  }
  for (const size_t index : routine.symbols) {
    const ArgumentSpec& argument = arguments[index];
    if (argument.is_untyped) continue;
    checks.push_back({argument.place,
                      wanted_for(argument).condition(fmt::format("AutotuneHolds<decltype({})", argument.name)),
                      fmt::format("'{}' holds {}, but the variable does not", argument.name, name_of(argument.type))});
  }
  return checks;
}

}  // namespace autotune::manifest
