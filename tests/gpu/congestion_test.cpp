// Results beside a kernel that keeps each SM's load/store unit busy, and so delays reads of shared memory.
#include "dispatch/environment.hpp"
#include "measure/test_bench.hpp"
#include "support/gpu.hpp"
#include "support/stage_readers.hpp"

namespace autotune::test {
namespace {

constexpr int64_t scattered_bytes = 1 << 23;  // Fits in L2, since waits for DRAM would delay TMA too.

/// Each lane reads a cache line of its own, so every load takes 32 turns of the pipeline that shared memory uses too.
constexpr std::string_view congesting_source = R"(
extern "C" __global__ void congest(unsigned* words, unsigned long long bytes) {
  const unsigned mask = bytes / 4 - 1;
  const unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) * 4099;
  unsigned sum = 0;
#pragma unroll 16
  for (unsigned i = 0; i < 512; ++i) sum += words[(first + i * 1048583) & mask];
  words[first & mask] = sum;
}
)";

/// The unused shared memory makes the driver choose the largest carve-out, without which a GEMM could not join it.
Plan congesting_plan(const DeviceFacts& device) {
  const auto program =
      std::make_shared<const Program>(std::vector{SourceFile{"congest.cu", std::string(congesting_source)}});
  return {.launches = {{.kernel = {.program = program, .entry = "congest", .architecture = architecture_name(device)},
                        .grid = {2 * device.sm_count},
                        .block = {256},
                        .shared_bytes = 27 << 10,
                        .arguments = {Words{Word::slot(0)}, Words{Word::constant(scattered_bytes)}}}}};
}

using Congestion = OnGpu;

TEST_F(Congestion, TmaDoesNotOverwriteAStageThatIsStillBeingRead) {
  if (facts().architecture != 90) GTEST_SKIP() << "needs sm_90";
  const Compiler compiler(read_environment().compiler);
  Loader loader([&](const Kernel& kernel) { return compiler.cubin(kernel); });
  const PreparedPlan congesting(congesting_plan(facts()), loader, device());
  const DeviceMemory scattered = allocate(scattered_bytes);
  const Stream other_stream = make_stream();
  for (const StageReader& reader : stage_readers(facts())) {
    SCOPED_TRACE(reader.description);
    TestBench bench(gemm::operation().test_case(gemm::to_problem(reader.problem), facts()), CacheMode::Warm, device(),
                    bench_stream(), loader);
    const Runner runner = runner_of(PreparedPlan(reader.plan, loader, device()));
    std::string fault;
    for (int round = 0; round < 100 && fault.empty(); ++round) {
      congesting.launch(std::array<uint64_t, 1>{scattered.get()}, 0, other_stream.get());
      fault = bench.verify(runner, TestBench::Scratch::Poisoned).fault;
      wait_for_gpu();
    }
    EXPECT_EQ(fault, "");
  }
}

}  // namespace
}  // namespace autotune::test
