#pragma once

#include "core/numbers.hpp"
#include "launch/driver.hpp"

namespace autotune {

/// Times work on a stream between two events.
class Stopwatch {
 public:
  explicit Stopwatch(CUstream stream) : stream_(stream) {
    check(driver().cuEventCreate(start_.out(), CU_EVENT_DEFAULT), "create an event");
    check(driver().cuEventCreate(stop_.out(), CU_EVENT_DEFAULT), "create an event");
  }

  /// Waits for the work that `queue` puts on the stream.
  template <class Queue>
  Seconds time(Queue queue) const {
    check(driver().cuEventRecord(start_.get(), stream_), "record an event");
    queue();
    check(driver().cuEventRecord(stop_.get(), stream_), "record an event");
    check(driver().cuEventSynchronize(stop_.get()), "run a kernel");
    float milliseconds = 0;
    check(driver().event_elapsed_time(&milliseconds, start_.get(), stop_.get()), "read a timer");
    return Seconds(static_cast<double>(milliseconds) / 1000);
  }

 private:
  CUstream stream_;
  Owned<CUevent, &Driver::cuEventDestroy> start_;
  Owned<CUevent, &Driver::cuEventDestroy> stop_;
};

}  // namespace autotune
