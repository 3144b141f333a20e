#include "schedule/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schedule/search.hpp"
#include "schedule/verification_log.hpp"
#include "schedule/verify_range.hpp"
#include "select/keys.hpp"
#include "select/wrong_answers.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// For verifying a user's winner on shapes far larger than its own.
constexpr Seconds verification_allowance{5};

/// Equal for two runs that would search alike. `code` changes with the compiler and with any template's source.
std::string describe_search(const SearchOptions& options, const Templates& templates, const Builder& builder) {
  std::string text = fmt::format("strategy={} trials={} seed={} cache={}", options.strategy,
                                 options.trials        ? std::to_string(*options.trials)
                                 : options.trial_share ? std::to_string(*options.trial_share)
                                                       : "default",
                                 options.seed, name_of(options.method.cache));
  if (options.method.separate_calls) text += " separate_calls=1";
  for (const std::string& name : options.narrowing.templates) text += " template=" + name;
  for (const auto& [name, values] : options.narrowing.parameters) {
    for (const Value& value : values) text += fmt::format(" {}={}", name, to_text(value));
  }
  std::string code = builder.compiler_name();
  for (const auto& source : templates) {
    code += source->edition();
    code += source->data_hash();
    if (source->why_unfit()) continue;
    for (const Config& config : source->defaults()) {
      if (!source->why_refused(config)) code += source->plan(config).hash();
    }
  }
  return text + " code=" + hash_text(code).substr(0, 16);
}

/// Planning an enormous problem takes seconds, so this refuses it before the worker would. A user's kernel may state
/// more traffic than its buffers hold.
void require_room(const TuneJob& job) {
  if (job.operation.verifies_ranges() || job.device.memory_bytes == 0) return;
  const double needed = job.operation.work(job.problem).bytes;
  const auto memory = static_cast<double>(job.device.memory_bytes);
  if (needed <= memory) return;
  throw Failure(Cause::OutOfMemory,
                fmt::format("this problem needs {:.0f} bytes ({:.1f} GiB) or more, and the GPU has {:.0f} bytes "
                            "({:.1f} GiB) when all its memory is free",
                            needed, needed / 0x1p30, memory, memory / 0x1p30));
}

/// A built-in winner counts as verified unless it has given a wrong answer. A user's must have passed at its shape in a
/// run that also sought its range; format 3 sought none, and its rows have no code hash.
bool is_verified(const TuneJob& job, const TunerServices& services, const db::Winner& winner, const Entry& entry) {
  const VerificationLog log(job, services);
  if (!job.operation.verifies_ranges()) return wrong_answer_of(*entry.source, entry.config, log.all()) == nullptr;
  const VerificationRecord record = log.record_of(winner.finalist.candidate.config);
  return std::ranges::any_of(record.passes(), [&](const VerificationRecord::Pass& pass) {
    return pass.stored.sizes == winner.key.sizes && !pass.stored.code_hash.empty();
  });
}

}  // namespace

Tuning::Tuning(TuneJob job, TunerServices services)
    : job_(std::move(job)), services_(services), templates_(job_.operation.templates(job_.problem, job_.device)) {
  require_room(job_);
  const db::Key key = to_key(job_.problem, job_.device);
  const std::string description = describe_search(job_.options, templates_, services_.builder);
  stored_ = services_.database.winner(key);
  std::vector<Entry> stored_winners;
  const auto add_stored_winner = [&](const db::Winner& winner) {
    const std::optional<Entry> entry = Entry::revive(winner.finalist.candidate, templates_, services_.builder);
    if (!entry || std::ranges::any_of(stored_winners, [&](const Entry& known) { return known.has_config_of(*entry); }))
      return;
    stored_winners.push_back(*entry);
  };
  if (stored_) {
    add_stored_winner(*stored_);
    is_stored_usable_ = !stored_winners.empty() && stored_winners[0].candidate == stored_->finalist.candidate &&
                        stored_->method == job_.options.method.stored() &&
                        is_verified(job_, services_, *stored_, stored_winners[0]);
    const bool is_done = is_stored_usable_ && !stored_->partial && services_.database.has_finished(key, description);
    if (is_done && !job_.options.force) return;
  }
  // This run's winner will hide the other databases' winners, or replace them in a merge.
  for (const StoredWinner* elsewhere : services_.other_databases.exact(key)) add_stored_winner(elsewhere->winner);
  services_.measurer.wake();
  search_ = std::make_unique<Search>(job_, services_, templates_, description, stored_winners);
}

Tuning::~Tuning() = default;

TuneResult Tuning::run(std::optional<Seconds> budget, Progress& progress, const IdleCallback& during_race) {
  if (!search_) return {*stored_, true};
  const db::Key key = to_key(job_.problem, job_.device);
  db::Race race = search_->run(budget, progress, during_race);
  race.replaces = replaced_by(race);
  if (job_.operation.verifies_ranges()) {
    const Seconds allowance = std::min(verification_allowance, budget.value_or(Seconds::max()) / 10);
    race.confined = verify_range(job_, services_, race.finalists[0].candidate.config, allowance);
  }
  const int64_t race_id = services_.database.add_race(key, race);
  db::Winner winner = services_.database.winner(key).value();
  const bool was_overruled = winner.race_id != race_id && (race.partial || race.lead.noisy);
  return {std::move(winner), false, was_overruled};
}

Predecessor Tuning::as_predecessor() const { return {job_.problem, search_ && search_->runs_hot()}; }

/// A partial or noisy race replaces a complete one only if that one's winner is unusable or clearly lost.
std::string Tuning::replaced_by(const db::Race& race) const {
  if (!stored_ || !(race.partial || race.lead.noisy)) return {};
  if (!stored_->is_complete()) return stored_->replaces;
  const auto place = std::ranges::find(race.finalists, stored_->finalist.candidate, &db::Finalist::candidate);
  const bool stands =
      is_stored_usable_ && place != race.finalists.end() && (place == race.finalists.begin() || race.lead.noisy);
  return stands ? "" : stored_->finished_at;
}

}  // namespace autotune
