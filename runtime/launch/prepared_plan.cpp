#include "launch/prepared_plan.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "core/numbers.hpp"
#include "launch/device.hpp"

namespace autotune {
namespace {

constexpr size_t most_arguments = 64;
constexpr size_t most_words = 4096 / sizeof(uint64_t);  // The driver's limit before CUDA 12.1.
constexpr size_t map_words = sizeof(CUtensorMap) / sizeof(uint64_t);

/// The driver's description of a launch. It points into itself.
class LaunchConfig {
 public:
  LaunchConfig(const Launch& launch, CUstream stream) {
    const auto narrow = [](int64_t value) { return static_cast<unsigned>(value); };
    config_ = {narrow(launch.grid.x),       narrow(launch.grid.y),
               narrow(launch.grid.z),       narrow(launch.block.x),
               narrow(launch.block.y),      narrow(launch.block.z),
               narrow(launch.shared_bytes), stream,
               attributes_.data(),          0};
    if (launch.cluster > 1) add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(launch.cluster), 1, 1};
    if (launch.dependent)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 2> attributes_{};
  CUlaunchConfig config_{};
};

void require_arguments_fit(const Launch& launch) {
  size_t words = 0;
  for (const Argument& argument : launch.arguments) {
    const auto* fields = std::get_if<Words>(&argument);
    words += fields != nullptr ? fields->size() : map_words;
  }
  if (launch.arguments.size() > most_arguments || words > most_words) {
    throw Failure(Cause::BadInput,
                  launch.kernel.entry + " has more than 64 arguments, or more than 4096 bytes of them");
  }
}

/// Allows all that the device has, since the setting belongs to the kernel and other plans may use it too.
void allow_shared_memory(CUkernel kernel, CUdevice device) {
  int static_bytes = 0;
  check(driver().cuKernelGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel, device),
        "inspect a kernel");
  const auto limit = static_cast<int>(attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  check(driver().cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit - static_bytes, kernel,
                                      device),
        "allow a kernel its shared memory");
}

int64_t resident_clusters(const Launch& launch, CUfunction function, CUdevice device) {
  int count = 0;
  if (launch.cluster > 1) {
    check(driver().cuOccupancyMaxActiveClusters(&count, function, LaunchConfig(launch, nullptr).get()),
          "count the clusters that fit");
  } else {
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, function, static_cast<int>(launch.block.count()),
                                                               static_cast<size_t>(launch.shared_bytes)),
          "count the blocks that fit");
    count *= static_cast<int>(attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  }
  return count;
}

/// The fewest blocks that finish in as few rounds as all that fit would.
int64_t persistent_grid(const Launch& launch, int64_t resident) {
  const int64_t clusters = launch.grid.x / launch.cluster;
  return ceil_div(clusters, ceil_div(clusters, resident)) * launch.cluster;
}

struct Bindings {
  Slots slots;
  CUdeviceptr scratch;

  uint64_t operator()(const Word& word) const {
    if (word.from == Word::From::Slot) return slots[word.value];
    return word.from == Word::From::Scratch ? scratch + word.value : word.value;
  }
};

void encode(CUtensorMap& encoded, const TensorMap& map, const Bindings& bind) {
  const auto size = static_cast<uint64_t>(size_of(map.type));
  std::array<cuuint64_t, 3> extents{};
  std::ranges::copy(map.extents, extents.begin());
  const std::array<cuuint64_t, 2> strides{bind(map.strides[0]) * size, bind(map.strides[1]) * size};
  const std::array<cuuint32_t, 3> box{static_cast<cuuint32_t>(map.box[0]), static_cast<cuuint32_t>(map.box[1]), 1};
  const std::array<cuuint32_t, 3> steps{1, 1, 1};
  constexpr std::array types{CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                             CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_UINT8};
  const CUtensorMapDataType type =
      map.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : types[static_cast<size_t>(map.type)];
  const uint64_t row_bytes = box[0] * size;
  const CUtensorMapSwizzle swizzle = row_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                                       : CU_TENSOR_MAP_SWIZZLE_32B;
  check(driver().cuTensorMapEncodeTiled(&encoded, type, 3, as_pointer(bind(map.address)), extents.data(),
                                        strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                        swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encode a tensor map");
}

}  // namespace

PreparedPlan::PreparedPlan(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks)
    : scratch_bytes_(plan.scratch_bytes) {
  for (Launch launch : plan.launches) {
    require_arguments_fit(launch);
    CUkernel kernel = loader.load(launch.kernel);
    if (launch.shared_bytes > 0) allow_shared_memory(kernel, device);
    // This also brings the code to the device, which would otherwise delay the first launch.
    CUfunction function = nullptr;
    check(driver().cuKernelGetFunction(&function, kernel), "load a kernel on the GPU");
    if (launch.persistent || launch.cluster > 1) {
      int64_t resident = resident_clusters(launch, function, device);
      if (most_blocks) resident = std::min(resident, *most_blocks / launch.cluster);
      if (resident == 0) throw Failure(Cause::Cuda, launch.kernel.entry + " does not fit on this GPU");
      if (launch.persistent) launch.grid.x = persistent_grid(launch, resident);
    }
    launch.kernel = {};  // A cached plan has no use for its macros, which are most of its memory.
    steps_.push_back({std::move(launch), kernel});
  }
}

void PreparedPlan::launch(Slots slots, CUdeviceptr scratch, CUstream stream) const {
  const Bindings bind{slots, scratch};
  std::array<uint64_t, most_words> words;
  std::array<CUtensorMap, most_words / map_words> maps;
  std::array<void*, most_arguments> arguments;

  for (const auto& [launch, kernel] : steps_) {
    uint64_t* word = words.data();
    CUtensorMap* map = maps.data();
    void** argument = arguments.data();
    for (const Argument& source : launch.arguments) {
      if (const auto* fields = std::get_if<Words>(&source)) {
        *argument++ = word;
        word = std::ranges::transform(*fields, word, bind).out;
      } else {
        encode(*map, std::get<TensorMap>(source), bind);
        *argument++ = map++;
      }
    }
    check(driver().cuLaunchKernelEx(LaunchConfig(launch, stream).get(), reinterpret_cast<CUfunction>(kernel),
                                    arguments.data(), nullptr),
          "launch a kernel");
  }
}

}  // namespace autotune
