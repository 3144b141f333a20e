#include <fmt/core.h>

#include <algorithm>

#include "capture/source/kernel_source.hpp"
#include "capture/source/variables.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/output.hpp"
#include "compile/report.hpp"
#include "manifest/starter/starter.hpp"
#include "manifest/template.hpp"
#include "process/interrupt.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"
#include "text/json.hpp"

namespace autotune {
namespace {

void add_init_options(OptionList& options) {
  options.one("out", "FILE", "the manifest to write (default: beside the source)");
  options.one("entry", "NAME", "the kernel to describe, with any template arguments (default: the source's first)");
  options.one("overload", "N", "which definition of that name (default 1, the first)");
  options.many("include-dir", "FOLDER", "where the source's own headers are");
  options.many("option", "FLAG", "a compiler flag that the source needs, as in --option=-DUSE_CUDA");
}

manifest::StarterRequest read_init_options(const Flags& flags) {
  manifest::StarterRequest request{flags.files()[0], flags.path("out"), flags.text("entry")};
  if (request.manifest.empty()) request.manifest = std::filesystem::path(request.source).replace_extension(".toml");
  for (const std::string& folder : flags.all("include-dir")) {
    if (std::error_code unknown; !std::filesystem::is_directory(folder, unknown))
      refuse_input(fmt::format("--include-dir is '{}', which is no folder", folder));
    request.include_dirs.emplace_back(folder);
  }
  capture::KernelSource given;
  given.add_options(flags.all("option"));
  std::ranges::copy(given.include_dirs, std::back_inserter(request.include_dirs));
  request.options = given.options;
  request.definition = static_cast<size_t>(flags.number("overload", 1, INT32_MAX).value_or(1) - 1);
  return request;
}

/// The compiler's log for the manifest's first values, or nothing if they compile.
std::string compile_draft(const std::filesystem::path& path, const std::string& text, Builder& builder) {
  const manifest::Manifest draft = manifest::read_manifest(manifest::Files(path, text));
  Settings sizes;
  for (const std::string& name : draft.vocabulary.sizes()) sizes.push_back({name, int64_t{4}});
  Config config;
  for (const auto& [name, values] : draft.vocabulary.parameters()) config.push_back({name, values[0]});
  const Plan plan = manifest::KernelTemplate(draft, sizes, typical_device("sm_90")).plan(config);
  std::string log = PlanBuild(plan, builder).failure_log();
  throw_if_interrupted();
  return log;
}

void add_undefined_names(const std::string& log, std::vector<std::string>& names) {
  // nvcc knows names that NVRTC does not.
  for (const std::string& error : reported_errors(log.substr(0, log.find(nvrtc_attempt_label)))) {
    const std::vector<std::string> pieces = split(error, "\"");
    if (pieces.size() == 3 && pieces[0].ends_with("identifier ") && pieces[2] == " is undefined" &&
        std::ranges::count(names, pieces[1]) == 0) {
      names.push_back(pieces[1]);
    }
  }
}

/// Asks the compiler for the types of the kernel's parameters. Returns why it could not tell them, or nothing.
std::string probe_parameters(const manifest::KernelInstance& kernel, manifest::StarterRequest& request,
                             Builder& builder) {
  try {
    const capture::ProbedKernel probed =
        capture::probe_kernel({request.source, kernel.include_dirs, kernel.options}, kernel.entry,
                              kernel.parameter_types, 90, absolute(request.manifest).parent_path(), builder);
    request.is_overloaded = probed.is_overloaded;
    for (const capture::Declaration& parameter : probed.interface.parameters)
      request.compiled_parameters.push_back(capture::variable_of(*parameter.type));
    return {};
  } catch (const Failure& failure) {
    throw_if_interrupted();
    return failure.what();
  }
}

/// Only a compiler can tell the layout of a class template, whether the entry is overloaded, and which parameters a
/// kernel written for another tuner leaves undefined. Returns why the manifest does not compile in the end, or nothing.
std::string complete_by_compiling(manifest::StarterRequest request, manifest::Starter& starter,
                                  const Compiler& compiler) {
  constexpr int most_rounds = 6;  // A compiler stops after a hundred errors.
  try {
    catch_interrupts();
    const std::unique_ptr<CompilePool> pool = CompilerOptions{1, default_compile_timeout}.start_pool(compiler);
    for (int round = 1;; ++round) {
      std::string log;
      if (starter.to_probe && request.compiled_parameters.empty()) {
        log = probe_parameters(*starter.to_probe, request, *pool);
        starter = manifest::starter_manifest(request);
      }
      if (starter.is_complete) log = compile_draft(request.manifest, starter.text, *pool);
      add_undefined_names(log, request.undefined);
      request.is_overloaded |= reports_overload(log);
      manifest::Starter next = manifest::starter_manifest(request);
      if (next.text == starter.text || round == most_rounds) return log;
      starter = std::move(next);
    }
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::Interrupted) throw;
    return failure.what();
  }
}

/// A template whose types were guessed may index with them, or shift them. Replaces the starter only if that helps.
bool completes_with_integers(manifest::StarterRequest request, manifest::Starter& starter, const Compiler& compiler) {
  const std::string with_floats = manifest::starter_manifest(request).text;
  request.prefers_integers = true;
  manifest::Starter other = manifest::starter_manifest(request);
  if (other.text == with_floats || !complete_by_compiling(request, other, compiler).empty()) return false;
  starter = std::move(other);
  return true;
}

void run_init(const Flags& flags, const CommonOptions& common) {
  const manifest::StarterRequest request = read_init_options(flags);
  const std::string out = request.manifest;
  if (std::error_code unknown; exists(symlink_status(request.manifest, unknown)))
    refuse_input(out + " is already there; name another file with --out");
  manifest::Starter starter = manifest::starter_manifest(request);
  const Compiler compiler(common.environment.compiler);
  std::string log = complete_by_compiling(request, starter, compiler);
  if (!log.empty() && completes_with_integers(request, starter, compiler)) log.clear();
  if (!log.empty() && !starter.guard_doubt.empty()) starter.doubts.push_back(starter.guard_doubt);
  write_out(out, [&](std::ostream& file) { file << starter.text; });
  const bool compiles = starter.is_complete && log.empty();
  if (common.json)
    return print_json({{"manifest", out}, {"unknown", starter.doubts}, {"compiles", compiles}, {"message", log}});
  for (const std::string& doubt : starter.doubts) note("Not worked out: " + doubt);
  if (!log.empty()) note("It does not compile yet:\n" + log);
  if (!reported_errors(log).empty() && log.find("--option") == std::string::npos)
    note("If your build has -D flags, give each with --option.");
  fmt::print("Wrote {0}. Correct its guesses, then: autotune --kernel {0} --shape NAME=SIZE,...\n", out);
}

}  // namespace

constinit const CommandSpec init_command{
    "init",
    "Usage: autotune init KERNEL.cu [options]\n"
    "Writes a first manifest for a CUDA kernel, with guesses for you to correct, and tries to compile it. It replaces\n"
    "no file.\n",
    add_init_options, run_init, CommandSpec::Files::One};

}  // namespace autotune
