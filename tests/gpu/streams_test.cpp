// The library among streams, threads and graphs.
#include <thread>

#include "support/product.hpp"

namespace autotune::test {
namespace {

using Streams = OnGpu;

/// So deep that K is divided.
autotune_gemm_args call_with_scratch() { return sized_call(64, 64, 16384); }

TEST_F(Streams, ThreadsShareOneHandle) {
  const Library library = open_library();
  ASSERT_GT(library.select(call_with_scratch()).workspace_bytes, 0U);
  std::vector<Product> products;
  for (unsigned seed = 0; seed < 6; ++seed) products.emplace_back(call_with_scratch(), Extras{}, seed).to_device();
  std::vector<Stream> streams(products.size());
  std::ranges::generate(streams, make_stream);
  {
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < products.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int call = 0; call < 20; ++call) library.gemm(products[i].args, streams[i].get());
      });
    }
  }
  for (const Product& product : products) EXPECT_TRUE(product.is_right());
}

TEST_F(Streams, TheFirstCallMayBeCaptured) {
  const Library library = open_library();
  const Stream stream = make_stream();
  Product product(call_with_scratch());
  product.to_device();
  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
  Owned<CUgraphExec, &Driver::cuGraphExecDestroy> executable;
  check(driver().cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL), "begin a graph");
  library.gemm(product.args, stream.get());
  check(driver().cuStreamEndCapture(stream.get(), graph.out()), "end a graph");
  EXPECT_EQ(product.c.from_device().bytes(), product.c.bytes());
  check(driver().cuGraphInstantiateWithFlags(executable.out(), graph.get(), 0), "instantiate a graph");
  for (int replay = 0; replay < 2; ++replay) check(driver().cuGraphLaunch(executable.get(), stream.get()), "replay");
  EXPECT_TRUE(product.is_right());
}

// Kernels start before the one ahead of them ends, and must not read or write early.
TEST_F(Streams, EachCallSeesTheResultOfTheOneBefore) {
  constexpr int64_t calls = 40;
  const Library library = open_library();
  struct Chain {
    int32_t dtype;
    int32_t math;
    int64_t size;
    int64_t width;
  };
  // Their defaults split, repack, transpose, prefetch and divide K.
  for (const Chain chain : {Chain{AUTOTUNE_BF16, AUTOTUNE_MATH_FMA, 1024, 1024},
                            {AUTOTUNE_BF16, AUTOTUNE_MATH_FMA, 1501, 1001},
                            {AUTOTUNE_BF16, AUTOTUNE_MATH_FMA, 2048, 64},
                            {AUTOTUNE_F32, AUTOTUNE_MATH_FMA, 1024, 1024},
                            {AUTOTUNE_F32, AUTOTUNE_MATH_FMA, 2048, 1},
                            {AUTOTUNE_F32, AUTOTUNE_MATH_FMA, 2048, 32},
                            {AUTOTUNE_F32, AUTOTUNE_MATH_SPLIT, 1024, 1024},
                            {AUTOTUNE_F32, AUTOTUNE_MATH_TF32, 1024, 1024}}) {
    const int64_t size = chain.size;
    Product product(sized_call(size, chain.width, size, chain.dtype));
    product.args.math = chain.math;
    const auto value = [](int64_t row, int64_t column) { return static_cast<double>((row * 7 + column * 3) % 251); };
    product.b.fill(value);
    product.a.fill([size](int64_t row, int64_t column) { return column == (row + 1) % size ? 1 : 0; });
    autotune_gemm_args args = product.to_device();
    for (int64_t call = 0; call < calls; ++call) {
      library.gemm(args);
      args.b = std::exchange(args.c, const_cast<void*>(args.b));
    }
    product.b.fill([&](int64_t row, int64_t column) { return value((row + calls) % size, column); });
    EXPECT_TRUE(product.b.from_device().bytes() == product.b.bytes())
        << chain.dtype << " " << chain.math << " " << chain.width;
  }
}

TEST_F(Streams, WorkInFlightSurvivesClosingTheHandle) {
  const Stream stream = make_stream();
  Product product(call_with_scratch());
  product.to_device();
  {
    const Library library = open_library();
    for (int call = 0; call < 200; ++call) library.gemm(product.args, stream.get());
  }
  EXPECT_TRUE(product.is_right());
}

}  // namespace
}  // namespace autotune::test
