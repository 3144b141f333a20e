#include "schedule/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "process/interrupt.hpp"
#include "schedule/ledger.hpp"
#include "search/strategy.hpp"
#include "select/keys.hpp"

namespace autotune {
namespace {

constexpr size_t finalist_count = 8;
constexpr double finalist_margin = 1.25;

/// A quick trial ends before the GPU meets its power limit, where binaries that were level can part. So the race must
/// not fill up with one binary's launch options.
constexpr std::ptrdiff_t finalists_per_binary = 3;

/// A config on its way through a run.
struct Entry {
  const Template* source = nullptr;
  Config config;
  std::optional<Point> point;  // None for the stored winner, which may lie outside the space.
  db::Candidate candidate;
  std::string binary;
};

Entry make_entry(const Template& source, const Config& config, std::optional<Point> point, const Builder& builder) {
  const Plan plan = source.plan(config);
  return {&source,
          config,
          point,
          {std::string(source.name()), to_text(config), plan.hash(), builder.compiler_name()},
          plan.launches[plan.main_launch].kernel.id()};
}

/// The stored winner as today's code would build it, if it still can.
std::optional<Entry> revive(const std::optional<db::Winner>& winner, const Templates& templates,
                            const Builder& builder) {
  if (!winner) return std::nullopt;
  const Template* source = find_template(templates, winner->finalist.candidate.template_name);
  const Config config = parse_settings(winner->finalist.candidate.config);
  if (source == nullptr || source->why_refused(config)) return std::nullopt;
  return make_entry(*source, config, std::nullopt, builder);
}

/// Equal for two runs that would search alike. `code` changes with the compiler and with any template's source.
std::string describe_search(const SearchOptions& options, const Templates& templates, const Builder& builder) {
  std::string text =
      fmt::format("strategy={} trials={} seed={} cache={}", options.strategy,
                  options.trials ? std::to_string(*options.trials) : "default", options.seed, name_of(options.cache));
  for (const std::string& name : options.narrowing.templates) text += " template=" + name;
  for (const auto& [name, values] : options.narrowing.parameters) {
    for (const Value& value : values) text += fmt::format(" {}={}", name, to_text(value));
  }
  std::string code = builder.compiler_name();
  for (const auto& source : templates) {
    for (const Config& config : source->defaults()) {
      if (!source->why_refused(config)) code += source->plan(config).hash();
    }
  }
  return text + " code=" + hash_text(code).substr(0, 16);
}

class Run {
 public:
  Run(const TuneJob& job, const Workshop& workshop, const Templates& templates, std::optional<Entry> incumbent)
      : job_(job),
        workshop_(workshop),
        space_(templates, job.options.narrowing),
        strategy_(make_strategy(job.options.strategy, space_, job.options.seed)),
        ledger_(workshop.database, to_key(job.problem, job.device), std::string(name_of(job.options.cache)),
                !job.options.force),
        incumbent_(std::move(incumbent)) {
    const Count valid = strategy_->count();
    unproposed_ =
        valid.limit(job.options.trials.value_or(job.options.strategy == "exhaustive" ? valid.value : default_trials));
  }

  /// Trials are kept however the run ends.
  db::Race finish() {
    try {
      const bool partial = !search();
      ledger_.commit();
      db::Race race{
          .cache = std::string(name_of(job_.options.cache)), .partial = partial, .finalists = race_finalists()};
      ledger_.commit();
      return race;
    } catch (const Failure&) {
      ledger_.commit();
      throw;
    }
  }

 private:
  struct Pending {
    Entry entry;
    PlanBuild build;
  };

  /// Returns false if the budget ended it.
  bool search() {
    workshop_.progress.search_started(strategy_->count(), unproposed_);
    if (incumbent_) start(*incumbent_);
    propose();
    workshop_.measurer.prepare(job_.problem, job_.options.cache);  // While the first kernels compile.

    for (; !pending_.empty(); propose()) {
      throw_if_interrupted();
      const bool is_over_budget = job_.options.budget && Clock::now() - started_at_ > *job_.options.budget;
      if (is_over_budget && !leaders_.empty()) return false;
      const auto ready = std::ranges::find_if(pending_, [](const Pending& each) { return each.build.is_ready(); });
      if (ready == pending_.end()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        continue;
      }
      const db::Trial trial = to_trial(*ready, measure(*ready));
      ledger_.add(trial);
      observe(ready->entry, trial);
      pending_.erase(ready);
    }
    return true;
  }

  /// Keeps every compiler busy, but no further ahead: the later a proposal, the more it knows.
  void propose() {
    while (unproposed_ > 0 && pending_.size() < workshop_.builder.jobs() + 2) {
      const std::optional<Point> point = strategy_->propose();
      if (!point) return;
      --unproposed_;
      start(make_entry(space_.template_of(*point), space_.config(*point), point, workshop_.builder));
    }
  }

  void start(const Entry& entry) {
    if (const db::Trial* earlier = ledger_.recall(entry.candidate)) return observe(entry, *earlier);
    pending_.push_back(build(entry));
  }

  [[nodiscard]] Pending build(const Entry& entry) const {
    return {entry, PlanBuild(entry.source->plan(entry.config), workshop_.builder)};
  }

  static Contestant to_contestant(const Pending& built) {
    return {built.entry.candidate.template_name, built.entry.config, built.build.cubins()};
  }

  Outcome measure(const Pending& built) {
    if (std::string log = built.build.failure_log(); !log.empty()) return {Status::CompileFailed, {}, std::move(log)};
    const Seconds estimate = built.entry.source->estimate(built.entry.config).value_or(Seconds(1));
    const Seconds to_beat = leaders_.empty() ? Seconds::max() : Seconds(leaders_.begin()->first);
    return workshop_.measurer.measure(to_contestant(built), to_beat, Seconds(20) + 200 * estimate);
  }

  [[nodiscard]] db::Trial to_trial(const Pending& built, const Outcome& outcome) const {
    return {.candidate = built.entry.candidate,
            .cache = std::string(name_of(job_.options.cache)),
            .status = std::string(name_of(outcome.status)),
            .timing = outcome.status == Status::Timed ? std::optional(outcome.timing) : std::nullopt,
            .message = outcome.message,
            .registers = built.build.resources().registers,
            .spill_bytes = built.build.resources().spill_bytes,
            .shared_bytes = built.build.shared_bytes()};
  }

  void observe(const Entry& entry, const db::Trial& trial) {
    const auto time = trial.timing ? std::optional(Seconds(trial.timing->seconds)) : std::nullopt;
    if (!time) note_failure(trial);
    if (!entry.point) {
      if (!time) doubt_incumbent(trial);
      return;
    }
    strategy_->observe(*entry.point, time);
    workshop_.progress.trial_finished(trial, time && (leaders_.empty() || time->count() < leaders_.begin()->first));
    if (time) add_leader(*time, entry);
  }

  /// A failure may be the machine's fault, so one alone does not cost the stored winner its place.
  void doubt_incumbent(const db::Trial& trial) {
    if (trial.status != name_of(Status::WrongAnswer) && !std::exchange(incumbent_failed_once_, true)) {
      pending_.push_front(build(*incumbent_));
    } else if (trial.status == name_of(Status::OutOfMemory)) {
      throw Failure(Cause::OutOfMemory, "the stored winner stays, as it could not be measured: " + trial.message);
    } else {
      incumbent_.reset();
    }
  }

  void add_leader(Seconds time, const Entry& entry) {
    leaders_.emplace(time.count(), entry);
    std::ptrdiff_t twins = 0;
    std::erase_if(leaders_, [&](const auto& leader) {
      return leader.second.binary == entry.binary && ++twins > finalists_per_binary;
    });
    if (leaders_.size() > finalist_count) leaders_.erase(std::prev(leaders_.end()));
  }

  void note_failure(const db::Trial& trial) {
    if (!first_failure_.empty()) return;
    first_failure_ = fmt::format("{} {}: {}: {}", trial.candidate.template_name, trial.candidate.config, trial.status,
                                 trial.message);
  }

  /// The stored winner always takes part, so only a config that beats it side by side replaces it.
  [[nodiscard]] std::vector<Pending> build_finalists() const {
    std::vector<Pending> finalists;
    if (incumbent_) finalists.push_back(build(*incumbent_));
    for (const auto& [time, entry] : leaders_) {
      const bool is_incumbent = incumbent_ && entry.source == incumbent_->source && entry.config == incumbent_->config;
      if (!is_incumbent && time <= finalist_margin * leaders_.begin()->first) finalists.push_back(build(entry));
    }
    std::erase_if(finalists, [](const Pending& finalist) { return !finalist.build.failure_log().empty(); });
    return finalists;
  }

  std::vector<db::Finalist> race_finalists() {
    const std::vector<Pending> finalists = build_finalists();
    std::vector<db::Finalist> placed;
    if (!finalists.empty()) {
      workshop_.progress.race_started(finalists.size());
      std::vector<Contestant> contestants(finalists.size());
      std::ranges::transform(finalists, contestants.begin(), to_contestant);
      const std::vector<Outcome> outcomes = workshop_.measurer.race(contestants);
      for (size_t i = 0; i < finalists.size(); ++i) {
        if (outcomes.at(i).status == Status::Timed) {
          placed.push_back({finalists[i].entry.candidate, outcomes[i].timing});
        } else {
          note_failure(to_trial(finalists[i], outcomes[i]));
          ledger_.add(to_trial(finalists[i], outcomes[i]));
        }
      }
    }
    if (placed.empty()) throw Failure(Cause::Internal, "no config worked. The first to fail was " + first_failure_);
    std::ranges::stable_sort(placed, {}, [](const db::Finalist& finalist) { return finalist.timing.seconds; });
    return placed;
  }

  Clock::time_point started_at_ = Clock::now();
  const TuneJob& job_;
  const Workshop& workshop_;
  Space space_;
  std::unique_ptr<Strategy> strategy_;
  Ledger ledger_;
  std::optional<Entry> incumbent_;
  bool incumbent_failed_once_ = false;
  int64_t unproposed_ = 0;
  std::list<Pending> pending_;
  std::multimap<double, Entry> leaders_;
  std::string first_failure_;
};

}  // namespace

TuneResult tune(const TuneJob& job, const Workshop& workshop) {
  const db::Key key = to_key(job.problem, job.device);
  const Templates templates = job.operation.templates(job.problem, job.device);
  const std::string search = describe_search(job.options, templates, workshop.builder);

  const std::optional<db::Winner> stored = workshop.database.winner(key);
  std::optional<Entry> incumbent = revive(stored, templates, workshop.builder);
  const bool is_current = incumbent && incumbent->candidate == stored->finalist.candidate && !stored->partial &&
                          stored->cache == name_of(job.options.cache);
  if (is_current && !job.options.force && workshop.database.has_finished(key, search)) return {*stored, true};

  db::Race race = Run(job, workshop, templates, std::move(incumbent)).finish();
  race.search = search;
  workshop.database.add_race(key, race);
  return {workshop.database.winner(key).value(), false};
}

}  // namespace autotune
