// Scratch in captured graphs.
#include "support/graph.hpp"
#include "support/product.hpp"

namespace autotune::test {
namespace {

using Executable = Owned<CUgraphExec, &Driver::cuGraphExecDestroy>;

class Graphs : public OnGpu {
 protected:
  /// So deep that K is divided.
  static Product deep_product(unsigned seed, int64_t size = 64) {
    Product product(sized_call(size, size, 16384), {}, seed);
    product.to_device();
    return product;
  }

  static Executable instantiate(const Graph& graph) {
    Executable executable;
    check(driver().cuGraphInstantiateWithFlags(executable.out(), graph.get(), 0), "instantiate a graph");
    return executable;
  }

  static void replay(const Executable& executable, const Stream& stream) {
    check(driver().cuGraphLaunch(executable.get(), stream.get()), "replay");
  }

  static void clear(const Product& product, const Stream& stream) {
    check(driver().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(product.args.c), 0xff, product.c.bytes().size(),
                                   stream.get()),
          "clear");
  }
};

TEST_F(Graphs, TheFirstCallMayBeCapturedAndTheGraphClonedAndInstantiatedTwice) {
  const Library library = open_library();
  const Stream stream = make_stream();
  const Product product = deep_product(1);
  std::optional<Graph> graph = capture(stream, [&] { library.gemm(product.args, stream.get()); });
  ASSERT_GT(library.select(product.args).workspace_bytes, 0U);
  EXPECT_EQ(product.c.from_device().bytes(), product.c.bytes());

  Graph clone;
  check(driver().library.function<decltype(cuGraphClone)>("cuGraphClone")(clone.out(), graph->get()), "clone a graph");
  const std::array executables{instantiate(*graph), instantiate(*graph), instantiate(clone)};
  graph.reset();
  for (const Executable& executable : executables) {
    clear(product, stream);
    replay(executable, stream);
    EXPECT_TRUE(product.is_right());
  }
}

TEST_F(Graphs, OneOutlivesAnotherAndALargerProblem) {
  const Library library = open_library();
  const Stream stream = make_stream();
  const std::array products{deep_product(1), deep_product(2), deep_product(3, 128)};
  std::optional<Executable> first = instantiate(capture(stream, [&] { library.gemm(products[0].args, stream.get()); }));
  const Executable second = instantiate(capture(stream, [&] { library.gemm(products[1].args, stream.get()); }));
  replay(*first, stream);
  EXPECT_TRUE(products[0].is_right());
  first.reset();
  library.gemm(products[2].args, stream.get());
  replay(second, stream);
  EXPECT_TRUE(products[1].is_right());
  EXPECT_TRUE(products[2].is_right());
}

// Each graph is destroyed as soon as it is instantiated, so only the executables keep their scratch.
TEST_F(Graphs, CapturedOnOneStreamMayRunSideBySide) {
  const Library library = open_library();
  const std::array streams{make_stream(), make_stream()};
  const std::array products{deep_product(1), deep_product(2), deep_product(3), deep_product(4)};
  std::vector<Executable> executables;
  for (const size_t first : {0U, 2U}) {
    executables.push_back(instantiate(capture(streams[0], [&] {
      for (size_t call = 0; call < 20; ++call) library.gemm(products.at(first + call % 2).args, streams[0].get());
    })));
  }
  for (size_t round = 0; round < 100; ++round) replay(executables[round % 2], streams.at(round % 2));
  for (const Product& product : products) EXPECT_TRUE(product.is_right());
}

TEST_F(Graphs, BranchesOfOneCaptureHaveScratchOfTheirOwn) {
  const Library library = open_library();
  const std::array streams{make_stream(), make_stream()};
  const std::array products{deep_product(1), deep_product(2)};
  Owned<CUevent, &Driver::cuEventDestroy> event;
  check(driver().cuEventCreate(event.out(), CU_EVENT_DISABLE_TIMING), "create an event");
  const auto order = [&](const Stream& earlier, const Stream& later) {
    check(driver().cuEventRecord(event.get(), earlier.get()), "record");
    check(driver().library.function<decltype(cuStreamWaitEvent)>("cuStreamWaitEvent")(later.get(), event.get(), 0),
          "wait");
  };
  const Executable executable = instantiate(capture(streams[0], [&] {
    order(streams[0], streams[1]);
    for (size_t call = 0; call < 40; ++call) library.gemm(products.at(call % 2).args, streams.at(call % 2).get());
    order(streams[1], streams[0]);
  }));
  for (int round = 0; round < 20; ++round) replay(executable, streams[0]);
  for (const Product& product : products) EXPECT_TRUE(product.is_right());
}

}  // namespace
}  // namespace autotune::test
