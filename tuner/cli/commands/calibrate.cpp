#include "calibrate/calibrate.hpp"

#include <fmt/format.h>

#include <numeric>

#include "cli/arguments/filter.hpp"
#include "cli/arguments/gpus.hpp"
#include "cli/arguments/problems.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/results/calibrations.hpp"
#include "cli/results/progress.hpp"
#include "operations.hpp"
#include "process/interrupt.hpp"

namespace autotune {
namespace {

/// Less would go on starting up, so a short budget goes to the first kinds.
constexpr Seconds least_share_of_budget{10};

struct CalibrateOptions {
  const Operation* operation = nullptr;
  std::vector<Settings> kinds;
  SearchOptions search;
  std::optional<Budget> budget;
  int device = 0;
  CompilerOptions compilers;
};

void add_calibrate_options(OptionList& options) {
  options.one("kernel", "NAME", "the operation, one of: " + built_in_names());
  add_variant_filters(options);
  add_template_option(options);
  add_device_option(options);
  options.one("budget", "TIME", "stop after about this long in all, as in 30s or 5m");
  add_compiler_options(options);
  options.one("trial-timeout", "TIME", "after which a config counts as hung (default: 10s, more if it is slow)");
  options.flag("force", "measure again what is already stored");
}

const Operation& read_operation(const Flags& flags) {
  if (!flags.has("kernel")) return operation_for(unnamed_operations(), read_fields(flags));
  const Operation* operation = find_operation(flags.text("kernel"));
  if (operation == nullptr || operation->kinds().empty())
    refuse_input(
        fmt::format("--kernel is '{}'; only these can be calibrated: {}", flags.text("kernel"), built_in_names()));
  return *operation;
}

/// A kind with a field that the operation's first kind lacks is chosen only by naming that field, or if no other kind
/// has the named values. A kind that an earlier one serves is left out.
std::vector<Settings> read_kinds(const Flags& flags, const Operation& operation) {
  const Filter filter{.variants = read_variant_filters(flags)};
  std::vector<Settings> matching = operation.kinds();
  const Settings usual = matching.at(0);
  std::erase_if(matching, [&](const Settings& kind) { return !filter.keeps_variant({{}, kind}); });
  const auto is_unasked = [&](const Settings& kind) {
    return std::ranges::any_of(kind, [&](const Setting& key) {
      return find_value(usual, key.name) == nullptr &&
             std::ranges::count(operation.fields(), key.name, &Field::name) > 0 && !flags.has(key.name);
    });
  };
  if (!std::ranges::all_of(matching, is_unasked)) std::erase_if(matching, is_unasked);
  std::vector<Settings> kinds;
  for (const Settings& kind : matching) {
    const std::vector<Settings> serving = operation.kinds_serving({std::string(operation.name()), kind});
    if (std::ranges::find_first_of(kinds, serving) == kinds.end()) kinds.push_back(kind);
  }
  const auto applies = [&](const Filter::Variant& wanted) {
    return std::ranges::any_of(kinds, [&](const Settings& kind) { return wanted.applies_to(kind); });
  };
  if (kinds.empty() || !std::ranges::all_of(filter.variants, applies))
    refuse_input(
        "no kind of problem has all the values that were named. A kind also serves its other epilogues and scalings, "
        "so try without those");
  return kinds;
}

CalibrateOptions read_calibrate_options(const Flags& flags) {
  const Operation& operation = read_operation(flags);
  CalibrateOptions options{.operation = &operation,
                           .kinds = read_kinds(flags, operation),
                           .device = read_device(flags),
                           .compilers = read_compiler_options(flags)};
  Templates templates;
  for (const Settings& kind : options.kinds) {
    for (auto& source : operation.templates(operation.calibration_problems(kind, 1).at(0), {})) {
      if (find_template(templates, source->name()) == nullptr) templates.push_back(std::move(source));
    }
  }
  options.search.narrowing = read_narrowing(flags, templates);
  options.search.trial_timeout = flags.duration("trial-timeout");
  options.search.force = flags.has("force");
  if (const std::optional<Seconds> length = flags.duration("budget")) options.budget = Budget{*length};
  return options;
}

class CalibrationDisplay final : public CalibrationProgress {
 public:
  explicit CalibrationDisplay(std::string title) : title_(std::move(title)) {}

  std::unique_ptr<Progress> step_started(size_t step, size_t steps) override {
    const std::string title = fmt::format("{}, step {} of {}", title_, step, steps);
    note("  " + title);
    return std::make_unique<ProgressDisplay>(title, Work(), ProgressDisplay::Detail::Bar);
  }

  void warn(const std::string& message) override { note(message); }

 private:
  std::string title_;
};

std::vector<CalibrationJob> jobs_for(const CalibrateOptions& options, const DeviceFacts& device) {
  std::vector<CalibrationJob> jobs;
  for (const Settings& kind : options.kinds) {
    const CalibrationJob job{*options.operation, kind, device, options.search};
    can_calibrate(job) ? jobs.push_back(job)
                       : note(fmt::format("Leaving out {}, which those templates cannot run", to_text(kind)));
  }
  if (jobs.empty()) refuse_input(fmt::format("those templates can run none of these problems on {}", device.name));
  return jobs;
}

void run_calibrate(const Flags& flags, const CommonOptions& common) {
  const CalibrateOptions options = read_calibrate_options(flags);
  MeasuringDatabases databases(common);
  const std::filesystem::path& path = databases.first_path();

  catch_interrupts();
  Worker worker(this_program({worker_role}));
  const Compiler compiler(common.environment.compiler);
  const DeviceFacts device = find_gpus(worker, {options.device}, note)[0].facts;
  worker.choose_gpu(options.device);
  std::vector<CalibrationJob> jobs = jobs_for(options, device);
  const std::unique_ptr<CompilePool> pool = options.compilers.start_pool(compiler);
  const TunerServices services{*pool, worker, databases.open_first(), databases.others()};

  note(fmt::format("Calibrating {} on {}", format_count(jobs.size(), "kind") + " of problem", device.name));
  std::vector<double> work;
  work.reserve(jobs.size());
  for (const CalibrationJob& job : jobs)
    work.push_back(
        is_calibrated(job, services) ? 0 : static_cast<double>(job.operation.calibration_problems(job.kind, 1).size()));
  Table table{calibration_header()};
  Json results = Json::array();
  bool is_whole = true;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Clock::time_point started_at = Clock::now();
    const double later_work = std::reduce(work.begin() + static_cast<ptrdiff_t>(i) + 1, work.end());
    if (options.budget && work[i] > 0) {
      const Seconds left = options.budget->left();
      jobs[i].budget = std::max(left * (work[i] / (work[i] + later_work)), std::min(left, least_share_of_budget));
    }
    const std::string title = to_text(jobs[i].kind);
    CalibrationDisplay display(title);
    const auto [stored, was_stored] = calibrate(jobs[i], services, worker, display);
    is_whole &= stored && !stored->partial;
    std::optional<Seconds> time_left;
    if (work[i] > 0) time_left = (Clock::now() - started_at) * (later_work / work[i]);
    if (time_left && options.budget) time_left = std::clamp(options.budget->left(), Seconds(), *time_left);
    note_finished(i + 1, jobs.size(), title,
                  !stored           ? "the budget ran out"
                  : was_stored      ? "already stored"
                  : stored->partial ? "partial"
                                    : "done",
                  time_left);
    if (!stored) continue;
    const StoredCalibration placed(path, *stored);
    const CalibrationSummary summary(placed);
    table.push_back(summary.row());
    results.push_back(summary.json());
    results.back()["already_stored"] = was_stored;
  }

  if (common.json) print_json({{"gpu", gpu_json(device)}, {"results", results}});
  if (results.empty())
    throw Failure(Cause::Internal, "the budget ran out before any config was timed; give a longer one");
  if (!common.json) fmt::print("{}\nStored in {}\n", format_table(table), path.string());
  if (!is_whole) {
    note(fmt::format("The budget ended the run. The same command{} goes on from here",
                     options.search.force ? " without --force" : ""));
  }
}

}  // namespace

constinit const CommandSpec calibrate_command{
    "calibrate",
    "Usage: autotune calibrate [--dtype TYPE] [--layout LAYOUT] [--budget TIME] [options]\n"
    "Measures this GPU over a spread of shapes, and stores a portfolio of kernels that serves the shapes nobody\n"
    "tuned. Without --dtype and --layout it does every type and layout; f16 then uses bf16's calibration.\n"
    "Tiny batches and pointer arrays have one calibration for each type, which --layout and --math leave out.\n"
    "Scaled, quantized, gated and grouped products are calibrated only with --scaling, --weights, --epilogue swiglu\n"
    "or --kernel grouped.\n",
    add_calibrate_options, run_calibrate};

}  // namespace autotune
