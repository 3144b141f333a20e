#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/program.hpp"
#include "cli/results/call_summary.hpp"
#include "process/supervise.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

using Variables = std::map<std::string, std::string>;

struct RunOptions {
  Command program;
  std::string math;
  bool tunes = false;
  std::vector<std::string> tuning_flags;
};

void add_run_options(OptionList& options) {
  options.one("math", "MATH", "what f32, f64 and complex calls may use: fma (default), split or tf32");
  options.flag("tune", "afterwards, tune the products that were not measured on this GPU");
  options.one("budget", "TIME", "with --tune, stop after about this long; the costliest products go first");
}

RunOptions read_run_options(const Flags& flags) {
  if (flags.files().empty()) refuse_input("the program is missing, as in: autotune run -- python train.py");
  RunOptions options{.program = flags.files(), .tunes = flags.has("tune")};
  if (flags.duration("budget") && !options.tunes) refuse_input("--budget needs --tune");
  options.math = read_drop_in_math(flags.has("math") ? flags.text("math") : environment_variable("AUTOTUNE_MATH"));
  for (const char* name : {"db", "budget"}) {
    if (flags.has(name)) options.tuning_flags.push_back(fmt::format("--{}={}", name, flags.text(name)));
  }
  return options;
}

std::filesystem::path drop_in_path() {
  std::filesystem::path path = library_file();
  if (path.empty()) throw Failure(Cause::Internal, "the file of libautotune cannot be found; install autotune again");
  path.replace_filename("libautotune_cublas.so");
  if (!exists(path)) throw Failure(Cause::Internal, path.string() + " is missing; install autotune again");
  if (path.string().find(':') != std::string::npos)
    throw Failure(Cause::Internal, path.string() + " cannot be preloaded; install autotune in a path without a colon");
  return path;
}

Variables program_variables(const RunOptions& options, const DatabaseList& databases) {
  Variables variables{{"AUTOTUNE_MATH", options.math}};
  const auto append = [&](const char* name, const std::string& value) {
    const std::string inherited = environment_variable(name);
    variables[name] = inherited.empty() ? value : inherited + ":" + value;
  };
  // A space would end a path in LD_PRELOAD, but not in LD_LIBRARY_PATH.
  const std::filesystem::path drop_in = drop_in_path();
  const bool has_space = drop_in.string().find(' ') != std::string::npos;
  append("LD_PRELOAD", has_space ? drop_in.filename() : drop_in);
  if (has_space) append("LD_LIBRARY_PATH", drop_in.parent_path());
  // AddressSanitizer would refuse to start behind a preloaded library.
  append("ASAN_OPTIONS", "verify_asan_link_order=0");

  if (databases.origin == DatabaseList::Origin::Default) return variables;
  // The program may change its folder.
  std::vector<std::string> paths;
  for (const std::filesystem::path& path : databases.paths) {
    std::error_code unknown;
    const std::string whole = absolute(path, unknown);
    paths.push_back(unknown || whole.find(':') != std::string::npos ? path.string() : whole);
  }
  variables["AUTOTUNE_DB"] = fmt::format("{}", fmt::join(paths, ":"));
  return variables;
}

void tune_logged_calls(const RunOptions& options, const CallLogFile& log) {
  if (log.is_in_use()) note("Waiting for the program's other processes to end, so that the GPU is free");
  while (log.is_in_use()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::string workload = unmeasured_workload(log.read(), options.math);
  if (workload.empty()) return note("There is nothing to tune");
  const db::TemporaryFile file(log.path().parent_path());
  if (!(std::ofstream(file.path()) << workload << std::flush))
    throw Failure(Cause::Internal, "cannot write " + file.path().string());
  // The results are headed with the workload's name.
  const std::filesystem::path calls = file.path().parent_path() / fmt::format("calls-{}.csv", getpid());
  file.replace(calls);
  std::vector<std::string> arguments = options.tuning_flags;
  arguments.push_back("--workload=" + calls.string());
  if (run_program(arguments) == 0) {
    std::filesystem::remove(calls);
  } else {
    note(fmt::format("The program's products are kept. To tune them: autotune --workload {}", calls.string()));
  }
}

/// Opens the database that tuning will write, so that the user hears of a problem before a long program has run. A
/// failure is only a warning.
void prepare_to_tune(const CommonOptions& common) {
  try {
    MeasuringDatabases(common).open_first();
  } catch (const Failure& failure) {
    note(fmt::format("autotune: --tune will fail: {}", failure.what()));
  }
}

ProgramEnding run_and_report(const RunOptions& options, const CommonOptions& common) {
  if (options.tunes) prepare_to_tune(common);
  Variables variables = program_variables(options, common.databases());
  std::optional<CallLogFile> log;
  try {
    variables[cublas::CallLog::variable] = log.emplace().path();
  } catch (const std::runtime_error& error) {
    note(fmt::format("autotune: {}; calls will be served, but not listed or tuned", error.what()));
  }

  const ProgramEnding ending = supervise(options.program, variables);
  if (ending.start_error != 0) note("autotune: " + why_not_started(options.program, ending));
  if (ending.start_error != 0 || !log) return ending;
  try {
    const LoggedCalls calls = log->read();
    note(summarize_calls(calls));
    // Ctrl-C is how a server usually ends. Any other signal means that the job is to stop.
    if (options.tunes && (ending.signal == 0 || ending.signal == SIGINT)) {
      tune_logged_calls(options, *log);
    } else if (options.tunes) {
      note("Nothing is tuned, since a signal ended the program");
    } else if (std::ranges::count(calls.products, cublas::Fate::NotMeasured, &LoggedProduct::fate) > 0) {
      note("`autotune run --tune` tunes these products. On a new GPU, `autotune calibrate` covers most shapes");
    }
  } catch (const std::exception& error) {
    note(fmt::format("autotune: {}", error.what()));  // The exit status stays the program's.
  }
  return ending;
}

void run_under_drop_in(const Flags& flags, const CommonOptions& common) {
  end_like(run_and_report(read_run_options(flags), common));
}

}  // namespace

constinit const CommandSpec run_command{
    "run",
    "Usage: autotune run [options] -- PROGRAM [ARGUMENTS]\n"
    "Runs a program, and serves its cuBLAS products wherever autotune is faster. The exit status is the program's.\n",
    add_run_options, run_under_drop_in, CommandSpec::Files::Program};

}  // namespace autotune
