#include "proof/walk.hpp"

#include <fmt/core.h>

#include "api/gemm_call.hpp"
#include "operations.hpp"
#include "select/rank.hpp"
#include "support/problems.hpp"

namespace autotune::proof {
namespace {

/// A random config can be thousands of times slower than a good one.
constexpr Seconds longest_estimate{200e-6};

std::set<std::string> ids_of(const std::vector<Plan>& plans) {
  std::set<std::string> ids;
  for (const Plan& plan : plans) {
    for (const Launch& launch : plan.launches) ids.insert(launch.kernel.id());
  }
  return ids;
}

}  // namespace

Walk::Walk(const Session& session, const Kind& kind, Way way, const Narrowing& narrowing, Random& random)
    : session_(session), narrowing_(narrowing), random_(random), template_name_(narrowing.template_name) {
  for (int attempt = 0; !start(kind, way); ++attempt) {
    // On a GPU without a calibration nothing is known to be faster, and every call is declined.
    if (attempt == 500) must_be_faster_ = false;
    if (attempt == 5000) throw std::runtime_error(fmt::format("next to no call of {} suits the options", kind.name));
  }
  kernel_ids_ = ids_of(plans_);
}

void Walk::step() {
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Shape shape = nearby_shape(variant_, shape_, random_);
    if (shape == shape_ || !variant_.admits(shape)) continue;
    std::vector<Plan> plans = plans_at(shape);
    if (plans.empty() || !std::ranges::includes(kernel_ids_, ids_of(plans))) continue;
    shape_ = shape, plans_ = std::move(plans);
    return;
  }
}

std::optional<int64_t> Walk::most_blocks() const {
  return device_.sm_count == few_sms ? std::optional<int64_t>(few_sms) : std::nullopt;
}

bool Walk::start(const Kind& kind, Way way) {
  variant_ = random_variant(kind, way, session_.options.most_terms, random_);
  // Several shapes, so that variants with large sizes are not passed over.
  shape_ = random_shape(variant_, random_);
  for (int attempt = 0; attempt < 20 && !variant_.admits(shape_); ++attempt) shape_ = random_shape(variant_, random_);
  if (!variant_.admits(shape_)) return false;
  device_ = session_.facts;
  // On few SMs, a persistent block gets several tiles.
  if (way == Way::FewSms || (way == Way::Config && random_.one_in(2))) device_.sm_count = few_sms;
  if (way == Way::Config && !draw_config(problem_at(shape_))) return false;
  plans_ = plans_at(shape_);
  return !plans_.empty();
}

/// The first template that is drawn stays, as long as it suits some problem, so that the choosy ones get their share.
bool Walk::draw_config(const Problem& problem) {
  if (template_name_ == last_resort_name) return true;
  if (!variant_.has_terms) return false;
  const Templates templates = find_operation(problem.operation)->templates(problem, device_);
  if (narrowing_.template_name.empty() && (template_name_.empty() || random_.one_in(40))) {
    const auto draw = [&] { return templates.at(random_.bits() % templates.size())->name(); };
    template_name_ = draw();
    // Every problem suits `direct`, which would otherwise take the turns of those that none suits.
    for (int again = 0; again < 2 && template_name_ == "direct"; ++again) template_name_ = draw();
  }
  const Template* source = find_template(templates, template_name_);
  if (source == nullptr) return false;
  std::mt19937 engine(static_cast<uint32_t>(random_.bits()));
  const std::optional<Config> config = test::random_config(*source, parse_settings(narrowing_.settings), engine);
  config_ = config.value_or(Config());
  return config.has_value();
}

Problem Walk::problem_at(const Shape& shape) const {
  Random unused(0);
  const Room nowhere{[](int slot, int64_t /*bytes*/) { return static_cast<Address>(slot + 1) << 36; }};
  const Call call = random_call(variant_, shape, nowhere, unused);
  return gemm::to_problem(read_call(call.arguments(), Pointers::Required, call.groups_or_null()).problem);
}

std::vector<Plan> Walk::plans_at(const Shape& shape) const {
  if (variant_.way == Way::Pack || variant_.kind->form == Form::Manifest) return {Plan()};
  const Problem problem = problem_at(shape);
  if (variant_.way == Way::Config) {
    const std::optional<Plan> plan = plan_of_config(problem);
    return plan ? std::vector{*plan} : std::vector<Plan>();
  }
  const Operation& operation = *find_operation(problem.operation);
  Choice best = first_choice(operation, problem, device_, session_.winners).value();
  if (variant_.way == Way::IfFaster && must_be_faster_ && !best.speedup.is_clearly_faster()) return {};
  std::vector<Plan> plans;
  plans.push_back(std::move(best.plan));
  if (!variant_.has_scratch && plans[0].scratch_bytes > 0)
    plans.push_back(first_choice(operation, problem, device_, session_.winners, 0).value().plan);
  return plans;
}

std::optional<Plan> Walk::plan_of_config(const Problem& problem) const {
  const Operation& operation = *find_operation(problem.operation);
  if (template_name_ == last_resort_name) return operation.last_resort(problem, device_);
  const Templates templates = operation.templates(problem, device_);
  const Template* source = find_template(templates, template_name_);
  if (source == nullptr || source->why_refused(config_) || source->estimate(config_) > longest_estimate)
    return std::nullopt;
  Plan plan = source->plan(config_);
  for (Launch& launch : plan.launches) {
    if (session_.options.has_plain_barriers && launch.kernel.entry == "linear_hopper")
      launch.kernel.macros.push_back({"PLAIN_BARRIERS", 1});
  }
  return plan;
}

}  // namespace autotune::proof
