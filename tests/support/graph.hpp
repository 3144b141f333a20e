#pragma once

#include <functional>

#include "launch/driver.hpp"

namespace autotune::test {

using Graph = Owned<CUgraph, &Driver::cuGraphDestroy>;

inline Graph capture(const Stream& stream, const std::function<void()>& work) {
  Graph graph;
  check(driver().cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL), "begin a graph");
  work();
  check(driver().cuStreamEndCapture(stream.get(), graph.out()), "end a graph");
  return graph;
}

}  // namespace autotune::test
