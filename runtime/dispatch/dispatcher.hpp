#pragma once

#include <set>

#include "compile/background_compiler.hpp"
#include "compile/binary_source.hpp"
#include "cuda/capture.hpp"
#include "cuda/device.hpp"
#include "dispatch/environment.hpp"
#include "dispatch/route_cache.hpp"

namespace autotune {

/// A problem in the caller's own form. It is converted to a `Problem` only on a cache miss.
class Request {
 public:
  using Fingerprint = decltype(RouteKey::fingerprint);

  virtual ~Request() = default;

  virtual const Operation& operation() const = 0;
  virtual Problem problem() const = 0;

  /// Differs between any two problems of the operation.
  virtual Fingerprint fingerprint() const = 0;
};

/// A caller's own scratch. With no address, scratch comes from the pool.
struct Workspace {
  CUdeviceptr address = 0;
  int64_t bytes = 0;
};

struct Limits {
  bool never_compiles = false;
  int64_t most_sms = 0;  // 0: all.
};

/// The state behind an autotune_handle. Selects, loads and launches plans, for any thread and device.
class Dispatcher {
 public:
  Dispatcher(const Environment& environment, Limits limits, Log log);
  ~Dispatcher();  // NOLINT(bugprone-exception-escape): see its definition

  std::shared_ptr<const Route> select(const Request& request, Workspace workspace, CUstream stream);
  void launch(const Request& request, Slots slots, Workspace workspace, CUstream stream);

  /// Counts the call. The route has a plan only if that is known to beat the baseline, and nothing else is compiled.
  std::shared_ptr<const Route> route_if_faster(const Request& request, Workspace workspace,
                                               const StreamContext& context);

  /// Launches a plan that is not tuned and needs no scratch. It is prepared anew each time, so it suits rare calls.
  void launch_untuned(const Plan& plan, Slots slots, CUstream stream);

  const DeviceFacts& facts(CUstream stream);

  const std::vector<Pack>& packs() const { return winners_.packs(); }

  /// Writes pending call counts to the recording.
  void save_counts() const;

 private:
  struct Device {
    Device(CUdevice device, int64_t most_sms);

    DeviceFacts whole;
    DeviceFacts facts;                   // Without the SMs that are to be left free.
    std::optional<int64_t> most_blocks;  // The grid limit for persistent kernels, if SMs are to be left free.
    ScratchPool pool;
  };

  std::shared_ptr<const Route> fitted(std::shared_ptr<const Route> best, const Request& request,
                                      const StreamContext& context, Workspace workspace);
  std::shared_ptr<const Route> route_within(const Request& request, const StreamContext& context,
                                            int64_t scratch_limit);
  std::shared_ptr<const Route> add_route(const RouteKey& key, const Request& request, CUdevice device);
  Route make_route(const RouteKey& key, const Problem& problem, CUdevice device);
  bool is_recorded(const RouteKey& key, const Problem& problem, const Device& device, const Choice& choice) const;
  void compile_ahead(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                     const Portfolio& portfolio, const Plan& plan);
  std::string cubin(const Kernel& kernel);
  void warn_of(const Ranking& ranking, const Choice& choice, const Problem& problem);
  Device& known_device(CUdevice device);
  std::unique_ptr<CallCounter> counter_for(const Operation& operation, const Problem& problem);
  Failure why_no_route(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                       int64_t scratch_limit) const;
  const char* keep(const std::string& text);
  void warn_once(const std::string& message);

  std::optional<RelaxedCapture> while_closing_;  // First, so that it outlasts the kernels and the scratch.
  Log log_;
  Limits limits_;
  bool logs_selections_;
  std::filesystem::path record_path_;
  std::atomic<pid_t> recording_process_ = 0;  // The process that last made a recorded route.

  std::mutex mutex_;  // Guards the next five members. A warm call does not take it.
  std::map<std::filesystem::path, RecordFile> records_;
  std::map<CUdevice, Device> devices_;
  std::set<std::string> texts_;
  std::set<std::string> warnings_;
  std::set<std::pair<const Portfolio*, std::string>> variants_compiled_ahead_;

  Winners winners_;
  BinarySource binaries_;
  Loader loader_;
  RouteCache routes_;
  std::optional<BackgroundCompiler> background_;  // Last, since its threads use the other members.
};

}  // namespace autotune
