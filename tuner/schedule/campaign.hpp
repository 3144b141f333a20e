#pragma once

#include <atomic>
#include <list>

#include "schedule/gpus.hpp"
#include "schedule/queue.hpp"
#include "schedule/tune.hpp"
#include "workload/failures.hpp"

namespace autotune {

TuneJob job_for(const Case& problem, const DeviceFacts& device, const SearchOptions& options);

struct Budget {
  Seconds length;
  Clock::time_point started_at = Clock::now();

  Seconds left() const { return length - (Clock::now() - started_at); }
};

enum class TuneStatus : uint8_t { Failed, Tuned, WasStored };

/// Receives a campaign's events, from any thread. A title names a problem, and its GPU if there are several.
class CampaignProgress {
 public:
  struct Finish {
    std::string title;
    TuneStatus status = TuneStatus::Failed;
    db::Benchmark figures;  // The winner's.
    std::string failure;
    size_t finished = 0;  // How many problems this kind of GPU has finished.
    std::optional<Seconds> time_left;
  };

  virtual ~CampaignProgress() = default;

  virtual std::unique_ptr<Progress> problem_started(const std::string& title, const Case& problem) = 0;
  virtual void problem_finished(const Finish& finish) = 0;
  virtual void baseline_skipped() = 0;
  virtual void warn(const std::string& message) = 0;
};

/// Tunes a workload's problems on its GPUs, with a thread for each. GPUs of one kind share the problems, and every kind
/// gets all of them. The results go to the database. The workload, the database and the listener must outlive it.
class Campaign {
 public:
  Campaign(const Workload& workload, SearchOptions search, std::optional<Budget> budget,
           const std::vector<NumberedGpu>& gpus, db::Database& database, CampaignProgress& listener);

  /// `worker` is on the first GPU. Throws if the run is interrupted, or if all the GPUs of a kind are lost.
  void run(Worker& worker, Builder& builder, const Winners& other_databases);

  std::vector<DeviceFacts> kinds() const;
  TuneStatus status(const DeviceFacts& device, const Case& problem) const;
  bool has(TuneStatus status) const;
  std::vector<FailedCase> failed_cases() const;

 private:
  struct Kind {
    Kind(const DeviceFacts& device, std::vector<size_t> problems, size_t gpus);

    DeviceFacts facts;
    std::vector<size_t> order;  // Problem indices, in queue order.
    ProblemQueue queue;
    std::vector<TuneStatus> statuses;
    Failures failures;
    std::exception_ptr loss;  // The error of the last GPU that was lost.
  };

  /// One GPU, and the thread that keeps it busy.
  struct GpuThread {
    int device;
    Kind& kind;
    Worker& worker;
    TunerServices services;
  };

  /// A problem taken from the queue, whose first kernels are compiling.
  struct Task {
    size_t number;
    std::unique_ptr<Tuning> tuning;
    std::exception_ptr failure;
  };

  std::vector<size_t> order_for(const DeviceFacts& device) const;
  Kind& kind_of(const DeviceFacts& device);
  void drive(const GpuThread& thread);
  std::optional<Task> start_task(const GpuThread& thread, std::optional<Predecessor> predecessor);
  void finish_task(const GpuThread& thread, const Task& task, const IdleCallback& during_race);
  TuneResult tune(const GpuThread& thread, Tuning& tuning, const Case& problem, const IdleCallback& during_race) const;
  std::string title_of(const GpuThread& thread, const Case& problem) const;
  bool is_far_past_budget() const;
  void stop_on_failure(const std::function<void()>& work);

  const Workload& workload_;
  SearchOptions search_;
  std::optional<Budget> budget_;
  std::vector<NumberedGpu> gpus_;
  db::Database& database_;
  CampaignProgress& listener_;
  std::vector<Case> problems_;
  std::map<std::string, size_t> places_;
  std::list<Kind> kinds_;

  std::mutex mutex_;  // Guards `fatal_` and the kinds' failures and losses.
  std::exception_ptr fatal_;
  std::atomic<bool> must_stop_ = false;
};

}  // namespace autotune
