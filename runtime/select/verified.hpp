// The one rule for where a config of a user's kernel may run. Selection, tuning, packs and reports all apply it.
#pragma once

#include <span>

#include "core/operation.hpp"
#include "records.hpp"

namespace autotune {

/// What the stored verifications say of one config on one GPU, given today's source, reference, tolerances and data.
///
/// A pass counts on its own architecture while all of those are unchanged. A failure counts while the code that ran is
/// unchanged, until the config passes at that very shape; a wrong answer that nothing has changed since is final. A
/// range with a failure inside it is refuted, and shrinks to the shape that was tuned.
class VerificationRecord {
 public:
  struct Pass {
    db::Verification stored;
    SizeRange range;
  };

  struct Fault {
    db::Verification stored;
    Settings sizes;
    bool is_final = false;
  };

  VerificationRecord() = default;

  VerificationRecord(const Operation& operation, const DeviceFacts& device, const std::string& config,
                     std::span<const db::Verification> stored);

  const std::vector<Pass>& passes() const { return passes_; }
  const std::vector<Fault>& faults() const { return faults_; }

  /// The passes' ranges, without any that lie within another.
  std::vector<SizeRange> ranges() const;

  bool covers(const Settings& sizes) const;

  /// The default config also runs where it has not been verified, unless it has been seen to fail.
  bool lets_default_run(const Settings& sizes) const { return faults_.empty() || covers(sizes); }

  /// Only faults on the device's architecture count. Returns null if there is none.
  const Fault* fault_at(const Settings& sizes) const;

 private:
  int64_t architecture_ = 0;
  std::vector<Pass> passes_;
  std::vector<Fault> faults_;
};

/// A verification of a plan at the key's shape, ready to be stored.
db::Verification make_verification(const db::Key& key, const Template& source, const Plan& plan,
                                   const std::string& config, std::string_view status, const std::string& message);

/// The same for a valid config of a user's kernel, which has only one template.
db::Verification make_verification(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                   const std::string& config, std::string_view status, const std::string& message);

/// As in "at n=13, 2 elements of y are wrong", on one line.
std::string describe_fault(const db::Verification& stored);

}  // namespace autotune
