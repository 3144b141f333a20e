#include "cli/results/defines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/read/program.hpp"
#include "manifest/source/tokens.hpp"

namespace autotune {
namespace {

/// A launch in the user's program cannot follow a parameter that only the manifest knows.
void note_unread_flags(const manifest::Manifest& manifest, const Settings& macros, const Plan& plan,
                       BuildFlags& flags) {
  std::vector<std::string> unread;
  for (const auto& [name, values] : manifest.vocabulary.parameters()) {
    const auto names_it = [&name = name](const SourceFile& file) {
      return std::ranges::any_of(manifest::tokens_of(file.text), [&](const manifest::Token& token) {
        return token == name || token.text.starts_with(name + "_is_");
      });
    };
    if (values.size() > 1 && find_value(macros, name) != nullptr &&
        std::ranges::none_of(std::span(manifest.bundle.files).subspan(1), names_it))
      unread.push_back(name);
  }
  if (unread.empty()) return;
  const Launch& launch = plan.launches[plan.main_launch];
  flags.notes.push_back(
      fmt::format("the source never names {}, so a flag changes nothing there; it was launched with the grid {}x{}x{} "
                  "and the block {}x{}x{}",
                  fmt::join(unread, " or "), launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x,
                  launch.block.y, launch.block.z));
}

}  // namespace

BuildFlags build_flags(const manifest::Manifest& manifest, const Config& config, const Plan& plan) {
  const Kernel& kernel = plan.launches.at(0).kernel;
  // Parameters that the kernel never mentions are included, since the host code needs them for its launch.
  Settings macros = config;
  for (const auto& [prefixed, value] : kernel.macros) {
    const std::string name = prefixed.substr(manifest::macro_prefix.size());
    if (find_value(macros, name) == nullptr) macros.push_back({name, value});
  }

  BuildFlags flags;
  for (const manifest::OwnDefinition& own : manifest.candidate.own_definitions) {
    const auto macro = std::ranges::find(macros, own.name, &Setting::name);
    if (macro == macros.end()) continue;
    flags.notes.push_back(
        own.has_value
            ? fmt::format("{0} sets {1} itself, so no flag can; change it there to {2}, or put it under #ifndef {1}",
                          own.place.text(), own.name, to_text(macro->value))
            : fmt::format("{} declares {}, so no flag can set it; its value is {}", own.place.text(), own.name,
                          to_text(macro->value)));
    macros.erase(macro);
  }
  for (const auto& [name, value] : macros) flags.defines.push_back(fmt::format("-D{}={}", name, to_text(value)));
  note_unread_flags(manifest, macros, plan, flags);
  std::vector<std::string> others;
  for (const std::string& option : kernel.flags) {
    const bool is_one_word = option.find_first_of(" \t\n") == std::string::npos;
    (option.starts_with("-D") && is_one_word ? flags.defines : others).push_back(option);
  }
  if (!others.empty()) flags.notes.push_back(fmt::format("it was also compiled with {}", fmt::join(others, " ")));
  return flags;
}

}  // namespace autotune
