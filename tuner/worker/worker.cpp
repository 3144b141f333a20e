#include "worker/worker.hpp"

#include <fmt/core.h>

#include <utility>

namespace autotune {

Worker::Worker(Command command) : command_(std::move(command)), child_(command_) {}

std::vector<FoundGpu> Worker::find_gpus() { return ask({.verb = Order::Verb::Describe}).gpus; }

void Worker::wake() {
  if (!std::exchange(is_awake_, true)) post({.verb = Order::Verb::Start, .device = device_, .kernel = kernel_});
}

void Worker::prepare(const Problem& problem, TimingMethod method) {
  if (preparation_.problem != problem || preparation_.method != method) {
    preparation_ = {.verb = Order::Verb::Prepare, .problem = problem, .method = method};
    is_prepared_ = false;
    has_sought_baseline_ = false;
  }
  make_ready();
}

void Worker::use_spare_time() {
  if (std::exchange(has_sought_baseline_, true)) return;
  make_ready();
  // If the baseline fails, the search goes on, and `confirm` meets the failure again.
  post({.verb = Order::Verb::FindBaseline});
}

Outcome Worker::measure(const Contestant& contestant, Seconds to_beat, Seconds time_limit,
                        const IdleCallback& on_idle) {
  const Order order{.verb = Order::Verb::Measure, .contestants = {contestant}, .seconds_to_beat = to_beat.count()};
  return try_out(order, time_limit, on_idle).at(0);
}

Outcome Worker::verify(const Contestant& contestant, Seconds time_limit) {
  return try_out({.verb = Order::Verb::Verify, .contestants = {contestant}}, time_limit, {}).at(0);
}

std::vector<Outcome> Worker::race(const std::vector<Contestant>& contestants, RaceLength length, Seconds time_limit,
                                  const IdleCallback& on_idle) {
  return try_out({.verb = Order::Verb::Race,
                  .contestants = contestants,
                  .warm_up_seconds = length.warm_up.count(),
                  .race_seconds = length.time.count(),
                  .keeps_losers = length.keeps_losers},
                 time_limit, on_idle);
}

Comparison Worker::confirm(const db::Candidate& winner, Seconds warm_up, Seconds time_limit) {
  make_ready();
  return ask({.verb = Order::Verb::Confirm,
              .contestants = {{winner.template_name, parse_settings(winner.config)}},
              .warm_up_seconds = warm_up.count()},
             time_limit)
      .comparison;
}

Comparison Worker::compare_roughly(const db::Candidate& candidate, Seconds time_limit) {
  make_ready();
  const Contestant contestant{candidate.template_name, parse_settings(candidate.config)};
  return ask({.verb = Order::Verb::CompareRoughly, .contestants = {contestant}}, time_limit).comparison;
}

Comparison Worker::bench(const std::string& databases, const std::string& kernel_name) {
  make_ready();
  return ask({.verb = Order::Verb::Bench, .databases = databases, .kernel_name = kernel_name}).comparison;
}

Comparison Worker::bench_quickly(const std::string& databases, Seconds warm_up, const std::string& kernel_name) {
  make_ready();
  return ask({.verb = Order::Verb::QuickBench,
              .warm_up_seconds = warm_up.count(),
              .databases = databases,
              .kernel_name = kernel_name})
      .comparison;
}

std::vector<db::Ceiling> Worker::find_ceilings() {
  if (unanswered_ > 0) await(std::chrono::minutes(10));
  wake();
  return ask({.verb = Order::Verb::FindCeilings}, std::chrono::minutes(2)).ceilings;
}

std::vector<Outcome> Worker::try_out(const Order& order, Seconds time_limit, const IdleCallback& on_idle) {
  make_ready();
  post(order);
  if (on_idle) on_idle();
  const std::optional<Answer> answer = await(time_limit);
  if (answer && !answer->failed) return answer->outcomes;
  const Outcome outcome =
      answer ? Outcome{answer->cause == Cause::OutOfMemory ? Status::OutOfMemory : Status::Crashed, {}, answer->message}
             : Outcome{Status::TimedOut, {}, fmt::format("it did not finish in {:.3g} s", time_limit.count())};
  std::vector<Outcome> outcomes(order.contestants.size(), outcome);
  return outcomes;
}

/// Leaves the process idle and prepared, so that what goes wrong next is the next order's fault.
void Worker::make_ready() {
  if (unanswered_ > 0) await(std::chrono::minutes(10));
  if (is_prepared_) return;
  wake();
  ask(preparation_, prepare_time_limit_);
  is_prepared_ = true;
}

void Worker::post(const Order& order) {
  if (!child_) child_.emplace(command_);
  child_->channel().send(encode(order));
  ++unanswered_;
}

std::optional<Answer> Worker::await(Seconds time_limit) {
  const auto deadline = deadline_after(time_limit);
  std::optional<Answer> answer;
  for (; unanswered_ > 0; --unanswered_) {
    answer.reset();
    if (const auto bytes = child_->channel().receive(deadline)) {
      answer = decode<Answer>(*bytes);
    } else if (Clock::now() < deadline) {
      answer = {.failed = true, .cause = Cause::Cuda, .message = "the worker process " + child_->end()};
    }
    if (!answer || answer->failed) {
      end_process();
      break;
    }
  }
  return answer;
}

Answer Worker::ask(const Order& order, Seconds time_limit) {
  post(order);
  std::optional<Answer> answer = await(time_limit);
  if (!answer) throw Failure(Cause::Cuda, fmt::format("the GPU did not answer for {:.0f} s", time_limit.count()));
  if (answer->failed) throw Failure(answer->cause, answer->message);
  return std::move(*answer);
}

void Worker::end_process() {
  child_.reset();
  unanswered_ = 0;
  is_awake_ = false;
  is_prepared_ = false;
}

}  // namespace autotune
