#include "ship/pack.hpp"

#include <algorithm>
#include <set>

#include "select/keys.hpp"
#include "select/rank.hpp"
#include "ship/freshness.hpp"
#include "ship/kernel_cover.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

/// A packed plan's forecast may be this many times the shape's best forecast. Samples stand for rarer calls than the
/// portfolio's shapes do, so they are allowed more.
constexpr double portfolio_loss = 1.08;
constexpr double sample_loss = 1.3;

bool serves(const db::Key& key, const DeviceFacts& device, const Winners& winners) {
  db::Key own = key;
  own.gpu = identity_of(device);
  return key.gpu.is(own.gpu) || (key.gpu.architecture == device.architecture && winners.exact(own).empty());
}

/// A built-in winner that is only stale still runs. A user's must be verified as it is today.
bool can_run(const Operation& operation, const db::Winner& winner, const Winners& winners) {
  const auto freshness = freshness_of(operation, winner, winners.verifications());
  if (freshness.value_or(db::Freshness::Invalid) == db::Freshness::Invalid) return false;
  const VerificationRecord record(operation, facts_of(winner.key.gpu), winner.finalist.candidate.config,
                                  winners.verifications());
  return !operation.verifies_ranges() || record.covers(parse_settings(winner.key.sizes));
}

/// A built-in config has a row only for a wrong answer, and each of those is packed. Of a user's kernel only the
/// current verifications are, since a pack has no data files with which to recognise stale ones.
void add_verifications(db::Database& pack, const Operation& operation, const PackOrder& order, const Winners& winners) {
  std::vector<db::Verification> own;
  std::ranges::copy_if(winners.verifications(), std::back_inserter(own),
                       [&](const db::Verification& each) { return each.operation == operation.name(); });
  if (!operation.verifies_ranges()) {
    pack.add_verifications(own);
    return;
  }
  std::set<std::string> configs;
  for (const db::Verification& each : own) configs.insert(each.config);
  std::vector<db::Verification> counting;
  for (const DeviceFacts& device : order.devices) {
    for (const std::string& config : configs) {
      const VerificationRecord record(operation, device, config, winners.verifications());
      for (const VerificationRecord::Pass& pass : record.passes()) counting.push_back(pass.stored);
      for (const VerificationRecord::Fault& fault : record.faults()) counting.push_back(fault.stored);
    }
  }
  pack.add_verifications(counting);
}

/// Collects the kernels that a pack needs. It ignores damaged calibrations, of which `add_calibrations` has warned.
class Chooser {
 public:
  Chooser(const Operation& operation, const Winners& winners) : operation_(operation), winners_(winners) {}

  void add(const Plan& plan) { cover_.need_one_of({&plan, 1}); }

  void add_first_choice(const Problem& problem, const DeviceFacts& device, int64_t scratch_bytes = any_scratch) {
    for (const Problem& form : operation_.forms(problem)) {
      const auto choice = first_choice(operation_, form, device, winners_, scratch_bytes);
      if (choice) add(choice->plan);
    }
  }

  /// The entries that the calibrated shapes need, for the kind's usual variant, which is that of its first problem.
  void add_portfolio(const Settings& kind, const DeviceFacts& device) {
    const std::vector<Problem> problems = operation_.calibration_problems(kind, 1);
    if (winners_.calibration_for(operation_, problems.at(0), device, ignore_warning) == nullptr) return;
    for (const Problem& problem : problems) {
      if (problem.variant != problems[0].variant) continue;
      for (const Problem& variant : operation_.packed_variants(problem)) {
        Shortlist shortlist(operation_, variant, device, winners_, ignore_warning);
        add_best(shortlist.guesses(Shortlist::Breadth::Promising), portfolio_loss);
      }
    }
  }

  /// Without a compiler, other shapes can reach only winners, the portfolio and defaults. A winner serves only nearby
  /// shapes, so one of the others is packed as well.
  void add_sample(const Problem& problem, const DeviceFacts& device) {
    Shortlist shortlist(operation_, problem, device, winners_, ignore_warning);
    const std::vector<Guess> guesses = shortlist.guesses(Shortlist::Breadth::All);
    std::vector<Guess> general;
    std::ranges::copy_if(guesses, std::back_inserter(general),
                         [](const Guess& guess) { return guess.origin == nullptr; });
    add_best(general);
    add_best(guesses);
  }

  /// If neither a sample nor a fallback serves the problem's variant, its other sizes would get only the last resort.
  void add_likely_next(const Problem& problem, const DeviceFacts& device, const PackSamples& samples) {
    if (!operation_.fallbacks(problem, device).empty() ||
        std::ranges::count(samples.for_speed, problem.variant, &Problem::variant) > 0)
      return;
    for (const Problem& next : operation_.likely_next(problem)) {
      if (next != problem && sampled_.insert(device.name + to_text(next.variant) + to_text(next.sizes)).second)
        add_sample(next, device);
    }
  }

  void add_default_without_scratch(const Problem& problem, const DeviceFacts& device) {
    Shortlist shortlist(operation_, problem, device, winners_, ignore_warning);
    std::vector<Guess> guesses = shortlist.guesses(Shortlist::Breadth::All);
    std::erase_if(guesses, [](const Guess& guess) {
      return guess.origin != nullptr || guess.source->plan(guess.config).scratch_bytes > 0;
    });
    add_best(guesses);
  }

  void add_first_default(const Problem& problem, const DeviceFacts& device) {
    try {
      for (const auto& source : operation_.templates(problem, device)) {
        if (const std::vector<Config> defaults = source->defaults(); !defaults.empty()) add(source->plan(defaults[0]));
      }
    } catch (const Failure&) {
      return;  // A manifest need not be written for every sample.
    }
  }

  std::vector<Kernel> kernels() const { return cover_.choose(); }

 private:
  void add_best(const std::vector<Guess>& guesses, double loss = sample_loss) {
    std::vector<Plan> plans;
    for (const Guess& guess : guesses) {
      if (guess.score() > guesses[0].score() * loss) break;
      plans.push_back(guess.source->plan(guess.config));
    }
    cover_.need_one_of(plans);
  }

  const Operation& operation_;
  const Winners& winners_;
  KernelCover cover_;
  std::set<std::string> sampled_;
};

}  // namespace

size_t add_winners(db::Database& pack, const Operation& operation, const PackOrder& order, const Winners& winners) {
  // A workload needs its own winners, and for its untuned problems every neighbour that affects the choice.
  std::set<const StoredWinner*> needed;
  for (const DeviceFacts& device : order.devices) {
    for (const Problem& problem : order.workload) {
      if (problem.operation != operation.name()) continue;
      const auto choice = first_choice(operation, problem, device, winners);
      if (choice && choice->origin.match < Match::Nearest) needed.insert(choice->origin.winner);
      if (choice && choice->origin.match < Match::Nearest && choice->plan.scratch_bytes == 0) continue;
      for (const Problem& form : operation.forms(problem)) {
        Shortlist shortlist(operation, form, device, winners, ignore_warning);
        for (const Guess& guess : shortlist.guesses(Shortlist::Breadth::All)) needed.insert(guess.origin);
      }
    }
  }
  size_t invalid = 0;
  for (const StoredWinner& stored : winners.all()) {
    const db::Winner& winner = stored.winner;
    if (winner.key.operation != operation.name()) continue;
    const auto is_served = [&](const DeviceFacts& device) { return serves(winner.key, device, winners); };
    const bool is_wanted = order.workload.empty()
                               ? order.wants(problem_of(winner.key)) && std::ranges::any_of(order.devices, is_served)
                               : needed.contains(&stored);
    if (!is_wanted || pack.winner(winner.key)) continue;
    if (!can_run(operation, winner, winners)) {
      ++invalid;
    } else {
      pack.add_winner(winner);
    }
  }
  add_verifications(pack, operation, order, winners);
  return invalid;
}

void add_calibrations(db::Database& pack, const Operation& operation, const PackOrder& order, const Winners& winners) {
  for (const Settings& kind : operation.kinds()) {
    const Problem problem = operation.calibration_problems(kind, 1).at(0);
    for (const DeviceFacts& device : order.devices) {
      const StoredCalibration* stored = winners.calibration_for(operation, problem, device, note);
      if (stored != nullptr && order.wants(problem)) pack.add_calibration(stored->row);
    }
  }
}

void add_manifest(db::Database& pack, const manifest::KernelOperation& kernel) {
  for (const auto& [name, text] : kernel.manifest().bundle.files) pack.add_source(kernel.manifest().name, {name, text});
}

std::vector<Kernel> choose_kernels(const Operation& operation, const PackOrder& order, const Winners& packed) {
  Chooser chooser(operation, packed);
  const PackSamples samples = operation.samples();
  for (const DeviceFacts& device : order.devices) {
    for (const Problem& problem : order.workload) {
      if (problem.operation != operation.name()) continue;
      for (const int64_t scratch_bytes : {any_scratch, int64_t{0}})
        chooser.add_first_choice(problem, device, scratch_bytes);
      chooser.add_likely_next(problem, device, samples);
    }
    for (const StoredWinner& stored : packed.all()) {
      if (!order.workload.empty() || stored.winner.key.operation != operation.name() ||
          !serves(stored.winner.key, device, packed))
        continue;
      chooser.add_first_choice(problem_of(stored.winner.key), device);
      chooser.add_likely_next(problem_of(stored.winner.key), device, samples);
    }
    for (const Problem& problem : samples.for_defaults) chooser.add_first_default(problem, device);
    for (const StoredWinner& stored : packed.all()) {
      // A user's winner may be invalid for a shape, or not be verified for it.
      if (operation.verifies_ranges() && operation.position(problem_of(stored.winner.key)))
        chooser.add_first_default(problem_of(stored.winner.key), device);
    }
    for (const Settings& kind : operation.kinds()) {
      if (order.workload.empty() && order.wants(operation.calibration_problems(kind, 1).at(0)))
        chooser.add_portfolio(kind, device);
    }
    for (const Problem& problem : samples.for_speed) {
      if (order.wants(problem)) chooser.add_sample(problem, device);
    }
    for (const Problem& problem : samples.for_no_scratch) {
      if (order.wants(problem)) chooser.add_default_without_scratch(problem, device);
    }
  }
  std::vector<DeviceFacts> devices = typical_devices();
  devices.insert(devices.end(), order.devices.begin(), order.devices.end());
  for (const DeviceFacts& device : devices) {
    for (const Problem& problem : samples.for_last_resort) chooser.add(operation.last_resort(problem, device).value());
    for (const Plan& plan : operation.preparations(device)) chooser.add(plan);
  }
  return chooser.kernels();
}

}  // namespace autotune
