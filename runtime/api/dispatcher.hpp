#pragma once

#include <limits>
#include <set>
#include <shared_mutex>

#include "api/environment.hpp"
#include "launch/scratch_pool.hpp"
#include "select/rank.hpp"

namespace autotune {

/// A problem in the form in which a call has it. Only a problem that is new needs spelling out.
class Request {
 public:
  using Fingerprint = std::array<int64_t, 9>;

  virtual ~Request() = default;

  [[nodiscard]] virtual const Operation& operation() const = 0;
  [[nodiscard]] virtual Problem problem() const = 0;

  /// Differs between any two problems of the operation.
  [[nodiscard]] virtual Fingerprint fingerprint() const = 0;
};

/// A caller's own scratch. With no address, scratch comes from the pool.
struct Workspace {
  CUdeviceptr address = 0;
  int64_t bytes = 0;
};

/// What an open library is: it selects, loads and launches plans, for any thread and device.
class Dispatcher {
 public:
  /// Its strings live as long as the dispatcher.
  struct Route {
    Match match;
    const char* template_name;
    const char* config;
    const char* database;
    PreparedPlan plan;
    const ScratchPool* pool;
  };

  Dispatcher(const Environment& environment, Log warn);

  std::shared_ptr<const Route> select(const Request& request, Workspace workspace, CUstream stream);
  void launch(const Request& request, Slots slots, Workspace workspace, CUstream stream);

 private:
  static constexpr int64_t any_scratch = std::numeric_limits<int64_t>::max();
  using RouteKey = std::tuple<Request::Fingerprint, const Operation*, CUdevice, int64_t>;

  struct Device {
    DeviceFacts facts;
    ScratchPool pool;
  };

  std::shared_ptr<const Route> route_for(const Request& request, CUdevice device, Workspace workspace);
  std::shared_ptr<const Route> route_within(const Request& request, CUdevice device, int64_t scratch_limit);
  Route make_route(const Request& request, CUdevice device, int64_t scratch_limit);
  const Device& known_device(CUdevice device);
  const char* keep(const std::string& text);

  Log warn_;
  Winners winners_;
  Compiler compiler_;
  Loader loader_;

  /// Guards the rest, and is never held while a kernel compiles.
  std::shared_mutex mutex_;
  std::map<CUdevice, Device> devices_;
  std::set<std::string> texts_;
  std::map<RouteKey, std::shared_ptr<const Route>> routes_;
};

}  // namespace autotune
