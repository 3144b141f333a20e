#pragma once

#include "process/child.hpp"
#include "worker/messages.hpp"

namespace autotune {

/// Measures in another process. After an illegal access only a new process can use the GPU again, and only ending the
/// process stops a kernel that hangs. A worker that fails is replaced when it is next needed.
class Worker final : public Measurer {
 public:
  /// `command` starts a process that answers orders, as `serve_gpu` does.
  explicit Worker(Command command) : command_(std::move(command)) {}

  void prepare(const Problem& problem, CacheMode cache) override;
  Outcome measure(const Contestant& contestant, Seconds to_beat, Seconds time_limit) override;
  std::vector<Outcome> race(const std::vector<Contestant>& contestants) override;

  /// For the prepared problem. `databases` is as in autotune_options, except that empty means the environment's.
  /// With `separate_calls`, a small kernel follows every call and counts in its time.
  Comparison compare(const std::string& databases, bool separate_calls);

 private:
  /// Nothing if the time ran out.
  std::optional<Answer> ask(const Order& order, Seconds time_limit);
  Answer demand(const Order& order);
  void restart_if_needed();

  Command command_;
  Order preparation_;
  std::optional<Child> child_;
};

}  // namespace autotune
