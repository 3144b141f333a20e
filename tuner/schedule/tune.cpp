#include "schedule/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "schedule/ragged.hpp"
#include "schedule/search.hpp"
#include "select/keys.hpp"

namespace autotune {
namespace {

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
    code += source->edition();
    for (const Config& config : source->defaults()) {
      if (!source->why_refused(config)) code += source->plan(config).hash();
    }
  }
  return text + " code=" + hash_text(code).substr(0, 16);
}

}  // namespace

Tuning::Tuning(TuneJob job, Workshop workshop)
    : job_(std::move(job)), workshop_(workshop), templates_(job_.operation.templates(job_.problem, job_.device)) {
  const db::Key key = to_key(job_.problem, job_.device);
  const std::string description = describe_search(job_.options, templates_, workshop_.builder);
  stored_ = workshop_.database.winner(key);
  std::vector<Entry> holders;
  const auto add_holder = [&](const db::Winner& winner) {
    const std::optional<Entry> entry = Entry::revive(winner.finalist.candidate, templates_, workshop_.builder);
    if (!entry || std::ranges::any_of(holders, [&](const Entry& known) { return known.has_config_of(*entry); })) return;
    holders.push_back(*entry);
  };
  if (stored_) {
    add_holder(*stored_);
    const bool is_current = !holders.empty() && holders[0].candidate == stored_->finalist.candidate &&
                            !stored_->partial && stored_->cache == name_of(job_.options.cache);
    if (is_current && !job_.options.force && workshop_.database.has_finished(key, description)) return;
  }
  // This run's winner will hide those, or replace them in a merge.
  for (const StoredWinner* elsewhere : workshop_.other_databases.exact(key)) add_holder(elsewhere->winner);
  workshop_.measurer.wake();
  search_ = std::make_unique<Search>(job_, workshop_, templates_, description, holders);
}

Tuning::~Tuning() = default;

TuneResult Tuning::run(std::optional<Seconds> budget, Progress& progress, const Meanwhile& during_race) {
  if (!search_) return {*stored_, true};
  const db::Key key = to_key(job_.problem, job_.device);
  db::Race race = search_->run(budget, progress, during_race);
  race.confined = why_confined(job_, workshop_, race.finalists[0].candidate);
  workshop_.database.add_race(key, race);
  return {workshop_.database.winner(key).value(), false};
}

}  // namespace autotune
