#pragma once

#include <functional>
#include <map>

#include "core/operation.hpp"
#include "records.hpp"

namespace autotune {

enum class Status : uint8_t {
  Timed,
  CompileFailed,
  WrongAnswer,
  Crashed,
  TimedOut,
  OutOfMemory,
  Disputed,      // The config writes elements that the default does not, and there is no reference to decide.
  Unrepeatable,  // The config does less work on later calls, so it cannot be timed.
  DoesNotFit     // A block needs more registers, shared memory or threads than the GPU or the kernel allows.
};
inline constexpr std::array<std::string_view, 9> status_names{"timed",    "compile_failed", "wrong_answer",
                                                              "crashed",  "timed_out",      "out_of_memory",
                                                              "disputed", "unrepeatable",   "does_not_fit"};
constexpr std::string_view name_of(Status status) { return status_names[static_cast<size_t>(status)]; }

/// Cold launches rotate over more operands than L2 holds. Warm ones reuse one set.
enum class CacheMode : uint8_t { Cold, Warm };
inline constexpr std::array<std::string_view, 2> cache_mode_names{"cold", "warm"};

constexpr std::string_view name_of(CacheMode mode) { return cache_mode_names[static_cast<size_t>(mode)]; }

struct TimingMethod {
  CacheMode cache = CacheMode::Cold;
  bool separate_calls = true;  // The `Separator` follows every call, and counts in its time.

  bool operator==(const TimingMethod&) const = default;
  db::Method stored() const { return {std::string(name_of(cache)), separate_calls}; }
};

struct Outcome {
  Status status = Status::Timed;
  db::Timing timing;
  std::string message;
  bool is_level = false;  // In a race: the fastest, or tied with it.
  db::Residency residency;
  std::map<std::string, std::string> unwritten;  // From `verify`, by output: the elements that were never written.
};

/// A config with the binaries of its plan, by kernel id.
struct Contestant {
  std::string template_name;
  Config config;
  std::map<std::string, std::string> cubins;
};

struct RaceLength {
  Seconds warm_up{};
  Seconds time{};             // Contestants that have not separated by then are tied.
  bool keeps_losers = false;  // Run every contestant in every round, when all the times matter.
};

/// Work for the caller's thread while the GPU is busy.
using IdleCallback = std::function<void()>;

/// Verifies and times configs. Whatever a config does, the answer is an outcome.
class Measurer {
 public:
  virtual ~Measurer() = default;

  /// Gets the GPU ready in the background.
  virtual void wake() {}

  /// Sets up the operands, the reference and the timing method for the calls that follow.
  virtual void prepare(const Problem& problem, TimingMethod method) = 0;

  /// Does work early that would otherwise follow the race, such as choosing the baseline.
  virtual void use_spare_time() {}

  /// A quick measurement, and a quicker one if the contestant is far slower than `to_beat`.
  virtual Outcome measure(const Contestant& contestant, Seconds to_beat, Seconds time_limit,
                          const IdleCallback& on_idle) = 0;

  /// Checks its results without timing it.
  virtual Outcome verify(const Contestant& contestant, Seconds time_limit) = 0;

  /// Times the contestants carefully, interleaved. If one crashes or hangs, all get that outcome.
  virtual std::vector<Outcome> race(const std::vector<Contestant>& contestants, RaceLength length, Seconds time_limit,
                                    const IdleCallback& on_idle) = 0;
};

}  // namespace autotune
