#include "capture/save.hpp"

#include <fmt/format.h>

#include "capture/replay/manifest_text.hpp"
#include "capture/source/kernel_source.hpp"
#include "capture/source/names.hpp"
#include "manifest/operation.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"

namespace autotune::capture {
namespace {

KernelSource choose_source(const CaptureSettings& settings, const SeenLaunch& launch, const Compilation* compilation,
                           const DraftFolder& draft) {
  const std::string entry = source_name(launch.kernel);
  KernelSource source{settings.source};
  if (source.file.empty() && compilation != nullptr) {
    draft.write("kernel.cu", compilation->source);
    source.file = draft.path() / "kernel.cu";
    source.add_options(compilation->options);
  } else if (source.file.empty()) {
    std::error_code unknown;
    const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", launch.shape.process), unknown);
    source.file = find_source_file(entry, std::array<std::filesystem::path, 2>{".", program.parent_path()});
  }
  source.add_options(settings.options);
  return source;
}

void require_same_parameters(const KernelInterface& interface, const SeenLaunch& launch, const KernelSource& source) {
  const auto refuse = [&](const std::string& difference) {
    refuse_input(fmt::format("{} in {}. Pass the program's own source with --source, and its -D flags with --option",
                             difference, source.file.filename().string()));
  };
  if (interface.parameters.size() != launch.arguments.size()) {
    refuse(fmt::format("the kernel has {} in the program, but {}", format_count(launch.arguments.size(), "parameter"),
                       interface.parameters.size()));
  }
  for (size_t i = 0; const Declaration& parameter : interface.parameters) {
    if (const size_t size = launch.arguments[i++].size(); size != parameter.type->size)
      refuse(fmt::format("'{}' has {} bytes in the program, but {}", parameter.name, size, parameter.type->size));
  }
}

}  // namespace

CaptureWriter::CaptureWriter(CaptureSettings settings) : settings_(std::move(settings)) {
  namespace fs = std::filesystem;
  if (!settings_.source.empty())
    manifest::read_text_file(settings_.source, manifest::most_source_bytes, "it is larger than 16 MiB");
  KernelSource().add_options(settings_.options);
  fs::path& out = settings_.out;
  if (!out.has_filename() && out.has_relative_path()) out = out.parent_path();
  std::error_code unknown;
  const fs::file_status status = symlink_status(out, unknown);
  if (exists(status) && (!is_directory(status) || !is_empty(out, unknown) || equivalent(out, ".", unknown)))
    refuse_input(out.string() + " is already there; name a new folder with --out");
  draft_.emplace(absolute(out).parent_path(), fs::perms::all);
}

void CaptureWriter::require_disk(uint64_t bytes) const {
  constexpr uint64_t margin = 1 << 20;
  std::error_code unknown;
  const uint64_t available = space(draft_->path(), unknown).available;
  if (unknown || bytes + margin <= available) return;
  refuse_input(fmt::format("the capture needs at least {}, but the disk of {} has {} free",
                           format_bytes(static_cast<int64_t>(bytes + margin)), settings_.out.string(),
                           format_bytes(static_cast<int64_t>(available))));
}

SavedCapture CaptureWriter::save(PausedProgram& program, const SeenLaunch& launch, const Compilation* compilation,
                                 Builder& builder) {
  const std::filesystem::path& folder = draft_->path();
  const std::string entry = source_name(launch.kernel);
  KernelSource source = choose_source(settings_, launch, compilation, *draft_);
  const std::string types = parameter_types(launch.kernel);
  const ProbedKernel probed = probe_kernel(source, entry, types, launch.shape.architecture, folder, builder);
  const KernelInterface& interface = probed.interface;
  require_same_parameters(interface, launch, source);

  const Settings macros = take_tunable_macros(source, entry, folder);
  ManifestHead head{.name = manifest::usable_name(bare_name(entry)),
                    .origin = fmt::format("launch {} of {}", settings_.launch, entry),
                    .source = path_from(folder, source.file),
                    .options = source.options,
                    .parameters = macros,
                    .entry = entry,
                    .overload = probed.is_overloaded ? std::optional(types) : std::nullopt,
                    .shape = launch.shape};
  for (const std::filesystem::path& each : source.include_dirs) head.include_dirs.push_back(path_from(folder, each));
  const auto reserve = [&](const std::string& name, uint64_t total) {
    if (total > static_cast<uint64_t>(settings_.limit_mib) << 20) {
      refuse_input(
          fmt::format("with '{}' the launch reaches {} of memory, and the limit is {} MiB; raise it with --max-mib",
                      name, format_bytes(static_cast<int64_t>(total)), settings_.limit_mib));
    }
    require_disk(total);
  };
  CaptureFiles files = describe_snapshot(take_snapshot(program, launch, interface, reserve), head);

  const std::string manifest_name = head.name + ".toml";
  files.others[manifest_name] = files.manifest;
  uint64_t bytes = 0;
  for (const auto& [name, contents] : files.others) bytes += contents.size();
  require_disk(bytes);
  for (const auto& [name, contents] : files.others) draft_->write(name, contents);
  try {
    const manifest::KernelOperation readable{manifest::Files(folder / manifest_name)};
  } catch (const Failure& failure) {
    const std::string message = failure.what();
    refuse_input("a manifest cannot describe this launch: " + message.substr(message.find(": ") + 2));
  }
  draft_->publish(settings_.out);
  return {head.origin,
          settings_.out / manifest_name,
          source.file.parent_path() == folder ? settings_.out / source.file.filename() : source.file,
          static_cast<int64_t>(bytes),
          std::move(files.outputs),
          std::move(files.notes)};
}

}  // namespace autotune::capture
