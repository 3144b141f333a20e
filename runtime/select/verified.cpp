#include "select/verified.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "select/keys.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

enum class Relevance : uint8_t { None, SameCode, Current };

Relevance relevance_of(const Operation& operation, const db::Verification& stored) {
  const Problem problem{stored.operation, {}, parse_settings(stored.sizes)};
  if (!operation.position(problem)) return Relevance::None;
  try {
    const Templates templates = operation.templates(problem, facts_of(stored.gpu));
    const Template& source = *templates.at(0);
    const Config config = parse_settings(stored.config);
    if (source.why_refused(config)) return Relevance::None;
    const Plan plan = source.plan(config);
    if (source.has_stamp(plan, stored.plan_hash)) return Relevance::Current;
    return plan.code_hash() == stored.code_hash ? Relevance::SameCode : Relevance::None;
  } catch (const Failure&) {
    return Relevance::None;  // The stored GPU facts are damaged, or the manifest refuses the shape.
  }
}

/// A crash or a hang may come from one GPU's limits, but a wrong result counts on every GPU.
bool is_wrong_result(const db::Verification& stored) {
  return stored.status == "wrong_answer" || stored.status == "disputed";
}

/// Format 3 did not record data or code, so its wrong answers cannot be known to still hold.
bool is_final(const db::Verification& stored) { return stored.status == "wrong_answer" && !stored.code_hash.empty(); }

bool clears(const db::Verification& pass, const db::Verification& fault, Relevance relevance) {
  if (pass.sizes != fault.low) return false;
  if (relevance == Relevance::SameCode) return true;
  // Without the data files at hand, verifications with different data all look current.
  return pass.stored_at > fault.stored_at && (!is_final(fault) || pass.plan_hash != fault.plan_hash);
}

}  // namespace

VerificationRecord::VerificationRecord(const Operation& operation, const DeviceFacts& device, const std::string& config,
                                       std::span<const db::Verification> stored)
    : architecture_(device.architecture) {
  std::vector<const db::Verification*> passed;
  std::vector<std::pair<const db::Verification*, Relevance>> failed;
  for (const db::Verification& each : stored) {
    if (each.config != config || each.operation != operation.name()) continue;
    const Relevance relevance = relevance_of(operation, each);
    if (each.has_passed()) {
      if (relevance == Relevance::Current) passed.push_back(&each);
    } else if (relevance != Relevance::None && (each.gpu.architecture == architecture_ || is_wrong_result(each))) {
      failed.emplace_back(&each, relevance);
    }
  }
  for (const auto& failure : failed) {
    const db::Verification& fault = *failure.first;
    const auto is_cleared_by = [&](const db::Verification* pass) {
      const int64_t architecture = pass->gpu.architecture;
      return (architecture == architecture_ || architecture == fault.gpu.architecture) &&
             clears(*pass, fault, failure.second);
    };
    if (std::ranges::any_of(passed, is_cleared_by)) continue;
    faults_.push_back({fault, parse_settings(fault.low), failure.second == Relevance::Current && is_final(fault)});
  }
  for (const db::Verification* pass : passed) {
    const Settings sizes = parse_settings(pass->sizes);
    if (pass->gpu.architecture != architecture_ || fault_at(sizes) != nullptr) continue;
    const SizeRange range{parse_settings(pass->low), parse_settings(pass->high)};
    const auto refutes = [&](const Fault& fault) { return range.contains(fault.sizes); };
    const bool stands = range.contains(sizes) && std::ranges::none_of(faults_, refutes);
    passes_.push_back({*pass, stands ? range : SizeRange{sizes, sizes}});
  }
}

std::vector<SizeRange> VerificationRecord::ranges() const {
  std::vector<SizeRange> widest;
  for (const Pass& pass : passes_) {
    const auto is_within = [](const SizeRange& inner, const SizeRange& outer) {
      return outer.contains(inner.low) && outer.contains(inner.high);
    };
    if (std::ranges::any_of(widest, [&](const SizeRange& other) { return is_within(pass.range, other); })) continue;
    std::erase_if(widest, [&](const SizeRange& other) { return is_within(other, pass.range); });
    widest.push_back(pass.range);
  }
  return widest;
}

bool VerificationRecord::covers(const Settings& sizes) const {
  return std::ranges::any_of(passes_, [&](const Pass& pass) { return pass.range.contains(sizes); });
}

const VerificationRecord::Fault* VerificationRecord::fault_at(const Settings& sizes) const {
  const Fault* found = nullptr;
  for (const Fault& fault : faults_) {
    if (fault.sizes != sizes || fault.stored.gpu.architecture != architecture_) continue;
    if (found == nullptr || !found->is_final) found = &fault;
  }
  return found;
}

db::Verification make_verification(const db::Key& key, const Template& source, const Plan& plan,
                                   const std::string& config, std::string_view status, const std::string& message) {
  return {.gpu = key.gpu,
          .operation = key.operation,
          .config = config,
          .sizes = key.sizes,
          .low = key.sizes,
          .high = key.sizes,
          .plan_hash = source.stamp(plan),
          .code_hash = plan.code_hash(),
          .status = std::string(status),
          .message = message};
}

db::Verification make_verification(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                   const std::string& config, std::string_view status, const std::string& message) {
  const Templates templates = operation.templates(problem, device);
  const Plan plan = templates.at(0)->plan(parse_settings(config));
  return make_verification(to_key(problem, device), *templates[0], plan, config, status, message);
}

std::string describe_fault(const db::Verification& stored) {
  const std::string cause = stored.message.substr(0, stored.message.find('\n'));
  return stored.low.empty() ? cause : fmt::format("at {}, {}", stored.low, cause);
}

}  // namespace autotune
