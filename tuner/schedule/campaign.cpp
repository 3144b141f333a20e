#include "schedule/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "measure/roofline.hpp"
#include "process/interrupt.hpp"
#include "schedule/verification_log.hpp"
#include "select/keys.hpp"

namespace autotune {
namespace {

/// Loading cuBLAS and timing beside it can take a second.
constexpr Seconds least_budget_for_baseline{5};

constexpr Seconds shortest_call{2e-6};

bool is_same_kind(const DeviceFacts& one, const DeviceFacts& other) { return identity_of(one).is(identity_of(other)); }

/// Times the winner through the library, beside the baseline, and stores that.
db::Benchmark confirm(Worker& worker, const TunerServices& services, const TuneJob& job, const db::Winner& winner,
                      CampaignProgress& listener) {
  const auto& [candidate, timing] = winner.finalist;
  const Seconds time(timing.seconds);
  worker.prepare(job.problem, job.options.method);
  Comparison found;
  try {
    found = worker.confirm(candidate, job.warm_up(time), std::chrono::minutes(5) + 2000 * time);
  } catch (const Failure& failure) {
    // A wrong result is an internal failure. A crash here could as well be the baseline's.
    VerificationLog log(job, services);
    if (failure.cause() == Cause::Internal)
      log.add_failure(job.problem, candidate.config, Status::Crashed, failure.what());
    log.commit();
    throw;
  }
  if (found.template_name != candidate.template_name || found.config != candidate.config) {
    throw Failure(Cause::Internal, fmt::format("the winner is stored, but the library ran {} {} in its place",
                                               found.template_name, found.config));
  }
  if (!found.benchmark.baseline) listener.warn("No baseline: " + found.why_no_baseline);
  services.database.add_benchmark(winner.race_id, found.benchmark);
  return found.benchmark;
}

}  // namespace

TuneJob job_for(const Case& problem, const DeviceFacts& device, const SearchOptions& options) {
  return {*problem.operation, problem.problem(), device, options,
          roofline_of(problem.work(), device).value_or(Roofline()).arithmetic_time()};
}

Campaign::Campaign(const Workload& workload, SearchOptions search, std::optional<Budget> budget,
                   const std::vector<NumberedGpu>& gpus, db::Database& database, CampaignProgress& listener)
    : workload_(workload),
      search_(std::move(search)),
      budget_(budget),
      gpus_(gpus),
      database_(database),
      listener_(listener),
      problems_(workload.distinct()) {
  for (const Case& problem : problems_) places_.emplace(problem.name().text(), places_.size());
  for (const NumberedGpu& gpu : gpus) {
    const auto is_alike = [&](const auto& other) { return is_same_kind(gpu.facts, other.facts); };
    if (std::ranges::any_of(kinds_, is_alike)) continue;
    kinds_.emplace_back(gpu.facts, order_for(gpu.facts), static_cast<size_t>(std::ranges::count_if(gpus, is_alike)));
  }
}

Campaign::Kind::Kind(const DeviceFacts& device, std::vector<size_t> problems, size_t gpus)
    : facts(device),
      order(std::move(problems)),
      queue(order.size(), gpus),
      statuses(order.size()),
      failures(device.name) {}

/// Orders problems by total cost, highest first. Under a budget, finished problems go first to pass on their time, and
/// then those without a winner, so that running the command again reaches what this run does not.
std::vector<size_t> Campaign::order_for(const DeviceFacts& device) const {
  std::vector<size_t> order(problems_.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Seconds> costs;
  for (const Case& each : workload_.cases) {
    // Any rate will do to compare the problems on a GPU whose peaks are not known.
    const Roofline bounds =
        roofline_of(each.work(), device)
            .value_or(Roofline{.flops = each.magnitude(), .arithmetic = {each.work().flops > 0 ? 1e14 : 1e12}});
    if (!each.is_repeat) costs.push_back(each.calls * (bounds.time() + shortest_call));
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t problem) { return costs[problem]; });
  if (!budget_) return order;
  std::vector<int> urgency;
  for (const Case& problem : problems_) {
    const std::optional<db::Winner> winner = database_.winner(to_key(problem.problem(), device));
    urgency.push_back(!winner ? 1 : winner->partial ? 2 : 0);
  }
  std::ranges::stable_sort(order, {}, [&](size_t problem) { return urgency[problem]; });
  return order;
}

void Campaign::run(Worker& worker, Builder& builder, const Winners& other_databases) {
  const auto use = [&](const NumberedGpu& gpu, Worker& its_worker, db::Database& database) {
    set_up_worker(its_worker, gpu.device, workload_, search_.trial_timeout);
    drive({gpu.device, kind_of(gpu.facts), its_worker, {builder, its_worker, database, other_databases}});
  };
  std::vector<std::jthread> threads;
  for (const NumberedGpu& gpu : std::span(gpus_).subspan(1)) {
    threads.emplace_back([&] {
      stop_on_failure([&] {
        Worker its_worker(this_program({worker_role}));
        db::Database database = db::Database::open_to_write(database_.path());
        use(gpu, its_worker, database);
      });
    });
  }
  stop_on_failure([&] { use(gpus_[0], worker, database_); });
  threads.clear();

  if (fatal_) std::rethrow_exception(fatal_);
  for (const Kind& kind : kinds_) {
    if (kind.queue.unfinished() > 0) std::rethrow_exception(kind.loss);
  }
}

void Campaign::stop_on_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!must_stop_.exchange(true)) fatal_ = std::current_exception();
  }
}

/// The next problem's kernels start compiling during this one's race, when the compilers have nothing else to do.
void Campaign::drive(const GpuThread& thread) {
  ProblemQueue& queue = thread.kind.queue;
  std::optional<Task> task;
  std::optional<Task> next;
  try {
    // Keep waiting when the queue is empty, since a lost GPU may give problems back.
    while (!must_stop_ && queue.unfinished() > 0) {
      throw_if_interrupted();
      task = next ? std::exchange(next, std::nullopt) : start_task(thread, std::nullopt);
      if (!task) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        continue;
      }
      finish_task(thread, *task, [&] {
        if (!next) next = start_task(thread, task->tuning->as_predecessor());
      });
    }
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::NoGpu || gpus_.size() == 1) throw;
    listener_.warn(fmt::format("Going on without GPU {}: {}", thread.device, failure.what()));
    queue.lose_gpu();
    for (const std::optional<Task>* taken : {&task, &next}) {
      if (*taken) queue.give_back((*taken)->number);
    }
    const std::lock_guard lock(mutex_);
    thread.kind.loss = std::current_exception();
  }
}

std::optional<Campaign::Task> Campaign::start_task(const GpuThread& thread, std::optional<Predecessor> predecessor) {
  const std::optional<size_t> number = thread.kind.queue.take();
  if (!number) return std::nullopt;
  const Case& problem = problems_[thread.kind.order[*number]];
  try {
    if (is_far_past_budget()) throw Failure(Cause::Internal, "the budget ran out before it; run the command again");
    TuneJob job = job_for(problem, thread.kind.facts, search_);
    job.predecessor = std::move(predecessor);
    return Task{*number, std::make_unique<Tuning>(job, thread.services)};
  } catch (...) {
    return Task{*number, nullptr, std::current_exception()};
  }
}

/// Every problem gets one trial even when the budget is spent, but a long list of those must end too.
bool Campaign::is_far_past_budget() const {
  return budget_ && -budget_->left() > std::max(budget_->length / 20, Seconds(10));
}

void Campaign::finish_task(const GpuThread& thread, const Task& task, const IdleCallback& during_race) {
  const Clock::time_point started_at = Clock::now();
  const size_t place = thread.kind.order[task.number];
  const Case& problem = problems_[place];
  TuneStatus& status = thread.kind.statuses[place];
  CampaignProgress::Finish finish{title_of(thread, problem)};
  try {
    if (task.failure) std::rethrow_exception(task.failure);
    const auto [winner, was_stored, was_overruled] = tune(thread, *task.tuning, problem, during_race);
    status = was_stored ? TuneStatus::WasStored : TuneStatus::Tuned;
    finish.figures = winner.figures();
  } catch (const Failure& failure) {
    const std::lock_guard lock(mutex_);
    thread.kind.failures.add(problem, failure);
    finish.failure = failure.what();
  }

  ProblemQueue& queue = thread.kind.queue;
  finish.status = status;
  finish.finished = queue.finish(status == TuneStatus::Tuned ? std::optional(Clock::now() - started_at) : std::nullopt);
  finish.time_left = queue.time_left();
  if (finish.time_left && budget_) finish.time_left = std::min(*finish.time_left, budget_->left());
  listener_.problem_finished(finish);
}

TuneResult Campaign::tune(const GpuThread& thread, Tuning& tuning, const Case& problem,
                          const IdleCallback& during_race) const {
  std::optional<Seconds> share;
  if (budget_) share = thread.kind.queue.share_of(budget_->left());
  const std::string title = title_of(thread, problem);
  const std::unique_ptr<Progress> progress = listener_.problem_started(title, problem);
  TuneResult result = tuning.run(share, *progress, during_race);

  db::Winner& winner = result.winner;
  if (result.was_overruled)
    listener_.warn(
        fmt::format("{}: the race was partial or noisy, so the winner of the earlier, complete search stands", title));
  if (winner.lead.noisy) {
    listener_.warn(
        fmt::format("Warning: {}: the timings were too noisy to trust. If another process was using the GPU, tune "
                    "again with --force once it is free",
                    title));
  }
  if (winner.benchmark) return result;
  if (winner.partial && share && *share < least_budget_for_baseline) {
    listener_.baseline_skipped();
  } else {
    winner.benchmark = confirm(thread.worker, thread.services, tuning.job(), winner, listener_);
  }
  return result;
}

std::string Campaign::title_of(const GpuThread& thread, const Case& problem) const {
  return problem.name().text() + (gpus_.size() > 1 ? fmt::format(" on GPU {}", thread.device) : "");
}

Campaign::Kind& Campaign::kind_of(const DeviceFacts& device) {
  return *std::ranges::find_if(kinds_, [&](const Kind& kind) { return is_same_kind(kind.facts, device); });
}

std::vector<DeviceFacts> Campaign::kinds() const {
  std::vector<DeviceFacts> all;
  std::ranges::transform(kinds_, std::back_inserter(all), &Kind::facts);
  return all;
}

TuneStatus Campaign::status(const DeviceFacts& device, const Case& problem) const {
  const auto kind = std::ranges::find_if(kinds_, [&](const Kind& each) { return is_same_kind(each.facts, device); });
  return kind->statuses[places_.at(problem.name().text())];
}

bool Campaign::has(TuneStatus status) const {
  return std::ranges::any_of(kinds_, [&](const Kind& kind) { return std::ranges::count(kind.statuses, status) > 0; });
}

std::vector<FailedCase> Campaign::failed_cases() const {
  std::vector<FailedCase> all;
  for (const Kind& kind : kinds_) std::ranges::copy(kind.failures.among(workload_.cases), std::back_inserter(all));
  return all;
}

}  // namespace autotune
