#include "calibrate/calibrate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "calibrate/portfolio_choice.hpp"
#include "calibrate/trial_choice.hpp"
#include "calibrate/trial_runner.hpp"
#include "measure/separator.hpp"
#include "measure/test_bench.hpp"
#include "select/keys.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

// The search. Trials are for each shape that is searched, and new binaries for each such shape and step.
constexpr size_t opening_trials = 16;
constexpr size_t most_refining_steps = 2;
/// A step that makes the shapes' best times less than this much shorter is the last.
constexpr double least_refining_gain = 1.015;
constexpr size_t most_searched_shapes = 96;
constexpr size_t entry_trials = 6;
constexpr size_t neighbour_trials = 7;
constexpr double opening_binaries = 3;
constexpr double entry_binaries = 0.5;
constexpr double neighbour_binaries = 1.75;
constexpr double opening_crowding = 1.02;
constexpr double refining_crowding = 1.02;
constexpr double seeding_share_of_budget = 0.15;
constexpr double search_share_of_budget = 0.75;
/// An entry of another calibration is likelier to be good than its estimate says.
constexpr double borrowed_discount = 0.93;

constexpr size_t candidates_per_template = 48;

constexpr size_t shapes_per_entry = 2;
/// A portfolio that is chosen for the measured shapes alone has gaps between them. So it is chosen for this many times
/// as many, by their forecasts.
constexpr size_t forecast_multiple = 4;
/// How many of the portfolio's configs are timed on every shape.
constexpr size_t first_portfolio_trials = 4;
constexpr size_t portfolio_trials = 9;

constexpr size_t step_count = 5;

Survey::Shape shape_of(const CalibrationJob& job, const Problem& problem) {
  Survey::Shape shape{problem, job.operation.position(problem).value(), job.operation.templates(problem, job.device)};
  std::erase_if(shape.templates,
                [&](const auto& source) { return !job.options.narrowing.keeps(*source) || source->why_unfit(); });
  return shape;
}

std::string describe_narrowing(const CalibrationJob& job) {
  std::string text;
  for (const std::string& name :
       std::set(job.options.narrowing.templates.begin(), job.options.narrowing.templates.end()))
    text += "template=" + name + " ";
  return text;
}

/// Equal for two runs that would calibrate alike.
std::string describe_search(const CalibrationJob& job, const Builder& builder) {
  std::string code = builder.compiler_name();
  for (const Kernel& kernel : job.operation.sample_kernels_of(job.kind)) code += kernel.id();
  return describe_narrowing(job) + "code=" + hash_text(code).substr(0, 16);
}

/// Whether the row is sound and complete, and today's templates have its configs and estimates.
bool is_current(const Operation& operation, const db::Calibration& row) {
  const StoredCalibration stored("", row);
  const Portfolio* portfolio = row.partial ? nullptr : stored.portfolio(operation, ignore_warning);
  return portfolio != nullptr && !portfolio->is_stale();
}

std::optional<db::Calibration> stored_calibration(const CalibrationJob& job, const db::Database& database) {
  for (db::Calibration& row : database.calibrations()) {
    if (row.gpu.is(identity_of(job.device)) && row.operation == job.operation.name() && row.kind == to_text(job.kind))
      return std::move(row);
  }
  return std::nullopt;
}

/// The library warns of a damaged row, and a new calibration replaces it.
std::optional<Calibration> read_if_sound(const db::Calibration& row) {
  try {
    return read_calibration(row);
  } catch (const db::Error&) {
    return std::nullopt;
  }
}

class Calibrator {
 public:
  Calibrator(const CalibrationJob& job, const TunerServices& services, Worker& worker, CalibrationProgress& listener)
      : job_(job),
        services_(services),
        worker_(worker),
        listener_(listener),
        runner_(survey_, job.device, job.options, services) {
    const std::vector<Problem> problems = job.operation.calibration_problems(job.kind, forecast_multiple);
    for (size_t i = 0; i < problems.size(); ++i) {
      if (Survey::Shape shape = shape_of(job, problems[i]); !shape.templates.empty())
        survey_.shapes.push_back(std::move(shape));
      if (i < problems.size() / forecast_multiple) survey_.measured = survey_.shapes.size();
    }
    searched_ = std::min((survey_.measured + 1) / 2, most_searched_shapes);
  }

  std::optional<db::Calibration> run() {
    start_test_benches();
    if (!job_.options.force) recall();
    std::set<size_t> pool;
    if (!job_.options.force) pool = borrow_entries([&](const db::Calibration& row) { return is_twin(row); });
    const size_t size = std::max<size_t>(survey_.measured / shapes_per_entry, 1);
    // Some entries look good only because they were never timed where they are slow, so the choice is made again.
    const auto choose_again = [&](size_t most) {
      if (!is_whole_) pool.clear();
      std::ranges::copy(survey_.contenders(), std::inserter(pool, pool.end()));
      return choose_among({pool.begin(), pool.end()}, most);
    };
    if (pool.empty()) {
      is_whole_ = search(pool) && time_portfolio(3, choose_again(size), first_portfolio_trials, {});
    } else {
      is_whole_ = open(pool, pool);
    }
    const std::vector<size_t> wider = choose_again(size * 9 / 8);
    is_whole_ &= time_portfolio(4, wider, portfolio_trials, {});
    std::vector<size_t> portfolio = choose_among(wider, size);
    is_whole_ &=
        time_portfolio(5, portfolio, portfolio_trials, [&](size_t shape) { compare_with_baseline(shape, portfolio); });
    portfolio = without_failed(portfolio);

    const Calibration made = CostFit(survey_).calibration(portfolio);
    if (made.shapes.empty() && is_whole_)
      throw Failure(Cause::Internal, fmt::format("no config could be timed on any shape of {}", to_text(job_.kind)));
    if (made.shapes.empty()) return std::nullopt;
    db::Calibration row{to_key({}, job_.device).gpu, std::string(job_.operation.name()), to_text(job_.kind),
                        describe_search(job_, services_.builder), !is_whole_};
    write_calibration(made, row);
    return row;
  }

 private:
  /// The worker would compile these one by one.
  void start_test_benches() {
    worker_.wake();
    services_.builder.submit(Separator::kernel(job_.device));
    for (const Survey::Shape& shape : std::span(survey_.shapes).first(survey_.measured)) {
      const TestCase test_case = job_.operation.test_case(shape.problem, job_.device);
      for (const Kernel& kernel : bench_kernels(test_case, job_.device)) services_.builder.submit(kernel);
      for (const Launch& launch : test_case.reference.launches) services_.builder.submit(launch.kernel);
    }
  }

  void recall() {
    runner_.recall_stored_trials();
    const std::optional<db::Calibration> row = stored_calibration(job_, services_.database);
    if (!row || row->search != describe_search(job_, services_.builder)) return;
    for (const Calibration::Shape& stored : read_if_sound(*row).value_or(Calibration()).shapes) {
      for (Survey::Shape& shape : survey_.shapes) {
        if (stored.baseline_seconds && shape.problem.variant == stored.variant && shape.problem.sizes == stored.sizes)
          shape.baseline_seconds = stored.baseline_seconds;
      }
    }
  }

  /// Whether the row is of this architecture, and of a kind that differs in at most one key.
  bool is_similar(const db::Calibration& row) const {
    const auto differs = [&](const Setting& key) { return std::ranges::count(job_.kind, key) == 0; };
    return row.operation == job_.operation.name() && row.gpu.architecture == job_.device.architecture &&
           std::ranges::count_if(parse_settings(row.kind), differs) <= 1;
  }

  /// Whether the row comes from a search of the same templates on another GPU with as many SMs, so that the same tiles
  /// fill both. Its configs are timed again, so the compiler need not be the same.
  bool is_twin(const db::Calibration& row) const {
    return is_similar(row) && row.kind == to_text(job_.kind) && row.gpu.sm_count == job_.device.sm_count &&
           !row.gpu.is(identity_of(job_.device)) && row.search.starts_with(describe_narrowing(job_) + "code=") &&
           is_current(job_.operation, row);
  }

  std::set<size_t> borrow_entries(const std::function<bool(const db::Calibration&)>& lends) {
    std::vector<db::Calibration> rows = services_.database.calibrations();
    for (const StoredCalibration& stored : services_.other_databases.calibrations()) rows.push_back(stored.row);
    const Templates templates = job_.operation.templates(survey_.shapes[0].problem, job_.device);
    std::set<size_t> entries;
    for (const db::Calibration& row : rows) {
      if (!lends(row)) continue;
      for (const Calibration::Entry& entry : read_if_sound(row).value_or(Calibration()).entries) {
        const Template* source = find_template(templates, entry.template_name);
        if (source != nullptr && !source->why_unknown(entry.config))
          entries.insert(survey_.entry_for(*source, entry.config));
      }
    }
    return entries;
  }

  /// Adds the entries that it starts from to `pool`. Returns false if the budget ended it.
  bool search(std::set<size_t>& pool) {
    const std::set<size_t> borrowed = borrow_entries([&](const db::Calibration& row) { return is_similar(row); });
    pool = borrowed;
    std::ranges::copy(add_opening_entries(survey_, survey_.measured, deadline(seeding_share_of_budget)),
                      std::inserter(pool, pool.end()));
    if (!open(pool, borrowed)) return false;
    for (size_t step = 1; step <= most_refining_steps; ++step) {
      const double before = mean_best_time();
      if (!refine(step)) return false;
      // A step whose trials were all stored changes nothing.
      if (const double gain = before / mean_best_time(); gain > 1 && gain < least_refining_gain) break;
    }
    return true;
  }

  /// The geometric mean over the searched shapes, in which one that has no time counts as 1 s.
  double mean_best_time() const {
    double sum = 0;
    for (const Survey::Shape& shape : std::span(survey_.shapes).first(searched_)) {
      if (const auto fastest = shape.fastest(); !fastest.empty()) sum += std::log(fastest[0]->seconds.value());
    }
    return std::exp(sum / static_cast<double>(searched_));
  }

  bool open(const std::set<size_t>& entries, const std::set<size_t>& borrowed) {
    const std::vector<size_t> counts = trials_to_reach(opening_trials, opening_trials);
    TrialChoice choice(searched_, services_.builder);
    if (std::ranges::max(counts) > 0) {
      Candidates candidates = forecast({entries.begin(), entries.end()}, searched_, 2 * candidates_per_template);
      for (std::vector<Candidate>& its : candidates) {
        for (Candidate& each : its) each.seconds *= borrowed.contains(each.entry.value()) ? borrowed_discount : 1;
        std::ranges::stable_sort(its, {}, &Candidate::seconds);
      }
      choice.add_varied(std::move(candidates), counts, {binaries(opening_binaries), opening_crowding, true});
    }
    return runner_.run(choice.take(), deadline(search_share_of_budget), *listener_.step_started(1, step_count));
  }

  /// Tries on each shape the entries that did well elsewhere, and the neighbours of its own best configs.
  bool refine(size_t step) {
    const size_t total = opening_trials + step * (entry_trials + neighbour_trials);
    TrialChoice choice(searched_, services_.builder);
    choice.add_varied(forecast(survey_.contenders(), searched_, candidates_per_template),
                      trials_to_reach(total - neighbour_trials, entry_trials),
                      {binaries(entry_binaries), refining_crowding});
    choice.add_varied(forecast_neighbours(survey_, searched_), trials_to_reach(total, neighbour_trials),
                      {binaries(neighbour_binaries), refining_crowding});
    return runner_.run(choice.take(), deadline(search_share_of_budget), *listener_.step_started(2, step_count));
  }

  /// Forecasting every shape takes seconds on a few cores, which a spent budget does not have.
  std::vector<size_t> choose_among(const std::vector<size_t>& entries, size_t most) {
    return choose_portfolio(forecast(without_failed(entries), is_whole_ ? survey_.shapes.size() : survey_.measured),
                            most);
  }

  bool time_portfolio(size_t step, const std::vector<size_t>& portfolio, size_t trials,
                      const std::function<void(size_t)>& after_shape) {
    TrialChoice choice(survey_.measured, services_.builder);
    choice.add_best(forecast(portfolio, survey_.measured), trials);
    return runner_.run(choice.take(), deadline(1), *listener_.step_started(step, step_count), after_shape);
  }

  void compare_with_baseline(size_t index, const std::vector<size_t>& portfolio) {
    Survey::Shape& shape = survey_.shapes[index];
    const std::vector<const Survey::Trial*> fastest = shape.fastest();
    const auto best = std::ranges::find_if(fastest, [&](const Survey::Trial* trial) {
      return std::ranges::find_first_of(trial->entries, portfolio) != trial->entries.end();
    });
    if (best == fastest.end() || shape.baseline_seconds || !runner_.prepare(index)) return;
    const Seconds time((*best)->seconds.value());
    std::string cause;
    try {
      const Comparison found = worker_.compare_roughly({std::string((*best)->source->name()), to_text((*best)->config)},
                                                       std::chrono::minutes(1) + 2000 * time);
      // The two were timed in turns, so their ratio holds even if the clocks have changed since the trial.
      if (const db::Benchmark& times = found.benchmark; times.baseline)
        shape.baseline_seconds = time.count() * times.baseline->seconds / times.timing.seconds;
      cause = found.why_no_baseline;
    } catch (const Failure& failure) {
      if (failure.cause() != Cause::Cuda && failure.cause() != Cause::OutOfMemory) throw;
      cause = failure.what();
    }
    if (!shape.baseline_seconds && !std::exchange(has_warned_, true))
      listener_.warn("No baseline for some shapes: " + cause);
  }

  Candidates forecast(const std::vector<size_t>& entries, size_t shapes,
                      size_t most = std::numeric_limits<size_t>::max()) {
    return forecast_entries(survey_, job_.operation, job_.device, entries, shapes, most);
  }

  std::vector<size_t> without_failed(std::vector<size_t> entries) const {
    std::erase_if(entries, [&](size_t entry) { return survey_.entries[entry].has_failed; });
    return entries;
  }

  /// For each shape, how many more trials it needs to have `total`, up to `most`. Stored trials count.
  std::vector<size_t> trials_to_reach(size_t total, size_t most) const {
    std::vector<size_t> counts(searched_);
    for (size_t shape = 0; shape < searched_; ++shape)
      counts[shape] = std::min(total - std::min(survey_.shapes[shape].trials.size(), total), most);
    return counts;
  }

  size_t binaries(double per_shape) const { return static_cast<size_t>(per_shape * static_cast<double>(searched_)); }

  Clock::time_point deadline(double share) const {
    return started_at_ + std::chrono::duration_cast<Clock::duration>(job_.budget.value_or(longest_wait) * share);
  }

  const CalibrationJob& job_;
  const TunerServices& services_;
  Worker& worker_;
  CalibrationProgress& listener_;
  Clock::time_point started_at_ = Clock::now();
  Survey survey_;
  size_t searched_ = 0;
  TrialRunner runner_;
  bool is_whole_ = true;  // No step has been cut short by the budget.
  bool has_warned_ = false;
};

}  // namespace

bool can_calibrate(const CalibrationJob& job) {
  return std::ranges::any_of(job.operation.calibration_problems(job.kind, 1),
                             [&](const Problem& problem) { return !shape_of(job, problem).templates.empty(); });
}

bool is_calibrated(const CalibrationJob& job, const TunerServices& services) {
  const std::optional<db::Calibration> row = stored_calibration(job, services.database);
  return !job.options.force && row && row->search == describe_search(job, services.builder) &&
         is_current(job.operation, *row);
}

CalibrationResult calibrate(const CalibrationJob& job, const TunerServices& services, Worker& worker,
                            CalibrationProgress& listener) {
  if (is_calibrated(job, services)) return {stored_calibration(job, services.database), true};
  if (job.budget && *job.budget <= Seconds(0)) return {};
  const std::optional<db::Calibration> made = Calibrator(job, services, worker, listener).run();
  if (made) services.database.add_calibration(*made);
  std::optional<db::Calibration> stored = stored_calibration(job, services.database);
  if (made && made->partial && !stored.value().partial)
    listener.warn("The budget ended this calibration, so the earlier, complete one stands");
  return {std::move(stored)};
}

}  // namespace autotune
