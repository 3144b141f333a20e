#include "proof/checker.hpp"

#include <algorithm>
#include <bit>

#include "support/shell.hpp"

namespace autotune::proof {
namespace {

enum Entry : uint8_t { Fill, Check };

CUfunction function_of(Loader& loader, const std::string& architecture, Entry entry) {
  std::vector<SourceFile> files;
  for (const std::string name : {"check.cu", "data.cuh", "job.hpp"})
    files.push_back({name, test::read_file(AUTOTUNE_PROOF_DIR "/" + name)});
  const Kernel kernel{.program = std::make_shared<Program>(std::move(files)),
                      .entry = "proof",
                      .architecture = architecture,
                      .names = {"autotune::proof::proof_fill", "autotune::proof::proof_check"}};
  CUfunction function = nullptr;
  check(driver().cuKernelGetFunction(&function, loader.load(kernel, entry)), "load the proof's kernel");
  return function;
}

}  // namespace

Checker::Checker(Loader& loader, const std::string& architecture, bool fits_memory)
    : fill_(function_of(loader, architecture, Fill)),
      check_(function_of(loader, architecture, Check)),
      fits_memory_(fits_memory) {
  autotune::check(driver().cuEventCreate(event_.out(), CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING),
                  "create an event");
}

Address Checker::memory(int slot, int64_t bytes) {
  DeviceMemory& memory = memories_.at(static_cast<size_t>(slot));
  int64_t& capacity = capacities_.at(static_cast<size_t>(slot));
  if (fits_memory_ || bytes > capacity) {
    if (fits_memory_) wait();
    if (!fits_memory_) outgrown_.push_back(std::move(memory));
    const auto roomy = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(bytes, 8 << 20))));
    capacity = fits_memory_ ? std::max<int64_t>(bytes, 1) : roomy;
    memory = allocate(capacity);
  }
  return memory.get();
}

void Checker::set_bytes(Address address, uint8_t value, size_t count) const {
  if (count > 0) autotune::check(driver().cuMemsetD8Async(address, value, count, stream_.get()), "set memory");
}

Findings Checker::findings() const {
  wait();
  Findings findings{};
  autotune::check(
      driver().cuMemcpyAsync(reinterpret_cast<Address>(&findings), findings_.get(), sizeof findings, stream_.get()),
      "read the findings");
  autotune::check(driver().cuStreamSynchronize(stream_.get()), "read the findings");
  return findings;
}

void Checker::launch(CUfunction function, const Job& job) const {
  const int tiles = job.matrices_c * ((job.m - 1) / tile_side + 1) * ((job.c_columns() - 1) / tile_side + 1);
  const int input_blocks = (job.matrices_a * job.m + job.matrices_b * job.n) * job.k / 1024;
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(std::clamp(std::max(tiles, input_blocks), 8, 1024)),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = tile_side * tile_side,
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .hStream = stream_.get()};
  Address findings = findings_.get();
  std::array<void*, 2> arguments{const_cast<Job*>(&job), &findings};
  autotune::check(driver().cuLaunchKernelEx(&config, function, arguments.data(), nullptr), "launch the proof's kernel");
}

void Checker::wait() const {
  autotune::check(driver().cuEventRecord(event_.get(), stream_.get()), "record an event");
  autotune::check(driver().cuEventSynchronize(event_.get()), "finish the calls");
}

}  // namespace autotune::proof
