#include "capture/source/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capture/source/interface.hpp"
#include "capture/source/names.hpp"
#include "compile/report.hpp"
#include "manifest/read/program.hpp"
#include "manifest/read/signature.hpp"
#include "manifest/starter/draft.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::capture {
namespace {

/// The source and its includes, as a manifest in `folder` would find them.
manifest::Sources sources_of(const KernelSource& source, const std::filesystem::path& folder) {
  manifest::Files files(folder / "capture.toml", "");
  std::vector<std::string> include_dirs;
  include_dirs.reserve(source.include_dirs.size());
  for (const std::filesystem::path& each : source.include_dirs) include_dirs.push_back(path_from(folder, each));
  return gather_sources(files, {manifest::Node::Kind::Text, "source", {"--source", 1}, path_from(folder, source.file)},
                        include_dirs);
}

std::optional<manifest::KernelDeclaration> definition_of(const std::string& kernel, const manifest::SourceScan& scan) {
  for (const manifest::KernelDeclaration& each : kernels_in(scan)) {
    if (each.is_defined && each.token == bare_name(kernel)) return each;
  }
  return std::nullopt;
}

/// The definition may be in a header that the file includes.
bool defines_kernel(const std::filesystem::path& file, const std::string& kernel) {
  try {
    const manifest::Sources sources = sources_of({file}, file.parent_path());
    return definition_of(kernel, manifest::scan_sources(sources.files)).has_value();
  } catch (const Failure&) {
    return false;
  }
}

/// NVRTC's options for its own cache and for precompiled headers.
bool is_about_caching(const std::string& option) {
  const std::vector<std::string> words = split(option, "-");
  return option == "--no-cache" || (!option.starts_with("-D") && std::ranges::count(words, "pch") > 0);
}

std::set<std::filesystem::path> sources_below(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  constexpr int most_depth = 4;
  constexpr int most_entries = 50'000;
  std::set<fs::path> files;
  std::error_code unknown;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, unknown);
  for (int seen = 0; entry != fs::recursive_directory_iterator() && seen < most_entries;
       entry.increment(unknown), ++seen) {
    if (entry.depth() == most_depth || entry->path().filename().native().starts_with('.'))
      entry.disable_recursion_pending();
    if (entry->path().extension() == ".cu") files.insert(weakly_canonical(entry->path(), unknown));
  }
  return files;
}

}  // namespace

void KernelSource::add_options(std::span<const std::string> given) {
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string& option = given[i];
    const std::string name = option.starts_with("-I") ? "-I" : option.substr(0, option.find_first_of("= "));
    if (name == "-I" || name == "--include-path") {
      const size_t start = option.find_first_not_of("= ", name.size());
      if (start == std::string::npos && i + 1 == given.size()) refuse_input(option + " needs a folder");
      const std::string folder = start != std::string::npos ? option.substr(start) : given[++i];
      // CuPy bundles a copy of CCCL, which is larger than a manifest's sources may be. The toolkit's is used instead.
      if (folder.find("/cupy/_cccl/") == std::string::npos) include_dirs.emplace_back(folder);
    } else if (name == "-arch" || name == "--gpu-architecture") {
      if (name == option) ++i;
    } else if (!is_about_caching(name)) {
      options.push_back(option);
    }
  }
}

std::filesystem::path find_source_file(const std::string& kernel, std::span<const std::filesystem::path> folders) {
  std::vector<std::string> found;
  for (size_t i = 0; i < folders.size() && found.empty(); ++i) {
    for (const std::filesystem::path& file : sources_below(folders[i])) {
      if (defines_kernel(file, kernel)) found.push_back(proximate(file));
    }
  }
  if (found.size() == 1) return found[0];
  refuse_input(
      found.empty()
          ? fmt::format("no .cu file in or below this folder or the program's defines {}; pass --source FILE.cu",
                        kernel)
          : fmt::format("{} is defined in {}; pass --source with the one that the program was built from", kernel,
                        fmt::join(found, " and ")));
}

std::string path_from(const std::filesystem::path& folder, const std::filesystem::path& path) {
  // Through the root, a relative path would only break when the capture is moved.
  const std::filesystem::path whole = weakly_canonical(absolute(path));
  const std::filesystem::path base = weakly_canonical(absolute(folder));
  const bool shares_folder = std::distance(whole.begin(), std::ranges::mismatch(whole, base).in1) > 1;
  return shares_folder ? whole.lexically_relative(base) : whole;
}

Settings take_tunable_macros(KernelSource& source, const std::string& entry, const std::filesystem::path& folder) {
  const manifest::Sources sources = sources_of(source, folder);
  const manifest::SourceScan scan = manifest::scan_sources(sources.files);
  const std::optional<manifest::KernelDeclaration> kernel = definition_of(entry, scan);
  if (!kernel) return {};
  manifest::Draft draft{.scan = scan, .kernel = *kernel, .code = code_reached_from(*kernel, scan)};
  draft_parameters(draft, {});

  Settings macros;
  for (const manifest::Draft::Parameter& parameter : draft.parameters) {
    // With several definitions, only the preprocessor knows which one the program has.
    const auto defines_it = [&](const manifest::Definition& each) { return each.name == parameter.name; };
    if (std::ranges::count_if(scan.definitions, defines_it) != 1) continue;
    const manifest::Definition& definition = *std::ranges::find_if(scan.definitions, defines_it);
    const std::string flag = "-D" + parameter.name;
    const auto given = std::ranges::find(source.options, flag,
                                         [](const std::string& option) { return option.substr(0, option.find('=')); });
    const std::optional<int64_t> value = given == source.options.end()
                                             ? draft.types.integer(definition.value)
                                             : parse_integer(given->substr(std::min(flag.size() + 1, given->size())));
    if (!value || (given != source.options.end() && !scan.is_guarded_by(definition.name, parameter.name))) continue;
    if (given != source.options.end()) source.options.erase(given);
    macros.push_back({parameter.name, *value});
  }
  return macros;
}

ProbedKernel probe_kernel(const KernelSource& source, const std::string& entry, const std::string& parameter_types,
                          int64_t architecture, const std::filesystem::path& folder, Builder& builder) {
  manifest::LaunchSpec launch{entry};
  const auto compile = [&] {
    manifest::Sources sources = sources_of(source, folder);
    sources.files[0].text += overload_declaration(launch);
    manifest::Routine routine;
    assemble_program(routine, manifest::Manifest(), std::move(sources), false);
    Kernel kernel{
        routine.program,       entry,         {}, fmt::format("sm_{}{}", architecture, architecture >= 90 ? "a" : ""),
        {function_of(launch)}, source.options};
    kernel.flags.emplace_back("-G");
    return builder.submit(kernel).get();
  };
  Build build = compile();
  if (!build.succeeded() && reports_overload(build.log)) {
    launch.overload = parameter_types;
    build = compile();
  }
  if (!build.succeeded()) {
    refuse_input(
        fmt::format("{} could not be compiled from {}. If it needs -I or -D flags, give each with --option\n{}", entry,
                    source.file.filename().string(), build.log));
  }
  return {read_interface(build.cubin, symbols_after(build.cubin).at(0)), launch.overload.has_value()};
}

}  // namespace autotune::capture
