#include "launch/prepared_plan.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "core/numbers.hpp"
#include "launch/device.hpp"

namespace autotune {
namespace {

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
    const Geometry geometry(launch);
    const CUlaunchConfig config = geometry.on(nullptr);
    check(driver().cuOccupancyMaxActiveClusters(&count, function, &config), "count the clusters that fit");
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

}  // namespace

Geometry::Geometry(const Launch& launch) {
  const auto narrow = [](int64_t value) { return static_cast<unsigned>(value); };
  config_ = {narrow(launch.grid.x),  narrow(launch.grid.y),  narrow(launch.grid.z),      narrow(launch.block.x),
             narrow(launch.block.y), narrow(launch.block.z), narrow(launch.shared_bytes)};
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes_[config_.numAttrs].id = id;
    return attributes_[config_.numAttrs++].value;
  };
  if (launch.cluster > 1) add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(launch.cluster), 1, 1};
  if (launch.dependent)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
}

CUlaunchConfig Geometry::on(CUstream stream) const {
  CUlaunchConfig config = config_;
  config.hStream = stream;
  config.attrs = const_cast<CUlaunchAttribute*>(attributes_.data());  // The driver only reads them.
  return config;
}

PreparedPlan::PreparedPlan(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks)
    : scratch_bytes_(plan.scratch_bytes) {
  for (Launch launch : plan.launches) {
    Arguments arguments(launch);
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
    steps_.push_back({kernel, std::move(arguments), Geometry(launch)});
  }
}

void PreparedPlan::launch(Slots slots, CUdeviceptr scratch, CUstream stream) const {
  Arguments::Bound bound;
  for (const auto& [kernel, arguments, geometry] : steps_) {
    arguments.bind(slots, scratch, bound);
    arguments.encode(bound);
    const CUlaunchConfig config = geometry.on(stream);
    check(driver().cuLaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), bound.pointers.data(), nullptr),
          "launch a kernel");
  }
}

}  // namespace autotune
