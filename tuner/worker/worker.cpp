#include "worker/worker.hpp"

#include <fmt/core.h>

namespace autotune {

void Worker::prepare(const Problem& problem, CacheMode cache) {
  const bool is_ready = child_ && preparation_.problem == problem && preparation_.cache == cache;
  preparation_ = {.verb = Order::Verb::Prepare, .problem = problem, .cache = cache};
  if (!is_ready) demand(preparation_);
}

Outcome Worker::measure(const Contestant& contestant, Seconds to_beat, Seconds time_limit) {
  restart_if_needed();
  const auto answer =
      ask({.verb = Order::Verb::Measure, .contestants = {contestant}, .seconds_to_beat = to_beat.count()}, time_limit);
  if (!answer) return {Status::TimedOut, {}, fmt::format("it did not finish in {:.3g} s", time_limit.count())};
  if (!answer->failed) return answer->outcomes.at(0);
  return {answer->cause == Cause::OutOfMemory ? Status::OutOfMemory : Status::Crashed, {}, answer->message};
}

std::vector<Outcome> Worker::race(const std::vector<Contestant>& contestants) {
  restart_if_needed();
  return demand({.verb = Order::Verb::Race, .contestants = contestants}).outcomes;
}

Comparison Worker::compare(const std::string& databases, bool separate_calls) {
  restart_if_needed();
  return demand({.verb = Order::Verb::Compare, .databases = databases, .separate_calls = separate_calls}).comparison;
}

void Worker::restart_if_needed() {
  if (!child_) demand(preparation_);
}

std::optional<Answer> Worker::ask(const Order& order, Seconds time_limit) {
  if (!child_) child_.emplace(command_);
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(time_limit);
  std::optional<Answer> answer;
  if (const auto bytes = child_->ask(encode(order), deadline)) {
    answer = decode<Answer>(*bytes);
  } else if (Clock::now() < deadline) {
    answer = {.failed = true, .cause = Cause::Cuda, .message = "the worker process " + child_->end()};
  }
  if (!answer || answer->failed) child_.reset();
  return answer;
}

Answer Worker::demand(const Order& order) {
  auto answer = ask(order, std::chrono::hours(1));
  if (!answer) throw Failure(Cause::Cuda, "the GPU did not answer for an hour");
  if (answer->failed) throw Failure(answer->cause, answer->message);
  return std::move(*answer);
}

}  // namespace autotune
