#include "manifest/read/signature.hpp"

#include <fmt/core.h>

namespace autotune::manifest {
namespace {

/// The argument's type as signature.cuh spells it, and in words.
std::pair<std::string, std::string> parameter_for(const ArgumentSpec& argument) {
  if (argument.kind == ArgumentSpec::Kind::Map) return {"AutotuneTensorMap", "a CUtensorMap"};
  return {fmt::format("Autotune{}<{}, {}>", argument.count ? "Pointer" : "Scalar", !is_integer(argument.type),
                      size_of(argument.type)),
          fmt::format("{}{}", argument.count ? "a pointer to " : "", name_of(argument.type))};
}

}  // namespace

std::vector<SignatureCheck> signature_checks(const Routine& routine, const std::vector<ArgumentSpec>& arguments) {
  std::vector<SignatureCheck> checks;
  for (const LaunchSpec& launch : routine.launches) {
    const std::string function = fmt::format("decltype(&{})", launch.entry);
    checks.push_back({launch.place,
                      fmt::format("AutotuneCount<{}>::autotune_value == {}", function, launch.arguments.size()),
                      fmt::format("the launch gives {} {} arguments, but it takes another number", launch.entry,
                                  launch.arguments.size())});
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const ArgumentSpec& argument = arguments[launch.arguments[i]];
      const auto [type, words] = parameter_for(argument);
      checks.push_back(
          {argument.place, fmt::format("AutotuneTakes<{}, {}, {}>::autotune_value", function, i, type),
           fmt::format("'{}' is {}, but parameter {} of {} is not", argument.name, words, i + 1, launch.entry)});
    }
  }
  for (const size_t index : routine.symbols) {
    const ArgumentSpec& argument = arguments[index];
    checks.push_back(
        {argument.place,
         fmt::format("AutotuneHolds<decltype({}), {}>::autotune_value", argument.name, parameter_for(argument).first),
         fmt::format("'{}' holds {}, but the variable does not", argument.name, name_of(argument.type))});
  }
  return checks;
}

}  // namespace autotune::manifest
