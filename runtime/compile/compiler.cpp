#include "compile/compiler.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "compile/nvcc.hpp"
#include "compile/report.hpp"
#include "manifest/read/program.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// A failed assertion or too much shared memory is the config's fault, whichever compiler finds it.
bool may_compile_otherwise(const Build& build) {
  return !build.succeeded() && std::ranges::any_of(reported_errors(build.log), [](const std::string& error) {
    return !mentions(error, "static assertion failed") && !mentions(error, "uses too much");
  });
}

/// An entry that names no single overload fails every signature check. Only the first error is the cause, so the others
/// are dropped.
void explain_overloaded_entry(std::string& log) {
  const std::vector<std::string> errors = reported_errors(log);
  if (errors.empty() || !reports_overload(errors[0]) || !mentions(log, "AutotuneCount<")) return;
  log = errors[0] +
        "\nThe launch's `overload` must have the parameter types of one kernel of that name, as in \"float*, int\".";
}

}  // namespace

std::filesystem::path NvccPlaces::find() const {
  if (!chosen.empty()) return chosen;
  std::error_code unknown;
  for (const std::filesystem::path folder : split(folders, ":")) {
    if (folder.is_absolute() && is_regular_file(folder / "nvcc", unknown)) return folder / "nvcc";
  }
  return {};
}

size_t usable_cores() {
  cpu_set_t cores;
  // The call fails if there are more cores than the set holds.
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(CPU_COUNT(&cores)) : CPU_SETSIZE;
}

const Nvrtc& Compiler::nvrtc() const {
  const std::lock_guard lock(mutex_);
  if (!nvrtc_) nvrtc_.emplace(settings_.nvrtc_path, driver_version());
  return *nvrtc_;
}

std::shared_ptr<const ToolkitHeaders> Compiler::headers() const {
  const Nvrtc& loaded = nvrtc();
  const std::lock_guard lock(mutex_);
  if (!headers_) headers_ = std::make_shared<const ToolkitHeaders>(loaded.path(), settings_.toolkit_folder);
  return headers_;
}

KernelCache Compiler::cache() const {
  const KernelCache made(settings_.cache_folder, name(), headers(), settings_.cache_limit_bytes,
                         [nvcc = settings_.nvcc] { return nvcc_fingerprint(nvcc.find()); });
  const std::lock_guard lock(mutex_);
  if (!cache_) cache_ = made;
  return *cache_;
}

Build Compiler::build(const Kernel& kernel) const {
  const KernelCache builds = cache();
  if (auto cached = builds.find(kernel)) return std::move(*cached);
  Build build = manifest::is_assembled(*kernel.program) ? compile_users(kernel) : nvrtc().compile(kernel);
  if (!build.succeeded()) explain_overloaded_entry(build.log);
  builds.store(kernel, build);
  return build;
}

// Every kernel takes these steps in this order, so its binary does not depend on what was compiled before it.
Build Compiler::compile_users(const Kernel& kernel) const {
  const bool uses_toolkit = kernel.program->uses_toolkit();
  const std::vector<std::string> options = uses_toolkit ? headers()->options() : std::vector<std::string>();
  Build build = nvrtc().compile(kernel, options);
  if (!may_compile_otherwise(build)) return build;

  Kernel extended = kernel;
  extended.program = manifest::with_implicit_headers(*kernel.program);
  build = nvrtc().compile(extended, options);
  if (!may_compile_otherwise(build)) return build;

  const std::filesystem::path nvcc = settings_.nvcc.find();
  if (nvcc.empty()) {
    if (uses_toolkit && options.empty())
      build.log += "\nThe CUDA toolkit's headers were not found. If it needs them, set CUDA_HOME.";
    build.log +=
        "\nNVRTC takes no host code or host headers. nvcc would, but it was not found; install it, or set "
        "AUTOTUNE_NVCC to its path.";
    return build;
  }
  const std::string first_error = reported_errors(build.log).at(0);
  build = compile_with_nvcc(nvcc, kernel, nvrtc().version().major);
  if (build.succeeded() || mentions(build.log, first_error)) return build;
  if (mentions(build.log, "No such file or directory\n"))
    build.log += "\nIf that header is yours, add its folder to the manifest's include_dirs.";
  build.log = fmt::format("{}: {}\n{}{}", nvcc.string(), build.log, nvrtc_attempt_label, first_error);
  return build;
}

std::string Compiler::cubin(const Kernel& kernel) const {
  Build built = build(kernel);
  if (built.succeeded()) return std::move(built.cubin);
  throw Failure(Cause::Compiler, fmt::format("{} could not compile {} for {}:\n{}", name(), kernel.entry,
                                             kernel.architecture, built.log));
}

}  // namespace autotune
