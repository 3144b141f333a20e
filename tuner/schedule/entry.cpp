#include "schedule/entry.hpp"

#include <algorithm>
#include <utility>

#include "compile/nvcc.hpp"

namespace autotune {

Entry::Entry(const Template& its_source, Config its_config, const Builder& builder)
    : source(&its_source), config(std::move(its_config)) {
  const Plan plan = source->plan(config);
  candidate = {std::string(source->name()), to_text(config), source->stamp(plan), builder.compiler_name()};
  binary = plan.main_kernel_id();
}

std::optional<Entry> Entry::revive(const db::Candidate& stored, const Templates& templates, const Builder& builder) {
  const StoredConfig today(templates, stored.template_name, stored.config);
  return today.objection ? std::nullopt : std::optional(Entry(*today.source, today.config, builder));
}

Seconds Entry::time_limit(const SearchOptions& options) const {
  return options.trial_timeout.value_or(Seconds(10) + 200 * source->estimate(config).value_or(Seconds(0.25)));
}

db::Candidate Submission::candidate() const {
  db::Candidate built = entry.candidate;
  if (const std::string nvcc = nvcc_that_built(build.main_cubin()); !nvcc.empty())
    built.compiler.insert(0, nvcc + " after ");
  return built;
}

db::Trial Submission::trial(const Outcome& outcome) const {
  return {.candidate = candidate(),
          .status = std::string(name_of(outcome.status)),
          .timing = outcome.status == Status::Timed ? std::optional(outcome.timing) : std::nullopt,
          .message = outcome.message,
          .registers = build.resources().registers,
          .spill_bytes = build.resources().spill_bytes,
          .shared_bytes = build.shared_bytes(),
          .residency = outcome.residency};
}

std::vector<Outcome> race_dropping_failures(std::vector<const Submission*>& entrants, Measurer& measurer,
                                            const SearchOptions& options, RaceLength length,
                                            const IdleCallback& on_idle, const FaultCallback& on_fault) {
  const auto race = [&](std::span<const Submission* const> runners, const IdleCallback& idle) {
    std::vector<Contestant> contestants;
    Seconds time_limit = length.warm_up + length.time;
    for (const Submission* submission : runners) {
      contestants.push_back(submission->contestant());
      time_limit += 2 * submission->entry.time_limit(options);
    }
    return measurer.race(contestants, length, time_limit, idle);
  };
  const auto is_timed = [](const Outcome& outcome) { return outcome.status == Status::Timed; };

  for (bool has_failed_blamelessly = false; !entrants.empty();) {
    std::vector<Outcome> outcomes = race(entrants, on_idle);
    if (std::ranges::all_of(outcomes, is_timed)) return outcomes;
    if (entrants.size() > 1 && std::ranges::none_of(outcomes, is_timed)) {
      // A crash does not identify its cause, so run each entrant alone.
      for (size_t i = 0; i < entrants.size(); ++i) outcomes[i] = race({&entrants[i], 1}, {}).at(0);
      if (std::ranges::all_of(outcomes, is_timed) && std::exchange(has_failed_blamelessly, true)) entrants.pop_back();
    }
    std::vector<const Submission*> survivors;
    for (size_t i = 0; i < entrants.size(); ++i)
      is_timed(outcomes[i]) ? survivors.push_back(entrants[i]) : on_fault(*entrants[i], outcomes[i]);
    entrants = std::move(survivors);
  }
  return {};
}

}  // namespace autotune
