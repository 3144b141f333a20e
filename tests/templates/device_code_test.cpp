// The device code's contracts: its kernels take what the host passes, and its Hopper pieces build other kernels.
#include <map>
#include <set>

#include "compile/nvrtc.hpp"
#include "gemm/fallback/general.hpp"
#include "gemm/linear/checkpoint.hpp"
#include "gemm/linear/linear.hpp"
#include "gemm/passes/passes.hpp"
#include "gemm/problem/test_case.hpp"
#include "support/embedded.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "templates/cubin.hpp"

namespace autotune::test {
namespace {

/// The size of each of a kernel's parameters by its position, from the cubin's EIATTR_KPARAM_INFO records.
std::map<size_t, size_t> parameter_bytes(std::string_view cubin, const std::string& entry) {
  struct Record {
    uint8_t format, attribute;
    uint16_t payload_bytes;
    uint32_t index;
    uint16_t position, offset;
    uint32_t flags;  // The size is in the upper 14 bits.
  };
  constexpr uint8_t format_with_payload = 4;
  constexpr uint8_t parameter_info = 0x17;
  const std::string_view info = section_named(cubin, ".nv.info." + entry);
  std::map<size_t, size_t> sizes;
  for (size_t at = 0; at < info.size();) {
    const auto record = read_at<Record>(info, at);
    if (record.attribute == parameter_info) sizes[record.position] = record.flags >> 18;
    at += 4 + (record.format == format_with_payload ? size_t{record.payload_bytes} : 0);
  }
  return sizes;
}

std::map<size_t, size_t> argument_bytes(const Launch& launch) {
  std::map<size_t, size_t> sizes;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const auto* words = std::get_if<Words>(&launch.arguments[i]);
    sizes[i] = words != nullptr ? words->size() * sizeof(uint64_t) : sizeof(CUtensorMap);
    if (const auto* packed = std::get_if<Packed>(&launch.arguments[i])) sizes[i] = packed->bytes.size();
  }
  return sizes;
}

/// The reference, the last resort and the families' valid defaults, for problems that between them need every pass.
std::vector<Plan> sample_plans(const DeviceFacts& device) {
  gemm::Gemm thin = cube(4096, ElementType::BF16);
  thin.shape.m = 8;
  thin.a.alignment = 2;
  gemm::Gemm gated = cube(256, ElementType::BF16);
  gated.epilogue.set_steps("swiglu");
  gemm::Gemm grouped = gemm::plain_product({32768, 2048, 768, 128}, ElementType::BF16, ElementType::BF16);
  grouped.grouping = gemm::Grouping::M;
  const gemm::Gemm tiny = gemm::plain_product({4, 4, 4, 100'000}, ElementType::BF16, ElementType::BF16);
  gemm::Gemm complex = cube(2048, ElementType::C64, gemm::Math::Split);
  complex.epilogue.reads_c = true;
  gemm::Gemm deep = cube(64, ElementType::F64);
  deep.shape.k = 1 << 18;
  std::vector<Plan> plans{
      gemm::test_case(tiny, device).reference,         gemm::test_case(complex, device).reference,
      gemm::test_case(thin, device).reference,         gemm::last_resort(thin, device),
      gemm::linear_test_case(gated, device).reference, gemm::Checkpoint{.n = 64, .k = 128}.plan(device)};
  for (const gemm::Gemm& problem :
       {thin, cube(256, ElementType::F32, gemm::Math::Split), gated, grouped, tiny, complex, deep}) {
    for (const auto& source : templates_of(problem, device)) {
      if (source->why_unfit()) continue;
      for (const Config& config : source->defaults()) {
        if (!source->why_refused(config)) plans.push_back(source->plan(config));
      }
    }
  }
  return plans;
}

TEST(DeviceCode, EveryKernelsParametersHaveTheSizesThatItsPlanPasses) {
  const Nvrtc nvrtc("", std::nullopt);
  std::set<std::string> checked;
  for (const Plan& plan : sample_plans(typical_device("sm_90"))) {
    for (const Launch& launch : plan.launches) {
      if (!checked.insert(launch.kernel.program->files()[0].name).second) continue;
      const Build build = nvrtc.compile(launch.kernel);
      ASSERT_TRUE(build.succeeded()) << build.log;
      EXPECT_EQ(parameter_bytes(build.cubin, launch.kernel.entry), argument_bytes(launch)) << launch.kernel.entry;
    }
  }
  for (const EmbeddedFile& file : embedded_files()) {
    if (!file.path.starts_with("gemm/") || !file.path.ends_with(".cu")) continue;
    EXPECT_THAT(checked, testing::Contains(std::string(file.path)));
  }
}

constexpr std::string_view two_hopper_kernels = R"(
#include "gemm/device/hopper/mainloop.cuh"
#include "gemm/device/hopper/store.cuh"

DEFINE_WGMMA(32);
DEFINE_WGMMA(96);

template <class Tile, int stages, Store kind>
DEVICE void run(const TensorMap& a, const TensorMap& b, const TensorMap& c, const Shape& shape,
                const Epilogue& epilogue, const Schedule& schedule) {
  using Ring = StageRing<Tile, stages>;
  using Output = TileStore<Tile, kind, 32>;
  struct Shared {
    typename Ring::Stage ring[stages];
    typename Output::Boxes boxes[Tile::consumer_warps];
    typename Ring::Barriers barriers;
  };
  extern __shared__ __align__(1024) u8 memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  if (threadIdx.x == 0) {
    shared.barriers.init();
    fence_barrier_init();
  }
  __syncthreads();
  Tile::Cluster::arrive();
  Tile::Cluster::wait();
  if (warp < Tile::consumer_warps) {
    Consumer<Ring> consumer(shared, warp / 4, Turns::none);
    Output output(shared, {c, c}, epilogue, shape, warp);
    Tile::each_work(schedule, shape, schedule.items(), [&](const Work& work) {
      output.fetch_bias(work);
      output.store(work, schedule, consumer.multiply(work.depth, [](int) {}));
      return true;
    });
    output.drain();
  } else {
    Producer<Ring> producer(shared, {a, a}, {b, b});
    Tile::each_work(schedule, shape, schedule.items(), [&](const Work& work) {
      producer.load(work, shape, [] {});
      return true;
    });
    producer.drain();
  }
}

#define KERNEL(name, ...)                                                                                   \
  extern "C" __global__ void name(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, \
                                  const __grid_constant__ TensorMap c, Shape shape, Epilogue epilogue,      \
                                  Schedule schedule) {                                                      \
    run<__VA_ARGS__>(a, b, c, shape, epilogue, schedule);                                                   \
  }
KERNEL(narrow_tiles, BlockTile<64, 32, 32>, 7, Store::shared)
KERNEL(wide_tiles, BlockTile<128, 96, 64, ClusterShape<2, 1>>, 3, Store::tma)
)";

// ptxas may move such a load above griddepcontrol.wait, where it reads what the previous kernel has yet to write.
TEST(DeviceCode, HasNoLoadsThatAssumeConstantMemory) {
  for (const EmbeddedFile& file : embedded_files()) {
    for (const char* word : {"__ldg", "__restrict", "ld.global.nc"})
      EXPECT_EQ(file.text.find(word), std::string_view::npos) << file.path << " has " << word;
  }
}

TEST(DeviceCode, HoppersPiecesBuildKernelsOfTwoTilesWithoutItsMacros) {
  gemm::Gemm problem = cube(1024, ElementType::BF16);
  problem.set_layout("nt");
  problem.epilogue.set_steps("bias+relu");
  // A call's own macros describe only the problem.
  Kernel kernel =
      gemm::Call{.gemm = problem, .term = ElementType::BF16}.kernel("sm_90a", "gemm/families/hopper/hopper.cu", "", {});
  const std::array files{EmbeddedFile{"two.cu", two_hopper_kernels, ""}};
  kernel.program = embedded_program("two.cu", files);
  const Build build = Nvrtc("", std::nullopt).compile(kernel);
  ASSERT_TRUE(build.succeeded()) << build.log;
  EXPECT_THAT(build.log, testing::Not(HasSubstr("Performance Loss")));
  for (const char* entry : {"narrow_tiles", "wide_tiles"}) EXPECT_EQ(parameter_bytes(build.cubin, entry).size(), 6U);
}

}  // namespace
}  // namespace autotune::test
