// Checks in the machine code that no read of a stage is in flight when TMA may refill it. On a GPU that race is very
// rare, and compute-sanitizer does not report it.
#include "support/stage_readers.hpp"
#include "templates/compiling.hpp"
#include "templates/cubin.hpp"

namespace autotune::test {
namespace {

/// The low 12 bits of an sm_90 instruction, as `nvdisasm -hex` shows them.
enum class Opcode : uint16_t {
  SharedLoad = 0x984,      // LDS
  ProxyFence = 0x3c6,      // FENCE.VIEW.ASYNC
  WgmmaSync = 0x9c5,       // WARPGROUP.ARRIVE and WARPGROUP.DEPBAR
  MbarrierTest = 0x5a7,    // SYNCS.PHASECHK
  MbarrierArrive = 0x9a7,  // SYNCS.ARRIVE
  BlockBarrier = 0xb1d     // BAR.SYNC
};

/// A stage is freed by the first `release` after a `wait`. Says of each whether a proxy fence stands between it and the
/// last read of shared memory. The main loops have no branch that skips a fence, so address order will do.
std::vector<bool> fenced_releases(std::string_view code, Opcode wait, Opcode release) {
  constexpr size_t instruction_bytes = 16;
  std::vector<bool> releases;
  bool is_fenced = false;
  bool has_waited = false;
  for (size_t at = 0; at < code.size(); at += instruction_bytes) {
    const auto opcode = static_cast<Opcode>(read_at<uint16_t>(code, at) & 0xfff);
    if (opcode == Opcode::SharedLoad) is_fenced = false;
    if (opcode == Opcode::ProxyFence) is_fenced = true;
    if (opcode == wait) has_waited = true;
    if (opcode == release && std::exchange(has_waited, false)) releases.push_back(is_fenced);
  }
  return releases;
}

class StageReaders : public WithToolchain {};

TEST_P(StageReaders, FenceTheirReadsBeforeTheyFreeAStage) {
  for (const StageReader& reader : stage_readers(device_)) {
    SCOPED_TRACE(reader.description);
    const Kernel& kernel = reader.plan.launches[reader.plan.main_launch].kernel;
    const Build build = expect_to_compile(kernel);
    const std::string_view code = section_named(build.cubin, ".text." + kernel.entry);
    EXPECT_THAT(is_wide(reader.problem.input_type()) ? fenced_releases(code, Opcode::MbarrierTest, Opcode::BlockBarrier)
                                                     : fenced_releases(code, Opcode::WgmmaSync, Opcode::MbarrierArrive),
                testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(true)));
  }
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, StageReaders, testing::ValuesIn(std::vector<Toolchain>{{12, 90}, {13, 90}}),
                         WithToolchain::label);

}  // namespace
}  // namespace autotune::test
