#include "ship/standing.hpp"

#include "core/failure.hpp"
#include "select/keys.hpp"

namespace autotune {

db::Judge judge_of(const Operation& operation, const db::Key& key) {
  const Problem problem = problem_of(key);
  if (!operation.position(problem)) return {};
  std::shared_ptr<const Templates> templates;
  try {
    templates = std::make_shared<const Templates>(operation.templates(problem, facts_of(key.gpu)));
  } catch (const Failure&) {
    return {};  // Its GPU's facts are damaged.
  }
  return [templates](const db::Candidate& candidate) {
    const Template* source = find_template(*templates, candidate.template_name);
    const Config config = parse_settings(candidate.config);
    if (source == nullptr || (!source->why_unfit() && source->why_unknown(config))) return db::Standing::Unknown;
    if (source->why_refused(config)) return db::Standing::Invalid;
    return source->plan(config).hash() == candidate.plan_hash ? db::Standing::Current : db::Standing::Stale;
  };
}

std::optional<db::Standing> standing_of(const Operation& operation, const db::Winner& winner) {
  const db::Judge judge = judge_of(operation, winner.key);
  return judge ? std::optional(std::min(judge(winner.finalist.candidate), db::Standing::Invalid)) : std::nullopt;
}

}  // namespace autotune
