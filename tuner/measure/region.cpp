#include "measure/region.hpp"

#include <fstream>

#include "cuda/device.hpp"
#include "measure/programs.hpp"
#include "support/numbers.hpp"

namespace autotune {
namespace {

constexpr size_t region_words = sizeof(Region) / sizeof(uint64_t);

void copy_to_gpu(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  check(driver().cuMemcpyAsync(to, reinterpret_cast<CUdeviceptr>(from), bytes, stream), "copy data to the GPU");
  check(driver().cuStreamSynchronize(stream), "copy data to the GPU");
}

}  // namespace

Region Region::inside_at(CUdeviceptr address) const {
  Region inside = *this;
  inside.memory = address;
  inside.copies = 1;
  inside.first = 0;
  inside.copy_stride = count;
  return inside;
}

std::vector<uint64_t> Region::slots_before(std::initializer_list<uint64_t> scalars) const {
  const auto words = std::bit_cast<std::array<uint64_t, region_words>>(*this);
  std::vector<uint64_t> slots(words.begin(), words.end());
  slots.insert(slots.end(), scalars);
  return slots;
}

Region lay_out(const Buffer& buffer, int64_t band_bytes) {
  const int64_t guard = band_bytes / size_of(buffer.type);
  const int64_t first = guard + buffer.misalignment;
  return {.type = static_cast<int64_t>(buffer.type),
          .copy_stride = round_up(first + buffer.count + guard, guard),
          .first = first,
          .count = buffer.count,
          .seed = buffer.slot + 1,
          .start = static_cast<int64_t>(buffer.access == Buffer::Access::Write ? Fill::Kind::Poison : buffer.fill.kind),
          .low = buffer.fill.low,
          .high = buffer.fill.high};
}

Kernel bench_kernel(const std::string& entry, const DeviceFacts& device) {
  return {measuring_program("measure/device/" + entry + ".cu"), entry, {}, architecture_name(device)};
}

PreparedPlan operand_kernel(const char* entry, size_t scalars, CUdevice device, Loader& loader) {
  // Not all the facts: the driver takes a millisecond to report the clocks, and every problem has a bench of its own.
  const DeviceFacts facts{.architecture = architecture_of(device),
                          .sm_count = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  Launch launch;
  launch.kernel = bench_kernel(entry, facts);
  launch.grid.x = facts.sm_count * 8;
  launch.block.x = 256;
  Words region;
  for (size_t i = 0; i < region_words; ++i) region.push_back(Word::slot(i));
  launch.arguments.emplace_back(region);
  for (size_t i = 0; i < scalars; ++i) launch.arguments.emplace_back(Words{Word::slot(region_words + i)});
  return {Plan{.launches = {launch}}, loader, device};
}

DeviceMemory upload(const DataFile& data, int64_t bytes, CUstream stream) {
  DeviceMemory memory = allocate(bytes);
  std::ifstream file(data.path, std::ios::binary);
  file.seekg(data.offset);
  std::vector<char> piece(static_cast<size_t>(std::min<int64_t>(bytes, 64 << 20)));
  for (int64_t done = 0; done < bytes; done += std::ssize(piece)) {
    piece.resize(static_cast<size_t>(std::min(std::ssize(piece), bytes - done)));
    if (data.generate) {
      data.generate(done, piece);
    } else if (!file.read(piece.data(), std::ssize(piece))) {
      refuse_input(data.path + ": it cannot be read");
    }
    copy_to_gpu(memory.get() + static_cast<uint64_t>(done), piece.data(), piece.size(), stream);
  }
  return memory;
}

DeviceMemory upload(std::span<const std::byte> bytes, CUstream stream) {
  DeviceMemory memory = allocate(std::ssize(bytes));
  if (!bytes.empty()) copy_to_gpu(memory.get(), bytes.data(), bytes.size(), stream);
  return memory;
}

void copy_on_gpu(CUdeviceptr to, CUdeviceptr from, int64_t bytes, CUstream stream) {
  check(driver().cuMemcpyAsync(to, from, static_cast<size_t>(bytes), stream), "copy an output");
}

}  // namespace autotune
