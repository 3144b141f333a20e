#pragma once

#include <array>
#include <vector>

#include "cuda/driver.hpp"
#include "support/numbers.hpp"

namespace autotune {

/// Times work on a stream between events.
class Stopwatch {
 public:
  static constexpr size_t most_laps = 6;

  explicit Stopwatch(CUstream stream) : stream_(stream) {
    for (auto& event : events_) check(driver().cuEventCreate(event.out(), CU_EVENT_DEFAULT), "create an event");
  }

  /// Waits for the work that `count` calls of `queue` put on the stream, and gives the time of each.
  template <class Queue>
  std::vector<Seconds> laps(size_t count, Queue queue) const {
    for (size_t lap = 0; lap <= count; ++lap) {
      if (lap > 0) queue();
      check(driver().cuEventRecord(events_.at(lap).get(), stream_), "record an event");
    }
    check(driver().cuEventSynchronize(events_[count].get()), "run a kernel");
    std::vector<Seconds> times;
    for (size_t lap = 0; lap < count; ++lap) {
      float milliseconds = 0;
      check(driver().event_elapsed_time(&milliseconds, events_[lap].get(), events_[lap + 1].get()), "read a timer");
      times.emplace_back(static_cast<double>(milliseconds) / 1000);
    }
    return times;
  }

  template <class Queue>
  Seconds time(Queue queue) const {
    return laps(1, queue)[0];
  }

 private:
  CUstream stream_;
  std::array<Owned<CUevent, &Driver::cuEventDestroy>, most_laps + 1> events_;
};

}  // namespace autotune
