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

const KernelDeclaration& choose_kernel(const std::vector<KernelDeclaration>& kernels, const StarterRequest& request) {
  if (kernels.empty()) refuse_input(request.source.string() + ": there is no __global__ function in it");
  const auto is_wanted = [&](const KernelDeclaration& kernel) {
    if (request.entry.empty()) return kernel.token.file == 0 && kernel.is_defined;
    return kernel.name == request.entry || kernel.token == request.entry;
  };
  if (const auto found = std::ranges::find_if(kernels, is_wanted); found != kernels.end()) return *found;
  if (request.entry.empty()) {
    const auto defined = std::ranges::find_if(kernels, &KernelDeclaration::is_defined);
    if (defined != kernels.end()) return *defined;
    refuse_input(fmt::format("{}: it only declares {}; give the file that defines it", request.source.string(),
                             kernels[0].name));
  }
  std::vector<std::string> names;
  std::ranges::transform(kernels, std::back_inserter(names), &KernelDeclaration::name);
  refuse_input(request.source.string() + ": " + unknown_name("kernel", request.entry, names));
}

std::string launch_of(Draft& draft) {
  std::vector<std::string> grid;
  const bool has_a_size_each = draft.block.size() > 1 && draft.sizes.size() >= draft.block.size();
  for (size_t axis = 0; axis < (has_a_size_each ? draft.block.size() : 1); ++axis)
    grid.push_back(
        fmt::format("ceil_div({}, {})", has_a_size_each ? draft.sizes[axis] : draft.count(), draft.block[axis]));
  std::string keys = fmt::format("entry = {}\ngrid = {}\nblock = {}\n", toml_string(draft.entry), toml_list(grid),
                                 toml_list(draft.block));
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
  for (const auto& [name, values, remark] : draft.parameters)
    lines += fmt::format("{} = [{}]{}\n", name, fmt::join(values, ", "), remark.empty() ? "" : "  # " + remark);
  if (!draft.fixed.empty())
    lines +=
        fmt::format("# These of the source's own numbers could be parameters too: {}\n", fmt::join(draft.fixed, ", "));
  return lines;
}

}  // namespace

Starter starter_manifest(const StarterRequest& request) {
  const auto [source, include_dirs, sources] = gather_with_headers(request);
  const SourceScan scan = scan_sources(sources.files);
  const std::vector<KernelDeclaration> kernels = kernels_in(scan);
  const KernelDeclaration& kernel = choose_kernel(kernels, request);
  Draft draft{.scan = scan, .kernel = kernel, .code = code_reached_from(kernel, scan)};
  draft_parameters(draft, request.undefined);
  draft_arguments(draft);
  std::string launch = launch_of(draft);

  std::string doubts;
  for (const std::string& doubt : draft.doubts) doubts += "# Not worked out: " + doubt + "\n";
  std::string keys = include_dirs.empty() ? "" : "include_dirs = " + toml_list(include_dirs) + "\n";
  if (scan.is_tested("kernel_tuner")) keys += "options = [\"-Dkernel_tuner=1\"]\n";
  std::vector<std::string> others;
  for (const KernelDeclaration& other : kernels) {
    if (&other != &kernel) others.push_back(other.name);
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
                      doubts, usable_name(request.entry.empty() ? request.source.stem().string() : request.entry),
                      toml_string(source), keys, toml_list(draft.sizes), draft.arguments, parameters_of(draft), launch),
          draft.doubts, draft.is_complete};
}

}  // namespace autotune::manifest
