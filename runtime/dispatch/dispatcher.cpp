#include "dispatch/dispatcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cuda/process_exit.hpp"
#include "select/keys.hpp"
#include "select/upcoming.hpp"
#include "space/space.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

constexpr size_t most_warnings = 1000;

/// After this many plans fail to load for lack of memory, the rest are not worth compiling.
constexpr int most_memory_failures = 3;

/// A problem with a size of 0 does no work.
bool can_be_tuned(const Problem& problem) {
  return std::ranges::count(problem.sizes, Value(int64_t{0}), &Setting::value) == 0;
}

/// The speed-up to report for a declined call. That of a plan which needs a larger workspace is reported if the plan
/// would have been served, or if it was measured.
Speedup declined_speedup(const Ranking& ranking, const Choice& choice) {
  const std::optional<Speedup>& with_more = ranking.with_more_scratch();
  const bool is_reported =
      with_more && (with_more->is_clearly_faster() || with_more->basis == Speedup::Basis::Measured);
  return is_reported ? *with_more : choice.speedup;
}

int32_t why_declined(const Speedup& speedup, bool has_failed) {
  if (has_failed) return AUTOTUNE_OUTCOME_FAILED;
  if (speedup.is_clearly_faster()) return AUTOTUNE_OUTCOME_WORKSPACE;
  return speedup.assured_ratio > 0 ? AUTOTUNE_OUTCOME_NOT_FASTER : AUTOTUNE_OUTCOME_UNKNOWN;
}

}  // namespace

Dispatcher::Device::Device(CUdevice device, int64_t most_sms) : whole(read_facts(device)), facts(whole), pool(device) {
  if (most_sms > 0 && most_sms < facts.sm_count) most_blocks = facts.sm_count = most_sms;
}

Dispatcher::Dispatcher(const Environment& environment, Limits limits, Log log)
    : log_(std::move(log)),
      limits_(limits),
      logs_selections_(environment.logs_selections),
      record_path_(environment.record.empty() ? environment.record : absolute(environment.record)),
      winners_(environment.databases, log_),
      binaries_(environment.compiler, limits.never_compiles, winners_.packs(),
                std::bind_front(&Dispatcher::warn_once, this)),
      loader_(std::bind_front(&Dispatcher::cubin, this)) {
  if (environment.background_jobs > 0 && !limits.never_compiles && !environment.compiler.cache_folder.empty())
    background_.emplace(binaries_.compiler(), environment.background_jobs);
}

// NOLINTNEXTLINE(bugprone-exception-escape): with a device in use, the driver is already loaded
Dispatcher::~Dispatcher() {
  if (!devices_.empty()) while_closing_.emplace();
}

std::shared_ptr<const Route> Dispatcher::select(const Request& request, Workspace workspace, CUstream stream) {
  const StreamContext context(stream);
  return fitted(route_within(request, context, any_scratch), request, context, workspace);
}

void Dispatcher::launch(const Request& request, Slots slots, Workspace workspace, CUstream stream) {
  const StreamContext context(stream);
  std::shared_ptr<const Route> route = route_within(request, context, any_scratch);
  if (route->counter != nullptr) route->counter->count();
  route = fitted(std::move(route), request, context, workspace);
  if (!route->launch(slots, workspace.address, stream)) route_within(request, context, 0)->launch(slots, 0, stream);
}

std::shared_ptr<const Route> Dispatcher::route_if_faster(const Request& request, Workspace workspace,
                                                         const StreamContext& context) {
  const RouteKey key{request.fingerprint(), &request.operation(), context.id(),
                     workspace.address == 0 ? any_scratch : workspace.bytes, true};
  std::shared_ptr<const Route> route = routes_.find(key);
  if (route == nullptr) route = add_route(key, request, context.device());
  if (route->counter != nullptr) route->counter->count();
  return route;
}

void Dispatcher::launch_untuned(const Plan& plan, Slots slots, CUstream stream) {
  const StreamContext context(stream);
  const RelaxedCapture relaxed;
  binaries_.seek_compiler_again();
  PreparedPlan(plan, loader_, context.device(), known_device(context.device()).most_blocks).launch(slots, 0, stream);
}

const DeviceFacts& Dispatcher::facts(CUstream stream) {
  const StreamContext context(stream);
  const RelaxedCapture relaxed;
  return known_device(context.device()).facts;
}

void Dispatcher::save_counts() const {
  // After a fork the counts are the parent's to write, and one of its threads may have held the routes' lock.
  if (recording_process_ != getpid()) return;
  for (const auto& route : routes_.all()) {
    if (route->counter != nullptr) route->counter->save(RecordFile::Wait::Briefly);
  }
}

std::shared_ptr<const Route> Dispatcher::fitted(std::shared_ptr<const Route> best, const Request& request,
                                                const StreamContext& context, Workspace workspace) {
  if (workspace.address == 0 || best->plan->scratch_bytes() <= workspace.bytes) return best;
  return route_within(request, context, workspace.bytes);
}

std::shared_ptr<const Route> Dispatcher::route_within(const Request& request, const StreamContext& context,
                                                      int64_t scratch_limit) {
  const RouteKey key{request.fingerprint(), &request.operation(), context.id(), scratch_limit};
  if (auto known = routes_.find(key)) return known;
  return add_route(key, request, context.device());
}

[[gnu::noinline]] std::shared_ptr<const Route> Dispatcher::add_route(const RouteKey& key, const Request& request,
                                                                     CUdevice device) {
  const Problem problem = request.problem();
  const int64_t scratch_limit = key.scratch_limit;
  auto made = std::make_shared<const Route>(make_route(key, problem, device));
  std::shared_ptr<const Route> route = routes_.add(key, made);
  if (logs_selections_ && route == made) {
    log_(fmt::format("{} {} {} on GPU {}{}: {} ({})", problem.operation, to_text(problem.sizes),
                     to_text(problem.variant), device,
                     scratch_limit == any_scratch ? "" : fmt::format(" within {} bytes of scratch", scratch_limit),
                     route->plan ? fmt::format("{} {}", route->template_name, route->config) : "left to cuBLAS",
                     route->origin.describe()));
  }
  return route;
}

Route Dispatcher::make_route(const RouteKey& key, const Problem& problem, CUdevice device) {
  const Operation& operation = *key.operation;
  const int64_t scratch_limit = key.scratch_limit;
  const RelaxedCapture relaxed;
  Device& known = known_device(device);
  binaries_.seek_compiler_again();
  Ranking ranking(operation, problem, known.facts, winners_, std::bind_front(&Dispatcher::warn_once, this),
                  {scratch_limit, std::bind_front(&BinarySource::has, &binaries_)});
  std::optional<Failure> first_failure;
  Retry retry = Retry::Never;
  int memory_failures = 0;
  // Ranking takes longer than many products do, and a server meets new shapes all the time.
  std::optional<Choice> choice = key.if_faster ? ranking.hopeless_choice() : std::nullopt;
  if (!choice) choice = ranking.next();
  for (; choice; choice = ranking.next()) {
    try {
      std::optional<PreparedPlan> plan;
      if (!key.if_faster || choice->speedup.is_clearly_faster()) {
        if (background_ && ranking.portfolio() != nullptr)
          compile_ahead(operation, problem, known.facts, *ranking.portfolio(), choice->plan);
        plan.emplace(choice->plan, loader_, device, known.most_blocks);
        warn_of(ranking, *choice, problem);
      }
      if (first_failure)
        warn_once(fmt::format("{}; using {}", first_failure->what(), plan ? "a slower kernel" : "cuBLAS"));
      if (!plan) choice->speedup = declined_speedup(ranking, *choice);
      const int32_t outcome =
          plan ? AUTOTUNE_OUTCOME_QUEUED : why_declined(choice->speedup, first_failure || ranking.has_missed_winner());
      return {device,
              choice->origin,
              choice->speedup,
              keep(choice->template_name),
              keep(to_text(choice->config)),
              std::move(plan),
              &known.pool,
              is_recorded(key, problem, known, *choice) ? counter_for(operation, problem) : nullptr,
              retry,
              outcome};
    } catch (const ContextLost&) {
      throw;
    } catch (const KernelTooLarge& failure) {
      if (!first_failure) first_failure = failure;
    } catch (const Failure& failure) {
      const bool lacks_memory = failure.cause() == Cause::OutOfMemory;
      if (lacks_memory && ++memory_failures == most_memory_failures) throw;
      if (!first_failure) first_failure = failure;
      if (failure.cause() != Cause::BadInput)
        retry = std::max(retry, lacks_memory ? Retry::AtEveryCall : Retry::WithBackoff);
    }
  }
  if (!first_failure) ranking.require_verified_config();
  if (!first_failure) first_failure = why_no_route(operation, problem, known.facts, scratch_limit);
  if (!key.if_faster) throw Failure(*first_failure);
  warn_once(fmt::format("{}; using cuBLAS", first_failure->what()));
  return {.device = device, .template_name = "", .config = "", .retry = retry, .outcome = AUTOTUNE_OUTCOME_FAILED};
}

bool Dispatcher::is_recorded(const RouteKey& key, const Problem& problem, const Device& device,
                             const Choice& choice) const {
  if (record_path_.empty() || !can_be_tuned(problem)) return false;
  // Under a limit on SMs no match is exact, however often the problem is tuned.
  if (device.most_blocks && !winners_.exact(to_key(problem, device.whole)).empty()) return false;
  if (key.if_faster) return choice.speedup.basis != Speedup::Basis::Measured;
  return key.scratch_limit == any_scratch && choice.origin.match != Match::Exact;
}

/// Starts on the rest of the portfolio at a variant's first call, and again at a call that the work so far has missed.
void Dispatcher::compile_ahead(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                               const Portfolio& portfolio, const Plan& plan) {
  const std::string id = plan.main_kernel_id();
  if (binaries_.is_packed(id) || binaries_.why_not_compiling()) return;
  {
    const std::lock_guard lock(mutex_);
    const bool is_new = variants_compiled_ahead_.emplace(&portfolio, to_text(problem.variant)).second;
    if (!is_new && background_.value().is_done_with(id)) return;
  }
  const auto unpacked = [this](std::vector<Kernel> kernels) {
    std::erase_if(kernels, [&](const Kernel& kernel) { return binaries_.is_packed(kernel.id()); });
    return kernels;
  };
  background_.value().add(
      [&, this, problem, unpacked] { return unpacked(likely_kernels(operation, problem, device, winners_)); },
      [&, problem, unpacked] { return unpacked(portfolio_kernels(operation, problem, device, portfolio)); });
}

std::string Dispatcher::cubin(const Kernel& kernel) {
  if (background_) background_->leave_to_caller(kernel.id());
  return binaries_.cubin(kernel);
}

Failure Dispatcher::why_no_route(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                 int64_t scratch_limit) const {
  if (operation.verifies_ranges()) {
    if (scratch_limit == 0)
      return {Cause::OutOfMemory, problem.operation + " needs scratch, and none could be allocated"};
    require_valid_config(operation.templates(problem, device));
  }
  return {Cause::Compiler, fmt::format("no pack has a kernel for this call on {}, and {}", architecture_name(device),
                                       binaries_.why_not_compiling().value_or("no template serves it"))};
}

std::unique_ptr<CallCounter> Dispatcher::counter_for(const Operation& operation, const Problem& problem) {
  const std::filesystem::path path = recording_of(record_path_, operation, problem);
  recording_process_ = getpid();
  const std::lock_guard lock(mutex_);
  return std::make_unique<CallCounter>(records_.try_emplace(path, path, log_).first->second, problem);
}

void Dispatcher::warn_of(const Ranking& ranking, const Choice& choice, const Problem& problem) {
  const auto warn = [&](const char* what) {
    // With a compiler, what a pack lacks is never the cause.
    const auto why_not_compiling = binaries_.why_not_compiling();
    if (!why_not_compiling) return;
    warn_once(fmt::format("{} {}: {}, and {}. Add such calls with `autotune db pack --workload`", problem.operation,
                          to_text(problem.variant), what, *why_not_compiling));
  };
  if (ranking.has_missed_winner()) {
    warn("a stored winner's kernels are not packed");
  } else if (choice.template_name == last_resort_name && can_be_tuned(problem)) {
    warn("only a slow, general kernel is packed for this");
  }
}

Dispatcher::Device& Dispatcher::known_device(CUdevice device) {
  const ExitDelay delay;
  const std::lock_guard lock(mutex_);
  return devices_.try_emplace(device, device, limits_.most_sms).first->second;
}

const char* Dispatcher::keep(const std::string& text) {
  const std::lock_guard lock(mutex_);
  return texts_.insert(text).first->c_str();
}

void Dispatcher::warn_once(const std::string& message) {
  {
    const std::lock_guard lock(mutex_);
    if (warnings_.size() == most_warnings || !warnings_.insert(message).second) return;
  }
  log_(message);
}

}  // namespace autotune
