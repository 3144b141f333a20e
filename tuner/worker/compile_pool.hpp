#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <thread>

#include "compile/compiler.hpp"
#include "core/plan.hpp"
#include "process/child.hpp"
#include "support/numbers.hpp"

namespace autotune {

inline constexpr Seconds default_compile_timeout{120};

/// Compiles in the background. Safe for threads.
class Builder {
 public:
  virtual ~Builder() = default;

  virtual std::string compiler_name() const = 0;

  virtual size_t jobs() const = 0;

  /// The kernels that wait for a compiler.
  virtual size_t backlog() const { return 0; }

  /// Whether the kernel is likely to need no compiling.
  virtual bool has(const std::string& kernel_id) const = 0;

  virtual std::shared_future<Build> submit(const Kernel& kernel) = 0;
};

/// The builds of all of a plan's kernels, in the order of its launches.
class PlanBuild {
 public:
  PlanBuild(Plan plan, Builder& builder);

  const Plan& plan() const { return plan_; }
  /// Waits for at most `patience`.
  bool is_ready(Seconds patience = {}) const;

  /// The next five wait for the builds. The log is empty if all succeeded.
  std::string failure_log() const;
  std::map<std::string, std::string> cubins() const;
  const std::string& main_cubin() const { return builds_[plan_.main_launch].get().cubin; }
  Resources resources() const { return builds_[plan_.main_launch].get().resources; }
  int64_t shared_bytes() const;

 private:
  Plan plan_;
  std::vector<std::shared_future<Build>> builds_;
};

/// Compiler processes behind the disk cache. A compiler that hangs or crashes costs one build, and is replaced.
class CompilePool final : public Builder {
 public:
  /// `command` starts a process that calls `serve_compiler`.
  CompilePool(const Compiler& compiler, Command command, size_t jobs, Seconds time_limit = default_compile_timeout);
  CompilePool(const CompilePool&) = delete;
  CompilePool& operator=(const CompilePool&) = delete;
  ~CompilePool() override;

  std::string compiler_name() const override { return name_; }
  size_t jobs() const override { return threads_.size(); }
  size_t backlog() const override;
  bool has(const std::string& kernel_id) const override;
  std::shared_future<Build> submit(const Kernel& kernel) override;

 private:
  struct Job {
    Kernel kernel;
    std::promise<Build> promise;
  };

  void work(const std::stop_token& stop);
  Build compile(std::optional<Child>& child, const Kernel& kernel, const std::stop_token& stop) const;

  std::string name_;
  KernelCache cache_;
  Command command_;
  Seconds time_limit_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> queue_;
  std::map<std::string, std::shared_future<Build>> uncached_;  // Still compiling, or failed and not to be tried again.
  std::vector<std::jthread> threads_;
};

/// The cores that this process may use, up to a number that keeps the compilers' memory modest.
size_t default_jobs();

void serve_compiler(const Compiler& compiler);

}  // namespace autotune
