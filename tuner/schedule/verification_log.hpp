#pragma once

#include "schedule/job.hpp"
#include "select/verified.hpp"

namespace autotune {

/// The database's verifications, of one operation if that is given, followed by all those of the other databases.
std::vector<db::Verification> stored_verifications(const db::Database& database, const Winners& others,
                                                   std::string_view operation = {});

/// An operation's verifications: those in all the databases, and new ones to be committed to the first. The job
/// and the database must outlive the log.
class VerificationLog {
 public:
  VerificationLog(const TuneJob& job, const TunerServices& services);

  const std::vector<db::Verification>& all() const { return all_; }
  VerificationRecord record_of(const std::string& config) const;

  /// The configs with a fault that counts at the job's own shape.
  std::vector<VerificationRecord::Fault> faults_here() const;

  void add(db::Verification verification);

  /// Records a failure if its status implicates the config. A dispute implicates the default config too. Returns the
  /// message, which for a dispute names both.
  std::string add_failure(const Problem& problem, const std::string& config, Status status, const std::string& message);

  /// Call this when preparing the problem failed. Returns whether the default config, as the reference, is to blame.
  bool blame_reference(const Problem& problem, const Failure& failure);

  void commit();

 private:
  const TuneJob& job_;
  db::Database& database_;
  std::vector<db::Verification> all_;
  size_t committed_ = 0;
};

/// The config that runs where no other is verified. Nothing if none is valid.
std::optional<std::string> default_config_of(const TuneJob& job, const Problem& problem);

}  // namespace autotune
