#include "schedule/sweep.hpp"

#include <fmt/format.h>

#include "process/interrupt.hpp"
#include "schedule/entry.hpp"
#include "schedule/trial_log.hpp"
#include "select/keys.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr double most_sweep_points = 1024;

/// Each race includes the centre config, which cancels clock drift between races.
constexpr size_t points_per_race = 7;
constexpr Seconds race_time{1};

bool has_parameters(const std::vector<Parameter>& parameters, const std::vector<std::string>& names) {
  return std::ranges::all_of(
      names, [&](const auto& name) { return std::ranges::count(parameters, name, &Parameter::name) > 0; });
}

double count_points(const std::vector<Parameter>& parameters, const Narrowing& narrowing,
                    const std::vector<std::string>& names) {
  double count = 1;
  for (const std::string& name : names) {
    const std::vector<Parameter>& own =
        has_parameters(narrowing.parameters, {name}) ? narrowing.parameters : parameters;
    count *= static_cast<double>(std::ranges::find(own, name, &Parameter::name)->values.size());
  }
  return count;
}

void require_few_points(double count) {
  if (count <= most_sweep_points) return;
  refuse_input(fmt::format("--sweep has {} combinations of values, and the limit is {}; keep fewer with --set", count,
                           most_sweep_points));
}

class Sweeper {
 public:
  Sweeper(const TuneJob& job, const TunerServices& services, const std::vector<std::string>& names)
      : job_(job),
        services_(services),
        names_(names),
        templates_(job.operation.templates(job.problem, job.device)),
        space_(templates_, job.options.narrowing),
        trial_log_(services, job, fmt::format("sweep={}", fmt::join(names, ","))) {}

  Sweep run(Progress& progress) {
    const Point centre = choose_centre();
    const ParameterGrid& grid = space_.subspaces()[centre.subspace].grid();
    result_.template_name = grid.source().name();
    result_.centre = space_.config(centre);
    require_few_points(count_points(grid.parameters(), {}, names_));
    const Submission anchor({grid.source(), result_.centre, services_.builder}, services_.builder);
    place_points(grid, grid.parameters(), {});

    progress.search_started({std::ssize(runners_)}, std::ssize(runners_), 0);
    trial_log_.prepare(services_.measurer);
    try {
      const db::Trial own = try_once(anchor);
      if (!own.timing) throw Failure(Cause::Internal, "the sweep has no sound centre: " + trial_log_.first_failure());
      length_ = {job_.warm_up(Seconds(own.timing->seconds)), race_time, true};
      for (const Runner& runner : runners_) progress.trial_finished(try_point(runner), false);
      race_all(anchor);
    } catch (...) {
      trial_log_.commit();
      throw;
    }
    trial_log_.commit();
    return std::move(result_);
  }

 private:
  struct Runner {
    size_t point;
    Submission submission;
  };

  /// The winner, or else the fastest trial that the narrowing keeps and that has the parameters, or else a default.
  Point choose_centre() {
    const auto is_usable = [&](size_t subspace) {
      return has_parameters(space_.subspaces()[subspace].grid().parameters(), names_);
    };
    const auto find = [&](const db::Candidate& candidate) {
      const std::optional<Point> point = space_.find(candidate.template_name, parse_settings(candidate.config));
      return point && is_usable(point->subspace) ? point : std::nullopt;
    };
    const db::Key key = to_key(job_.problem, job_.device);
    const std::optional<db::Winner> winner = services_.database.winner(key);
    std::optional<Point> best = winner ? find(winner->finalist.candidate) : std::nullopt;
    result_.is_around_winner = best.has_value();
    if (best) return *best;

    double best_seconds = 0;
    for (const db::Trial& trial : services_.database.trials(key)) {
      if (!trial.timing || trial.method != job_.options.method.stored()) continue;
      if (best && trial.timing->seconds >= best_seconds) continue;
      if (const std::optional<Point> point = find(trial.candidate)) {
        best = point;
        best_seconds = trial.timing->seconds;
      }
    }
    if (best) return *best;
    for (size_t subspace = 0; subspace < space_.subspaces().size(); ++subspace) {
      const std::vector<uint64_t>& seeds = space_.subspaces()[subspace].seeds();
      if (is_usable(subspace) && !seeds.empty()) return {subspace, seeds[0]};
    }
    refuse_input(fmt::format("no valid config has {} to sweep", fmt::join(names_, " and ")));
  }

  /// Pins one more swept parameter to each of its values in turn.
  void place_points(const ParameterGrid& whole, std::vector<Parameter> parameters, const Settings& pinned) {
    if (pinned.size() == names_.size()) return place_point({whole.source(), std::move(parameters)}, pinned);
    Parameter& parameter = *std::ranges::find(parameters, names_[pinned.size()], &Parameter::name);
    for (const Value& value : std::vector(parameter.values)) {
      parameter.values = {value};
      Settings more = pinned;
      more.push_back({parameter.name, value});
      place_points(whole, parameters, more);
    }
  }

  void place_point(const ParameterGrid& grid, const Settings& values) {
    throw_if_interrupted();
    SweepPoint& point = result_.points.emplace_back(SweepPoint{values});
    const uint64_t nearest = grid.nearest(result_.centre);
    const std::optional<uint64_t> index = grid.repair(nearest, {.order = RepairLimits::Order::FewestSteps});
    if (!index) {
      point.objection = grid.source().why_invalid(grid.config(nearest)).value_or("");
      return;
    }
    point.config = grid.config(*index);
    point.reuse = grid.source().reuse(point.config);
    runners_.push_back(
        {result_.points.size() - 1, {{grid.source(), point.config, services_.builder}, services_.builder}});
  }

  db::Trial try_once(const Submission& submission) {
    throw_if_interrupted();
    const db::Candidate& candidate = submission.entry.candidate;
    if (centre_trial_ && centre_trial_->candidate == candidate) return *centre_trial_;
    const std::optional<db::Trial> earlier = trial_log_.recall(submission.entry);
    db::Trial trial = earlier ? *earlier : submission.trial(measure(submission));
    if (!earlier) trial_log_.add(submission.entry, trial);
    trial_log_.note_failure(trial);
    trial_log_.commit_if_due();
    if (!centre_trial_) centre_trial_ = trial;
    return trial;
  }

  Outcome measure(const Submission& submission) {
    std::string log = submission.build.failure_log();
    throw_if_interrupted();
    if (!log.empty()) return {Status::CompileFailed, {}, std::move(log)};
    return services_.measurer.measure(submission.contestant(), Seconds::max(),
                                      submission.entry.time_limit(job_.options), {});
  }

  const db::Trial& try_point(const Runner& runner) {
    SweepPoint& point = result_.points[runner.point];
    point.trial = try_once(runner.submission);
    const Plan& plan = runner.submission.build.plan();
    point.occupancy = occupancy_of(point.trial, &plan.launches[plan.main_launch], job_.device);
    return point.trial;
  }

  void race_all(const Submission& anchor) {
    std::vector<const Runner*> waiting;
    for (const Runner& runner : runners_) {
      const SweepPoint& point = result_.points[runner.point];
      if (point.trial.timing && point.config != result_.centre) waiting.push_back(&runner);
    }
    for (size_t first = 0; first < waiting.size(); first += points_per_race) {
      race_group(anchor, std::span(waiting).subspan(first, std::min(points_per_race, waiting.size() - first)));
    }
    if (!centre_timing_) race_group(anchor, {});
    for (SweepPoint& point : result_.points) {
      if (point.config == result_.centre) point.trial.timing = centre_timing_;
    }
  }

  void race_group(const Submission& anchor, std::span<const Runner* const> group) {
    throw_if_interrupted();
    std::vector<const Submission*> entrants{&anchor};
    std::map<const Submission*, const Runner*> undecided;
    for (const Runner* runner : group) undecided[entrants.emplace_back(&runner->submission)] = runner;
    const auto decide = [&](const Submission* submission) -> db::Trial& {
      return result_.points[undecided.extract(submission).mapped()->point].trial;
    };
    const auto blame = [&](const Submission& faulty, const Outcome& outcome) {
      trial_log_.add(faulty.entry, faulty.trial(outcome));
      if (&faulty == &anchor)
        throw Failure(Cause::Internal, "the sweep's centre failed when it was timed again: " + outcome.message);
      decide(&faulty) = faulty.trial(outcome);
    };
    const std::vector<Outcome> outcomes =
        race_dropping_failures(entrants, services_.measurer, job_.options, length_, {}, blame);

    if (!centre_timing_) centre_timing_ = outcomes[0].timing;
    result_.centre_seconds = centre_timing_->seconds;
    for (size_t i = 1; i < entrants.size(); ++i) {
      db::Timing timing = outcomes[i].timing;
      timing.seconds *= result_.centre_seconds / outcomes[0].timing.seconds;
      decide(entrants[i]).timing = timing;
    }
    // A point that was removed without blame races the centre alone, and is blamed if that fails too.
    for (const Runner* const& runner : group) {
      if (!undecided.contains(&runner->submission)) continue;
      group.size() > 1 ? race_group(anchor, {&runner, 1})
                       : blame(runner->submission, {Status::Crashed, {}, "it fails beside the sweep's centre"});
    }
  }

  const TuneJob& job_;
  const TunerServices& services_;
  const std::vector<std::string>& names_;
  Templates templates_;
  Space space_;
  TrialLog trial_log_;
  std::vector<Runner> runners_;
  std::optional<db::Trial> centre_trial_;
  std::optional<db::Timing> centre_timing_;  // From the first race.
  RaceLength length_;
  Sweep result_;
};

}  // namespace

void check_sweep(const Templates& templates, const Narrowing& narrowing, const std::vector<std::string>& names) {
  std::vector<std::string> known;
  std::optional<double> fewest;
  for (const auto& source : templates) {
    if (!narrowing.keeps(*source)) continue;
    for (const Parameter& parameter : source->parameters()) {
      if (std::ranges::count(known, parameter.name) == 0) known.push_back(parameter.name);
    }
    if (!has_parameters(source->parameters(), names)) continue;
    const double count = count_points(source->parameters(), narrowing, names);
    fewest = std::min(fewest.value_or(count), count);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) refuse_input(unknown_name("parameter", name, known));
    if (std::ranges::count(names, name) > 1) refuse_input(fmt::format("--sweep names {} twice", name));
  }
  if (!fewest) refuse_input(fmt::format("no one template has {}; sweep them apart", fmt::join(names, " and ")));
  require_few_points(*fewest);
}

bool can_sweep(const TuneJob& job, const std::vector<std::string>& names) {
  return std::ranges::any_of(job.operation.templates(job.problem, job.device), [&](const auto& source) {
    return job.options.narrowing.keeps(*source) && !source->why_unfit() && has_parameters(source->parameters(), names);
  });
}

Sweep sweep(const TuneJob& job, const TunerServices& services, const std::vector<std::string>& names,
            Progress& progress) {
  return Sweeper(job, services, names).run(progress);
}

}  // namespace autotune
