#include <fmt/core.h>

#include <algorithm>

#include "capture/source/completion.hpp"
#include "capture/source/kernel_source.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/output.hpp"
#include "compile/report.hpp"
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
  if (const auto number = flags.number("overload", 1, INT32_MAX)) request.definition = static_cast<size_t>(*number - 1);
  return request;
}

capture::CompletedStarter completed(const manifest::StarterRequest& request, const CommonOptions& common) {
  manifest::Starter from_text = manifest::starter_manifest(request);
  try {
    catch_interrupts();
    const Compiler compiler(common.environment.compiler);
    return capture::complete_starter(request, *CompilerOptions{1, default_compile_timeout}.start_pool(compiler));
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::Interrupted) throw;
    return {std::move(from_text), failure.what()};  // Without NVRTC, say.
  }
}

void run_init(const Flags& flags, const CommonOptions& common) {
  const manifest::StarterRequest request = read_init_options(flags);
  const std::string out = request.manifest;
  if (std::error_code unknown; exists(symlink_status(request.manifest, unknown)))
    refuse_input(out + " is already there; name another file with --out");
  const capture::CompletedStarter made = completed(request, common);
  const manifest::Starter& starter = made.starter;
  const std::string& log = made.log;
  write_out(out, [&](std::ostream& file) { file << starter.text; });
  const bool compiles = starter.is_complete && log.empty();
  if (common.json)
    return print_json({{"manifest", out}, {"unknown", starter.doubts}, {"compiles", compiles}, {"message", log}});
  for (const std::string& doubt : starter.doubts) note("Not worked out: " + doubt);
  if (!log.empty()) note("It does not compile yet:\n" + log);
  if (!reported_errors(log).empty() && log.find("--option") == std::string::npos &&
      log.find("AUTOTUNE_NVCC") == std::string::npos)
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
