#include "api/dispatcher.hpp"

#include <fmt/core.h>

#include "core/failure.hpp"
#include "launch/device.hpp"

namespace autotune {
namespace {

/// When the routes reach this number they are forgotten. Their kernels stay loaded, so they are quick to make again.
constexpr size_t most_routes = 8192;

/// Loading touches no stream, but while any thread captures a graph the driver refuses some of its calls.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& driver_ = driver();
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace

Dispatcher::Dispatcher(const Environment& environment, Log warn)
    : warn_(std::move(warn)),
      winners_(environment.databases, warn_),
      compiler_(environment.compiler),
      loader_([this](const Kernel& kernel) { return compiler_.cubin(kernel); }) {}

std::shared_ptr<const Dispatcher::Route> Dispatcher::select(const Request& request, Workspace workspace,
                                                            CUstream stream) {
  const StreamContext context(stream);
  return route_for(request, context.device(), workspace);
}

void Dispatcher::launch(const Request& request, Slots slots, Workspace workspace, CUstream stream) {
  const StreamContext context(stream);
  const auto route = route_for(request, context.device(), workspace);
  if (route->plan.scratch_bytes() == 0 || workspace.address != 0) {
    route->plan.launch(slots, workspace.address, stream);
  } else if (!route->pool->launch(route->plan, slots, stream)) {
    route_within(request, context.device(), 0)->plan.launch(slots, 0, stream);
  }
}

std::shared_ptr<const Dispatcher::Route> Dispatcher::route_for(const Request& request, CUdevice device,
                                                               Workspace workspace) {
  auto best = route_within(request, device, any_scratch);
  if (workspace.address == 0 || best->plan.scratch_bytes() <= workspace.bytes) return best;
  return route_within(request, device, workspace.bytes);
}

std::shared_ptr<const Dispatcher::Route> Dispatcher::route_within(const Request& request, CUdevice device,
                                                                  int64_t scratch_limit) {
  const RouteKey key{request.fingerprint(), &request.operation(), device, scratch_limit};
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = routes_.find(key); found != routes_.end()) return found->second;
  }
  auto route = std::make_shared<const Route>(make_route(request, device, scratch_limit));
  const std::lock_guard lock(mutex_);
  if (routes_.size() >= most_routes) routes_.clear();
  return routes_.try_emplace(key, std::move(route)).first->second;
}

Dispatcher::Route Dispatcher::make_route(const Request& request, CUdevice device, int64_t scratch_limit) {
  const RelaxedCapture relaxed;
  const Device& known = known_device(device);
  std::optional<Failure> first_failure;
  for (const Choice& choice : rank_choices(request.operation(), request.problem(), known.facts, winners_, warn_)) {
    if (choice.plan.scratch_bytes > scratch_limit) continue;
    try {
      PreparedPlan plan(choice.plan, loader_, device);
      if (first_failure) warn_(fmt::format("{}; using a slower kernel", first_failure->what()));
      return {choice.match,
              keep(choice.template_name),
              keep(to_text(choice.config)),
              choice.source != nullptr ? choice.source->database.c_str() : "",
              std::move(plan),
              &known.pool};
    } catch (const Failure& failure) {
      if (!first_failure) first_failure = failure;
    }
  }
  throw first_failure.value_or(Failure(Cause::Internal, "no template serves this problem"));
}

const Dispatcher::Device& Dispatcher::known_device(CUdevice device) {
  const std::lock_guard lock(mutex_);
  auto found = devices_.find(device);
  if (found == devices_.end()) found = devices_.emplace(device, Device{read_facts(device), ScratchPool(device)}).first;
  return found->second;
}

const char* Dispatcher::keep(const std::string& text) {
  const std::lock_guard lock(mutex_);
  return texts_.insert(text).first->c_str();
}

}  // namespace autotune
