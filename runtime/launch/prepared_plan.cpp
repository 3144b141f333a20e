#include "launch/prepared_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/device.hpp"
#include "cuda/process_exit.hpp"
#include "support/failure.hpp"
#include "support/numbers.hpp"

namespace autotune {
namespace {

/// Opts in to the device's maximum, since the attribute belongs to the kernel and other plans may share that.
void allow_shared_memory(CUkernel kernel, CUdevice device) {
  int static_bytes = 0;
  check(driver().cuKernelGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel, device),
        "inspect a kernel");
  const auto limit = static_cast<int>(attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  check(driver().cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit - static_bytes, kernel,
                                      device),
        "allow a kernel its shared memory");
}

/// Only the compiled kernel knows its registers, its launch bounds and its static shared memory.
void require_block_to_fit(const Launch& launch, CUkernel kernel, CUdevice device) {
  const auto its = [&](CUfunction_attribute which) {
    int value = 0;
    check(driver().cuKernelGetAttribute(&value, which, kernel, device), "inspect a kernel");
    return value;
  };
  const std::string start = launch.kernel.entry + " does not fit on this GPU: ";
  if (const int most = its(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); launch.block.count() > most) {
    throw KernelTooLarge(Cause::Cuda,
                         start + fmt::format("a block has {} threads, and its registers or launch bounds allow {}",
                                             launch.block.count(), most));
  }
  if (launch.shared_bytes == 0) return;
  const int64_t bytes = launch.shared_bytes + its(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  if (const int64_t most = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN); bytes > most) {
    throw KernelTooLarge(Cause::Cuda,
                         start + fmt::format("a block needs {} bytes of shared memory, and may have {}", bytes, most));
  }
}

/// The smallest grid that needs no more waves than the largest resident grid would.
int64_t persistent_grid(const Launch& launch, int64_t resident) {
  const int64_t clusters = launch.grid.x / launch.cluster;
  return ceil_div(clusters, ceil_div(clusters, resident)) * launch.cluster;
}

/// Without the memory to load a kernel's code, the driver may say that none of its blocks fit, or give other errors.
void throw_if_memory_is_short(const Plan& plan) {
  constexpr size_t enough_bytes = size_t{64} << 20;
  size_t free = 0;
  size_t total = 0;
  if (driver().cuMemGetInfo(&free, &total) != CUDA_SUCCESS || free >= enough_bytes) return;
  throw Failure(Cause::OutOfMemory, fmt::format("{} could not be loaded with {} MiB of GPU memory free",
                                                plan.launches.at(plan.main_launch).kernel.entry, free >> 20));
}

}  // namespace

int64_t blocks_per_sm(const Launch& launch, CUfunction function) {
  int count = 0;
  check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, function, static_cast<int>(launch.block.count()),
                                                             static_cast<size_t>(launch.shared_bytes)),
        "count the blocks that fit");
  return count;
}

int64_t resident_clusters(const Launch& launch, CUfunction function, CUdevice device) {
  if (launch.cluster_blocks() == 1)
    return blocks_per_sm(launch, function) * attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  int count = 0;
  const Geometry geometry(launch);
  const CUlaunchConfig config = geometry.on(nullptr);
  check(driver().cuOccupancyMaxActiveClusters(&count, function, &config), "count the clusters that fit");
  return count;
}

Geometry::Geometry(const Launch& launch) {
  const auto narrow = [](int64_t value) { return static_cast<unsigned>(value); };
  config_ = {narrow(launch.grid.x),  narrow(launch.grid.y),  narrow(launch.grid.z),      narrow(launch.block.x),
             narrow(launch.block.y), narrow(launch.block.z), narrow(launch.shared_bytes)};
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes_[config_.numAttrs].id = id;
    return attributes_[config_.numAttrs++].value;
  };
  if (launch.cluster_blocks() > 1) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(launch.cluster), narrow(launch.cluster_y),
                                                             narrow(launch.cluster_z)};
  }
  if (launch.dependent)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  if (launch.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
}

CUlaunchConfig Geometry::on(CUstream stream) const {
  CUlaunchConfig config = config_;
  config.hStream = stream;
  config.attrs = const_cast<CUlaunchAttribute*>(attributes_.data());  // The driver only reads them.
  return config;
}

PreparedPlan::PreparedPlan(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks)
    : scratch_bytes_(plan.scratch_bytes), clearings_(plan.clearings) {
  try {
    prepare(plan, loader, device, most_blocks);
  } catch (const ContextLost&) {
    throw;
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::Cuda) throw_if_memory_is_short(plan);
    throw;
  }
}

void PreparedPlan::prepare(const Plan& plan, Loader& loader, CUdevice device, std::optional<int64_t> most_blocks) {
  const ExitDelay delay;
  for (const Symbol& symbol : plan.symbols) {
    const Kernel& kernel = plan.launches.at(0).kernel;
    const Loader::Variable variable = loader.variable(kernel, symbol.name);
    if (const auto room = static_cast<int64_t>(variable.locate().second); room < symbol.bytes) {
      refuse_input(fmt::format("{} has {} bytes, and the manifest copies {} to it", kernel.names[symbol.name].substr(1),
                               room, symbol.bytes));
    }
    symbols_.emplace_back(variable, symbol);
  }
  for (Launch launch : plan.launches) {
    if (launch.grid.count() == 0) continue;
    Arguments arguments(launch, architecture_of(device));
    CUkernel kernel = loader.load(launch.kernel, launch.name);
    if (launch.shared_bytes > 0) allow_shared_memory(kernel, device);
    CUfunction function = nullptr;
    check(driver().cuKernelGetFunction(&function, kernel), "load a kernel on the GPU");
    if (launch.has_given_geometry) require_block_to_fit(launch, kernel, device);
    if (launch.persistent || launch.cluster_blocks() > 1 || launch.has_given_geometry) {
      int64_t resident = resident_clusters(launch, function, device);
      if (most_blocks && !launch.has_given_geometry) resident = std::min(resident, *most_blocks / launch.cluster);
      if (resident == 0) throw KernelTooLarge(Cause::Cuda, launch.kernel.entry + " does not fit on this GPU");
      if (const int64_t room = resident * launch.cluster_blocks(); launch.cooperative && launch.grid.count() > room) {
        throw KernelTooLarge(
            Cause::Cuda,
            fmt::format("{} does not fit on this GPU: its cooperative grid has {} blocks, and {} can be resident",
                        launch.kernel.entry, launch.grid.count(), room));
      }
      if (launch.persistent) launch.grid.x = persistent_grid(launch, resident);
    }
    steps_.push_back({function, std::move(arguments), Geometry(launch)});
  }
}

void PreparedPlan::launch(Slots slots, CUdeviceptr scratch, CUstream stream) const {
  for (const auto& [offset, bytes] : clearings_) {
    check(driver().cuMemsetD8Async(scratch + static_cast<uint64_t>(offset), 0, static_cast<size_t>(bytes), stream),
          "clear scratch");
  }
  for (const auto& [variable, symbol] : symbols_) {
    check(
        driver().cuMemcpyAsync(variable.locate().first, slots[symbol.slot], static_cast<size_t>(symbol.bytes), stream),
        "fill a symbol");
  }
  Arguments::Bound bound;
  for (const auto& [function, arguments, geometry] : steps_) {
    arguments.bind(slots, scratch, bound);
    arguments.encode(bound);
    const CUlaunchConfig config = geometry.on(stream);
    check(driver().cuLaunchKernelEx(&config, function, bound.pointers.data(), nullptr), "launch a kernel");
  }
}

}  // namespace autotune
