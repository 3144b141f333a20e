#include <fmt/format.h>

#include "capture/listener.hpp"
#include "capture/watch.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "process/supervise.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

struct CaptureOptions {
  Command program;
  capture::CaptureSettings settings;
  std::string out_for_shell;
};

void add_capture_options(OptionList& options) {
  options.one("kernel", "NAME", "the kernel, with or without its namespace and template arguments");
  options.one("launch", "N", "which of its launches to save (default 1, the first)");
  options.one("source", "FILE", "its source (default: what the program gave NVRTC, or the .cu file that defines it)");
  options.many("option", "FLAG", "a compiler flag that the source needs, as in --option=-Iinclude");
  options.one("out", "FOLDER", "a new folder for the manifest and its data");
  options.one("max-mib", "N", fmt::format("the most GPU memory to save (default {})", capture::default_limit_mib));
}

CaptureOptions read_capture_options(const Flags& flags) {
  const char* example = "autotune capture --kernel blur --out blur -- ./app";
  if (flags.files().empty()) refuse_input(fmt::format("the program is missing, as in: {}", example));
  for (const char* name : {"kernel", "out"}) {
    if (flags.text(name).empty()) refuse_input(fmt::format("--{} is missing, as in: {}", name, example));
  }
  return {flags.files(),
          {flags.text("kernel"), flags.number("launch", 1, INT64_MAX).value_or(1), flags.path("source"),
           flags.all("option"), flags.path("out"),
           flags.number("max-mib", 1, 1 << 20).value_or(capture::default_limit_mib)},
          flags.quoted("out").substr(std::string_view(" --out ").size())};
}

std::map<std::string, std::string> capture_variables(const CaptureOptions& options, const capture::Listener& listener) {
  const std::string library = library_file().replace_filename("libautotune_capture.so");
  if (!std::filesystem::exists(library))
    throw Failure(Cause::Internal, library + " is missing; install autotune again");
  if (!environment_variable("CUDA_INJECTION64_PATH").empty())
    refuse_input("CUDA_INJECTION64_PATH is set, as by a profiler, and CUDA takes only one such library");
  std::map<std::string, std::string> variables{{"CUDA_INJECTION64_PATH", library},
                                               {capture::socket_variable, listener.path()}};
  // A colon would end the path in LD_AUDIT.
  if (!options.settings.source.empty() || library.find(':') != std::string::npos) return variables;
  const std::string auditors = environment_variable("LD_AUDIT");
  variables["LD_AUDIT"] = auditors.empty() ? library : auditors + ":" + library;
  variables["CUPY_CACHE_IN_MEMORY"] = "1";  // A kernel from CuPy's disk cache would never reach NVRTC.
  return variables;
}

void report_capture(const std::filesystem::path& out_for_shell, const capture::SavedCapture& saved) {
  std::string text = fmt::format("autotune: saved {} from {}: {}, with the output in {}\n", saved.origin,
                                 saved.source.string(), format_bytes(saved.bytes), fmt::join(saved.outputs, ", "));
  for (const std::string& each : saved.notes) text += fmt::format("Note: {}\n", each);
  note(text + fmt::format("Add values to try to {0}, then: autotune --kernel {0}",
                          (out_for_shell / saved.manifest.filename()).string()));
}

ProgramEnding capture_from_program(const CaptureOptions& options, const CommonOptions& common) {
  using State = capture::LaunchWatch::State;
  const Compiler compiler(common.environment.compiler);
  capture::LaunchWatch watch(options.settings,
                             [&] {
                               return CompilerOptions{1, default_compile_timeout}.start_pool(compiler);
                             },
                             {std::bind_front(report_capture, options.out_for_shell),
                              [](const std::string& cause) { note("autotune: cannot capture: " + cause); }});
  ProgramEnding ending;
  {
    capture::Listener listener(std::bind_front(&capture::LaunchWatch::handle, &watch));
    ending = supervise(options.program, capture_variables(options, listener), [&] { listener.start(); });
  }
  if (ending.start_error != 0) {
    note("autotune: " + why_not_started(options.program, ending));
  } else if (watch.state() != State::Saved) {
    note("autotune: nothing was captured" + (watch.state() == State::Waiting ? ": " + watch.why_nothing_came() : ""));
    if (ending.exit_code == 0) ending.exit_code = 2;
  }
  return ending;
}

void run_capture(const Flags& flags, const CommonOptions& common) {
  end_like(capture_from_program(read_capture_options(flags), common));
}

}  // namespace

constinit const CommandSpec capture_command{
    "capture",
    "Usage: autotune capture --kernel NAME --out FOLDER [options] -- PROGRAM [ARGUMENTS]\n"
    "Runs a program, and saves one launch of a kernel as a manifest with its data. It replaces no file.\n"
    "The exit status is the program's, or 2 if the program succeeded but nothing was captured.\n",
    add_capture_options, run_capture, CommandSpec::Files::Program};

}  // namespace autotune
