#pragma once

#include "process/child.hpp"
#include "worker/messages.hpp"

namespace autotune {

/// Measures in another process. After an illegal access only a new process can use the GPU again, and only ending the
/// process stops a kernel that hangs. A worker that fails is replaced when it is next needed. It must stay with the
/// thread that made it.
class Worker final : public Measurer {
 public:
  explicit Worker(Command command);

  /// Lists the driver's GPUs. Throws a NoGpu failure if there is no driver.
  std::vector<FoundGpu> find_gpus();

  /// Selects the GPU for later calls. The default is the first.
  void choose_gpu(int device) { device_ = device; }

  /// Selects a user's kernel, whose reference counts as hung after `time_limit`.
  void choose_kernel(manifest::Bundle kernel, Seconds time_limit) {
    kernel_ = std::move(kernel);
    prepare_time_limit_ = time_limit;
  }

  void wake() override;
  void prepare(const Problem& problem, TimingMethod method) override;
  void use_spare_time() override;
  Outcome measure(const Contestant& contestant, Seconds to_beat, Seconds time_limit,
                  const IdleCallback& on_idle) override;
  Outcome verify(const Contestant& contestant, Seconds time_limit) override;
  std::vector<Outcome> race(const std::vector<Contestant>& contestants, RaceLength length, Seconds time_limit,
                            const IdleCallback& on_idle) override;

  /// A brief comparison of the prepared problem's winner, run by the library, with the baseline.
  Comparison confirm(const db::Candidate& winner, Seconds warm_up, Seconds time_limit);

  /// Like `confirm`, but with a few short rounds and no warm-up, for a caller that averages over many problems.
  Comparison compare_roughly(const db::Candidate& candidate, Seconds time_limit);

  /// A thorough comparison of what the library dispatches. `databases` is as in autotune_options, except that empty
  /// means the environment's.
  Comparison bench(const std::string& databases, const std::string& kernel_name);

  /// Like `bench`, but as brief as `confirm`.
  Comparison bench_quickly(const std::string& databases, Seconds warm_up, const std::string& kernel_name);

  std::vector<db::Ceiling> find_ceilings();

 private:
  void post(const Order& order);
  /// Waits for the answer to the last order. Returns nothing on timeout.
  std::optional<Answer> await(Seconds time_limit);
  Answer ask(const Order& order, Seconds time_limit = std::chrono::hours(1));
  std::vector<Outcome> try_out(const Order& order, Seconds time_limit, const IdleCallback& on_idle);
  void make_ready();
  void end_process();

  Command command_;
  int device_ = 0;
  manifest::Bundle kernel_;
  Seconds prepare_time_limit_ = std::chrono::hours(1);
  Order preparation_;
  std::optional<Child> child_;
  int unanswered_ = 0;
  bool is_awake_ = false;
  bool is_prepared_ = false;
  bool has_sought_baseline_ = false;
};

}  // namespace autotune
