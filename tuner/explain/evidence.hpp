#pragma once

#include "measure/footprint.hpp"
#include "measure/roofline.hpp"
#include "select/verified.hpp"
#include "ship/archive.hpp"

namespace autotune {

struct Tried {
  db::Trial trial;
  Config config;
  std::optional<Occupancy> occupancy;

  const std::string& template_name() const { return trial.candidate.template_name; }
};

/// What is stored of one problem on one GPU.
struct Evidence {
  /// Planning every trial again dominates the cost. `Quick` stops checking a run's trials of a template once hundreds
  /// have proved current, and so lacks their grid sizes.
  enum class Care : uint8_t { Quick, Thorough };

  /// `stored` holds the problem's winners in database order, and is not empty. The first is explained, with trials from
  /// the first database that has both it and trials. The operation may be `unknown_operation`.
  Evidence(const Operation& operation, std::span<const StoredWinner* const> stored, const Archive& archive, Care care);

  std::optional<Roofline> roofline() const { return roofline_of(work, device, ceilings); }

  Problem problem;
  ProblemName name;
  Work work;
  std::string baseline_name;  // Empty for the default config.
  std::vector<std::string> caveats;
  std::string database;
  db::Winner winner;
  Config config;
  DeviceFacts device;
  std::vector<db::Ceiling> ceilings;
  std::vector<db::Finalist> finalists;  // The winner's race, winner first.

  Templates templates;               // None if the problem is not the operation's.
  const Template* source = nullptr;  // The winner's template, if it still makes the timed plan.

  std::optional<VerificationRecord> verified;  // Set for a user's kernel whose manifest is loaded.
  std::optional<db::Verification> rejection;   // The failure that keeps the winner from running.

  /// Each config's latest trial with the winner's compiler and timing method, in order of first trial. Stale trials are
  /// left out unless the winner is stale too.
  std::vector<Tried> trials;
  int64_t left_out = 0;  // How many configs have no such trial.

  const Tried* winners_trial() const;

  /// `waves` and `reuse` need `source`.
  std::optional<Waves> waves() const;
  std::vector<Reuse> reuse() const;

  bool is_stale() const { return source == nullptr && !templates.empty(); }

 private:
  void keep_comparable(std::vector<db::Trial> all, Care care);
};

}  // namespace autotune
