#include "manifest/starter/starter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "manifest/read/program.hpp"
#include "manifest/starter/draft.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

std::string toml_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string toml_list(std::vector<std::string> texts) {
  std::ranges::transform(texts, texts.begin(), toml_string);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

/// Looks where projects keep their shared headers: in the folders above the source, and in their usual subfolders.
std::optional<std::filesystem::path> folder_with(const std::string& header, const std::filesystem::path& source) {
  constexpr int most_levels = 4;
  std::error_code unknown;
  std::filesystem::path above = absolute(source).lexically_normal();
  for (int level = 0; level <= most_levels; ++level) {
    above = above.parent_path();
    for (const char* below : {".", "include", "inc", "src", "common", "Common", "common/inc"}) {
      const std::filesystem::path folder = above / below;
      const bool is_the_systems = exists(folder / "stdio.h", unknown) || exists(folder / "cuda_fp16.h", unknown);
      if (!is_the_systems && is_regular_file(folder / header, unknown)) return folder;
    }
  }
  return std::nullopt;
}

struct GatheredSource {
  std::string name;
  std::vector<std::string> include_dirs;
  Sources sources;
};

GatheredSource gather_with_headers(const StarterRequest& request) {
  const auto from_manifest = [&](const std::filesystem::path& path) {
    return proximate(path, absolute(request.manifest).parent_path()).string();
  };
  static_cast<void>(read_text_file(request.source, most_source_bytes, "it is larger than 16 MiB"));  // For its errors.
  GatheredSource made{from_manifest(request.source)};
  std::ranges::transform(request.include_dirs, std::back_inserter(made.include_dirs), from_manifest);
  for (bool has_more = true; std::exchange(has_more, false);) {
    Files files(request.manifest, "");
    made.sources = gather_sources(files, {Node::Kind::Text, "source", {request.source}, made.name}, made.include_dirs);
    for (const std::string& header : made.sources.other_headers) {
      const auto folder = header.find('.') != std::string::npos ? folder_with(header, request.source) : std::nullopt;
      if (!folder || std::ranges::count(made.include_dirs, from_manifest(*folder)) > 0) continue;
      made.include_dirs.push_back(from_manifest(*folder));
      has_more = true;
    }
  }
  return made;
}

const KernelDeclaration& choose_kernel(const std::vector<KernelDeclaration>& kernels, const std::string& entry,
                                       const StarterRequest& request) {
  if (kernels.empty()) refuse_input(request.source.string() + ": there is no __global__ function in it");
  const auto is_wanted = [&](const KernelDeclaration& kernel) {
    if (entry.empty()) return kernel.token.file == 0 && kernel.is_defined;
    return kernel.name == entry || kernel.token == entry;
  };
  if (const auto found = std::ranges::find_if(kernels, is_wanted); found != kernels.end()) return *found;
  if (entry.empty()) {
    const auto defined = std::ranges::find_if(kernels, &KernelDeclaration::is_defined);
    if (defined != kernels.end()) return *defined;
    refuse_input(fmt::format("{}: it only declares {}; give the file that defines it", request.source.string(),
                             kernels[0].name));
  }
  std::vector<std::string> names;
  std::ranges::transform(kernels, std::back_inserter(names), &KernelDeclaration::name);
  refuse_input(request.source.string() + ": " + unknown_name("kernel", entry, names));
}

const KernelDeclaration& choose_definition(const KernelDeclaration& first, const StarterRequest& request) {
  const size_t place = request.definition.value_or(0);
  if (place > first.later_definitions.size()) {
    refuse_input(fmt::format("{}: --overload is {}, but the last definition of {} is number {}",
                             request.source.string(), place + 1, first.name, first.later_definitions.size() + 1));
  }
  return place == 0 ? first : first.later_definitions[place - 1];
}

std::vector<std::string> doubts_of_choice(const std::vector<KernelDeclaration>& kernels, const KernelDeclaration& first,
                                          const std::string& entry, const StarterRequest& request) {
  std::vector<std::string> doubts;
  if (!request.definition && !first.later_definitions.empty()) {
    doubts.push_back(
        fmt::format("which of the {} definitions of {} you mean: this is the first, and --overload chooses",
                    first.later_definitions.size() + 1, first.name));
  }
  for (const KernelDeclaration& other : kernels) {
    if (other.token == entry && other.name != first.name && first.name != entry)
      doubts.push_back(fmt::format("whether you mean {} or {}: this is the former", first.name, other.name));
  }
  return doubts;
}

/// `list` is what follows the name in --entry.
std::vector<Tokens> given_arguments_in(Tokens list, const KernelDeclaration& first, const StarterRequest& request) {
  const Tokens inside = take_bracketed(list);
  std::vector<Tokens> arguments = split_list(inside, ",");
  size_t tokens = arguments.empty() ? 0 : arguments.size() - 1;
  for (const Tokens each : arguments) tokens += each.size();
  if (tokens != inside.size()) refuse_input("--entry has an empty template argument");
  const size_t most = choose_definition(first, request).template_parameters.size();
  if (arguments.size() > most) {
    refuse_input(fmt::format("{}: --entry has {} template arguments, but {} takes {}{}", request.source.string(),
                             arguments.size(), first.name, most,
                             first.later_definitions.empty() ? "" : "; --overload chooses another definition of it"));
  }
  return arguments;
}

/// A #define line for each -D option.
std::string definitions_in(std::span<const std::string> options) {
  std::string lines;
  for (const std::string& option : options) {
    const size_t equals = std::min(option.find('='), option.size());
    if (option.starts_with("-D"))
      lines += fmt::format("#define {} {}\n", option.substr(2, equals - 2),
                           equals < option.size() ? option.substr(equals + 1) : "1");
  }
  return lines;
}

/// With the template's arguments in place of its parameters.
std::string parameter_types_of(const Draft& draft) {
  std::vector<std::string> types;
  for (const Tokens parameter : draft.signature) {
    const std::string name = draft.types.read(parameter).name;
    std::vector<Token> type(parameter.begin(), std::ranges::find(parameter, "=", &Token::text));
    // The type may have the same name, as in `struct grid grid`.
    if (const auto last = std::find(type.rbegin(), type.rend(), name); last != type.rend()) type.erase(last.base() - 1);
    std::erase(type, "__grid_constant__");
    for (Token& token : type) {
      const auto argument =
          std::ranges::find(draft.template_arguments, token.text, [](const auto& each) { return each.first; });
      if (argument != draft.template_arguments.end()) token.text = argument->second;
    }
    types.push_back(spelling_of(type));
  }
  return fmt::format("{}", fmt::join(types, ", "));
}

std::string with_first_values(const std::string& text, const Draft& draft) {
  std::vector<Token> tokens = tokens_of(text);
  std::vector<std::string> values(tokens.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    const auto parameter = std::ranges::find(draft.parameters, tokens[i].text, &Draft::Parameter::name);
    if (parameter != draft.parameters.end()) tokens[i].text = values[i] = std::to_string(parameter->values[0]);
  }
  return spelling_of(tokens);
}

KernelInstance first_instance(const Draft& draft, std::vector<std::string> options,
                              std::span<const std::string> include_dirs, const StarterRequest& request) {
  KernelInstance made{with_first_values(draft.entry, draft),
                      with_first_values(parameter_types_of(draft), draft),
                      {},
                      std::move(options)};
  for (const std::string& folder : include_dirs)
    made.include_dirs.push_back(absolute(request.manifest).parent_path() / folder);
  for (const Draft::Parameter& parameter : draft.parameters) {
    if (parameter.is_undefined) made.options.push_back(fmt::format("-D{}={}", parameter.name, parameter.values[0]));
  }
  return made;
}

std::string guard_doubt_of(const Draft& draft) {
  const SourceScan& scan = draft.scan;
  std::vector<std::string_view> macros;
  for (const std::string_view word : scan.conditions[draft.kernel.token.condition]) {
    const auto defines_it = [&](const Definition& each) { return each.name == word; };
    if (Token{word}.is_word() && word != "defined" && !word.starts_with("__") &&
        !scan.absent[draft.kernel.token.condition].contains(word) &&
        std::ranges::none_of(scan.definitions, defines_it)) {
      macros.push_back(word);
    }
  }
  if (macros.empty()) return {};
  return fmt::format("whether an #if leaves out {} without {}: if so, give it with --option", draft.kernel.name,
                     fmt::join(macros, " or "));
}

std::string launch_of(Draft& draft, bool is_overloaded) {
  std::vector<std::string> grid;
  const bool has_a_size_each = draft.block.size() > 1 && draft.sizes.size() >= draft.block.size();
  for (size_t axis = 0; axis < (has_a_size_each ? draft.block.size() : 1); ++axis)
    grid.push_back(
        fmt::format("ceil_div({}, {})", has_a_size_each ? draft.sizes[axis] : draft.count(), draft.block[axis]));
  std::string keys = fmt::format("entry = {}\ngrid = {}\nblock = {}\n", toml_string(draft.entry), toml_list(grid),
                                 toml_list(draft.block));
  if (is_overloaded) keys += "overload = " + toml_string(parameter_types_of(draft)) + "\n";
  if (has_token(draft.code, "this_grid")) keys += "cooperative = true\n";
  const std::array<std::string_view, 2> dynamic{"extern", "__shared__"};
  if (!std::ranges::search(draft.code, dynamic, {}, &Token::text).empty()) {
    keys += "shared_bytes = 0\n";
    draft.doubts.emplace_back("shared_bytes, the size of the kernel's extern __shared__ array");
  }
  return keys;
}

std::string parameters_of(const Draft& draft) {
  std::string lines;
  for (const auto& [name, values, remark, is_undefined] : draft.parameters)
    lines += fmt::format("{} = [{}]{}\n", name, fmt::join(values, ", "), remark.empty() ? "" : "  # " + remark);
  if (!draft.fixed.empty())
    lines +=
        fmt::format("# These of the source's own numbers could be parameters too: {}\n", fmt::join(draft.fixed, ", "));
  return lines;
}

}  // namespace

Starter starter_manifest(const StarterRequest& request) {
  const auto [source, include_dirs, sources] = gather_with_headers(request);
  const std::string given = definitions_in(request.options);
  const SourceScan scan = scan_sources(sources.files, given);
  const std::vector<KernelDeclaration> kernels = kernels_in(scan);
  const std::string entry = request.entry.substr(0, request.entry.find_first_of("< "));
  const KernelDeclaration& first = choose_kernel(kernels, entry, request);
  const KernelDeclaration& kernel = choose_definition(first, request);
  Draft draft{.scan = scan,
              .kernel = kernel,
              .code = code_reached_from(kernel, scan),
              .prefers_integers = request.prefers_integers};
  const std::vector<Token> arguments = tokens_of(std::string_view(request.entry).substr(entry.size()));
  draft.given_arguments = given_arguments_in(arguments, first, request);
  draft.doubts = doubts_of_choice(kernels, first, entry, request);
  std::vector<std::string> options = request.options;
  if (scan.is_tested("kernel_tuner")) options.emplace_back("-Dkernel_tuner=1");
  draft_parameters(draft, request.undefined);
  draft_arguments(draft, request.compiled.value_or(CompiledTypes()));
  std::string launch = launch_of(draft, request.is_overloaded);
  KernelInstance instance = first_instance(draft, options, include_dirs, request);

  std::string doubts;
  for (const std::string& doubt : draft.doubts) doubts += "# Not worked out: " + doubt + "\n";
  std::string keys = include_dirs.empty() ? "" : "include_dirs = " + toml_list(include_dirs) + "\n";
  std::ranges::transform(options, options.begin(), without_formulas);
  if (!options.empty()) keys += "options = " + toml_list(options) + "\n";
  std::vector<std::string> others;
  for (const KernelDeclaration& other : kernels) {
    if (other.name != kernel.name) others.push_back(other.name);
  }
  if (!others.empty())
    launch += fmt::format("\n# Other kernels, for `init --entry`, a further [[launch]] or the [[reference]]: {}\n",
                          fmt::join(others, ", "));
  return {fmt::format(R"toml(# The counts, samples, parameters, grid and block are guesses: correct them before tuning.
{}name = "{}"
source = {}
{}shape = {}
constraints = []
# A buffer that the kernel only writes is best declared "write", so that an element which it misses is noticed.
arguments = [
{}]

# Each is a macro in the source. The first values are the default config.
[parameters]
{}
[[launch]]
{})toml",
                      doubts, usable_name(entry.empty() ? request.source.stem().string() : entry), toml_string(source),
                      keys, toml_list(draft.sizes), draft.arguments, parameters_of(draft), launch),
          draft.doubts, draft.is_complete, guard_doubt_of(draft), std::move(instance)};
}

}  // namespace autotune::manifest
