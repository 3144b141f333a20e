#include "ship/freshness.hpp"

#include "select/keys.hpp"
#include "select/verified.hpp"
#include "select/wrong_answers.hpp"
#include "support/failure.hpp"

namespace autotune {

db::Judge judge_of(const Operation& operation, const db::Key& key, Verifications verifications) {
  const Problem problem = problem_of(key);
  if (!operation.position(problem)) return {};
  DeviceFacts device;
  std::shared_ptr<const Templates> templates;
  try {
    device = facts_of(key.gpu);
    templates = std::make_shared<const Templates>(operation.templates(problem, device));
  } catch (const Failure&) {
    return {};  // The stored GPU facts are damaged.
  }
  return [=, &operation](const db::Candidate& candidate) {
    const StoredConfig stored(*templates, candidate.template_name, candidate.config);
    const Template* source = stored.source;
    if (source == nullptr || (!source->why_unfit() && source->why_unknown(stored.config)))
      return db::Freshness::Unknown;
    if (stored.objection || wrong_answer_of(*source, stored.config, verifications) != nullptr ||
        VerificationRecord(operation, device, candidate.config, verifications).fault_at(problem.sizes) != nullptr)
      return db::Freshness::Invalid;
    return stored.unchanged_plan(candidate.plan_hash) ? db::Freshness::Current : db::Freshness::Stale;
  };
}

std::optional<db::Freshness> freshness_of(const Operation& operation, const db::Winner& winner,
                                          Verifications verifications) {
  if (const db::Judge judge = judge_of(operation, winner.key, verifications))
    return std::min(judge(winner.finalist.candidate), db::Freshness::Invalid);
  return rejection_of(operation, winner, verifications) ? std::optional(db::Freshness::Invalid) : std::nullopt;
}

std::optional<db::Verification> rejection_of(const Operation& operation, const db::Winner& winner,
                                             Verifications verifications) {
  const db::Key& key = winner.key;
  const std::string& config = winner.finalist.candidate.config;
  if (operation.name() == key.operation && !operation.verifies_ranges()) {
    const db::Judge judge = verifications.empty() ? db::Judge() : judge_of(operation, key, {});
    if (!judge || judge(winner.finalist.candidate) >= db::Freshness::Invalid) return std::nullopt;
    const Templates templates = operation.templates(problem_of(key), facts_of(key.gpu));
    const StoredConfig stored(templates, winner.finalist.candidate.template_name, config);
    const db::Verification* wrong = wrong_answer_of(*stored.source, stored.config, verifications);
    return wrong != nullptr ? std::optional(*wrong) : std::nullopt;
  }
  if (operation.name() == key.operation) {
    const VerificationRecord record(operation, {.architecture = key.gpu.architecture}, config, verifications);
    const VerificationRecord::Fault* fault = record.fault_at(parse_settings(key.sizes));
    return fault != nullptr ? std::optional(fault->stored) : std::nullopt;
  }
  const db::Verification* newest = nullptr;
  for (const db::Verification& each : verifications) {
    const bool is_here = each.operation == key.operation && each.config == config &&
                         each.gpu.architecture == key.gpu.architecture &&
                         (each.has_passed() ? each.sizes : each.low) == key.sizes;
    if (is_here && (newest == nullptr || each.stored_at > newest->stored_at)) newest = &each;
  }
  return newest != nullptr && !newest->has_passed() ? std::optional(*newest) : std::nullopt;
}

}  // namespace autotune
