#pragma once

#include "schedule/job.hpp"

namespace autotune {

/// A config under test, with its identity in the database.
struct Entry {
  Entry(const Template& its_source, Config its_config, const Builder& builder);

  /// Rebuilds a stored config with the current templates. Returns nothing if it is no longer valid.
  static std::optional<Entry> revive(const db::Candidate& stored, const Templates& templates, const Builder& builder);

  bool has_config_of(const Entry& other) const { return source == other.source && config == other.config; }

  /// How long measuring it may take before it counts as hung.
  Seconds time_limit(const SearchOptions& options) const;

  const Template* source;
  Config config;
  db::Candidate candidate;
  std::string binary;  // The id of the main launch's kernel.
};

/// An entry whose kernels have been submitted for compiling.
struct Submission {
  Submission(Entry its_entry, Builder& builder)
      : entry(std::move(its_entry)), build(entry.source->plan(entry.config), builder) {}

  /// The next three wait for the builds.
  Contestant contestant() const { return {entry.candidate.template_name, entry.config, build.cubins()}; }
  /// The entry's candidate as it is stored, with the compiler that built it.
  db::Candidate candidate() const;
  db::Trial trial(const Outcome& outcome) const;

  Entry entry;
  PlanBuild build;
};

using FaultCallback = std::function<void(const Submission&, const Outcome&)>;

/// Races the entrants, removing and reporting those that fail and racing the rest again. Returns the outcomes of those
/// left. If races keep crashing though no entrant crashes alone, the last is removed without blame.
std::vector<Outcome> race_dropping_failures(std::vector<const Submission*>& entrants, Measurer& measurer,
                                            const SearchOptions& options, RaceLength length,
                                            const IdleCallback& on_idle, const FaultCallback& on_fault);

}  // namespace autotune
