#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "dispatch/recording.hpp"
#include "launch/scratch_pool.hpp"
#include "select/rank.hpp"

namespace autotune {

/// When the better plans that failed to compile or load are tried again.
enum class Retry : uint8_t {
  Never,
  WithBackoff,  // At the next four calls, and then whenever their count has doubled, since the failure may be lasting.
  AtEveryCall   // GPU memory was short.
};

/// How one problem runs in one context. Its strings live as long as the dispatcher.
struct Route {
  CUdevice device;
  Origin origin;
  Speedup speedup;
  const char* template_name;
  const char* config;
  std::optional<PreparedPlan> plan;  // Only a route for `if_faster` may lack one.
  ScratchPool* pool;
  std::unique_ptr<CallCounter> counter;  // If its calls are recorded.
  Retry retry = Retry::Never;
  int32_t outcome = AUTOTUNE_OUTCOME_QUEUED;  // Otherwise, why it lacks a plan.

  /// Without a workspace, scratch comes from the pool. Returns false, having launched nothing, if there is none.
  bool launch(Slots slots, CUdeviceptr workspace, CUstream stream) const {
    if (plan->scratch_bytes() > 0 && workspace == 0) return pool->launch(*plan, slots, stream);
    plan->launch(slots, workspace, stream);
    return true;
  }
};

struct RouteKey {
  std::array<int64_t, 9> fingerprint;
  const Operation* operation;
  uint64_t context;
  int64_t scratch_limit;
  bool if_faster = false;  // The call is to run only if it beats the baseline.

  bool operator==(const RouteKey& other) const;
};

/// A bounded cache: the first `lasting_routes` stay for good, and unused ones among the rest are evicted. The lock
/// guards only the table.
class RouteCache {
 public:
  static constexpr size_t most_routes = 32768;  // A server has a problem for each layer shape and number of tokens.
  static constexpr size_t lasting_routes = 2048;

  /// Allocates nothing. Returns null on a miss, or when a retry is due.
  std::shared_ptr<const Route> find(const RouteKey& key) const;

  /// Returns the key's route, which is the existing one if another thread came first or a retry gained nothing.
  std::shared_ptr<const Route> add(const RouteKey& key, const std::shared_ptr<const Route>& route);

  std::vector<std::shared_ptr<const Route>> all() const;

 private:
  struct Slot {
    std::shared_ptr<const Route> route;
    mutable std::atomic<bool> was_used = false;  // Since the last eviction.
    mutable std::atomic<uint64_t> calls = 0;     // Counted only if the route is to be retried.
    bool lasts = false;
  };

  struct Hash {
    size_t operator()(const RouteKey& key) const;
  };

  using Slots = std::unordered_map<RouteKey, Slot, Hash>;

  /// Probes `lasting_`. Returns the key's position and entry, or else a free position and null.
  std::pair<size_t, const Slots::value_type*> place_of(const RouteKey& key) const;

  mutable std::shared_mutex mutex_;
  Slots slots_;
  /// Read without the lock and without counting references, so that a warm call writes nothing that threads share.
  std::array<std::atomic<const Slots::value_type*>, 2 * lasting_routes> lasting_{};
};

}  // namespace autotune
