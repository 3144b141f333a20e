#include "manifest/template.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/occupancy.hpp"
#include "manifest/plan.hpp"
#include "space/template_space.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

// A search for a valid config may check a million of them, on the assumption that a check is cheap. Only the steps
// beyond that assumption are counted, so that a sparse space with ordinary constraints is searched to the end.
constexpr size_t cheap_check_steps = 300;
constexpr size_t most_fruitless_steps = 50'000'000;

bool is_within(const Extent& extent, int64_t least, const Extent& most) {
  return std::min({extent.x, extent.y, extent.z}) >= least && extent.x <= most.x && extent.y <= most.y &&
         extent.z <= most.z;
}

/// Checks the rules of cuTensorMapEncodeTiled.
Objection why_unencodable(const TensorMap& map, const DeviceFacts& device) {
  if (device.architecture < 90) return "tensor maps need sm_90 or later";
  const int64_t size = size_of(map.type);
  for (size_t i = 0; i < map.rank; ++i) {
    if (map.extents[i] < 1 || map.extents[i] > int64_t{1} << 32) return "a tensor map's extents must be 1 to 2^32";
    if (map.box[i] < 1 || map.box[i] > 256) return "the sizes of a tensor map's box must be 1 to 256";
    const uint64_t stride = i > 0 ? map.strides[i - 1].value : 0;
    if (stride >= uint64_t{1} << 40 >> std::countr_zero(static_cast<uint64_t>(size)) ||
        static_cast<int64_t>(stride) * size % 16 != 0)
      return "a tensor map's strides must be multiples of 16 bytes, below 2^40";
  }
  const int64_t swizzle = map.swizzle_bytes.value();
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128) return "a swizzle must be 0, 32, 64 or 128";
  if (map.box[0] * size % 16 != 0) return "the rows of a tensor map's box must be multiples of 16 bytes";
  if (swizzle != 0 && map.box[0] * size > swizzle)
    return "the rows of a tensor map's box must not be longer than its swizzle";
  return std::nullopt;
}

Objection why_unlaunchable(const LaunchSpec& launch, const Extent& grid, Scope& scope, const DeviceFacts& device) {
  const Extent block = extent_of(launch.block, scope);
  if (!is_within(block, 1, {1024, 1024, 64}) || block.count() > 1024)
    return "a block must have 1 to 1024 threads, and at most 64 along z";
  const int64_t shared_bytes = launch.shared_bytes ? scope.integer(*launch.shared_bytes) : 0;
  if (shared_bytes < 0 || shared_bytes > device.shared_bytes_per_block)
    return "shared_bytes must fit in the GPU's shared memory";
  // Registers and static shared memory may lower this, but are known only once the kernel is loaded.
  if (launch.is_cooperative &&
      grid.count() > device.sm_count * block_limits(device, {block.count(), 1, shared_bytes}).least())
    return "a cooperative grid must fit on the GPU all at once";
  if (launch.cluster.empty()) return std::nullopt;
  const Extent cluster = extent_of(launch.cluster, scope);
  if (!is_within(cluster, 1, {8, 8, 8}) || cluster.count() > 8) return "a cluster must have 1 to 8 blocks";
  if (cluster.count() > 1 && device.architecture < 90) return "clusters need sm_90 or later";
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
    return "a grid must be whole clusters";
  return std::nullopt;
}

}  // namespace

KernelTemplate::KernelTemplate(const Manifest& manifest, const Settings& sizes, const DeviceFacts& device,
                               Settings interface)
    : manifest_(manifest),
      device_(device),
      interface_(std::move(interface)),
      scope_(manifest.vocabulary, device, sizes) {}

Objection KernelTemplate::why_invalid(const Config& config) const {
  for (const auto& [name, value] : interface_) {
    if (*find_value(config, name) != value) return "its interface parameters have other values than those bound";
  }
  Scope scope = scope_.with(config);
  const Objection objection = first_objection(scope);
  if (objection) {
    charge_rejection(scope);
  } else {
    fruitless_steps_.store(0, std::memory_order_relaxed);
  }
  return objection;
}

void KernelTemplate::charge_rejection(const Scope& scope) const {
  const auto& [steps, most_steps, costliest] = scope.cost();
  if (steps <= cheap_check_steps) return;
  fruitless_steps_ += steps - cheap_check_steps;
  if (fruitless_steps_ <= most_fruitless_steps) return;
  costliest->place.refuse(
      fmt::format("no valid config was found in {} steps, because `{:.200}` takes {} steps for one config; simplify "
                  "it, or start each parameter's values with those of a valid config",
                  most_fruitless_steps, costliest->text, most_steps));
}

Objection KernelTemplate::first_objection(Scope& scope) const {
  for (const auto& [formula, objection] : manifest_.constraints) {
    if (!expression::is_true(scope.value(formula))) return objection;
  }
  return why_beyond_limits(manifest_.candidate, scope);
}

std::vector<std::string_view> KernelTemplate::objections(const Config& config) const {
  const Objection first = why_invalid(config);
  if (!first) return {};
  std::vector<std::string_view> all{*first};
  Scope scope = scope_.with(config);
  try {
    for (const auto& [formula, objection] : manifest_.constraints) {
      if (objection != *first && !expression::is_true(scope.value(formula))) all.emplace_back(objection);
    }
    if (const Objection last = why_beyond_limits(manifest_.candidate, scope); last && last != first)
      all.push_back(*last);
  } catch (const Failure&) {
    return all;  // The formula that threw is guarded by a constraint that already failed.
  }
  charge_rejection(scope);
  return all;
}

Objection KernelTemplate::why_beyond_limits(const Routine& routine, Scope& scope) const {
  for (const LaunchSpec& launch : routine.launches) {
    const Extent grid = extent_of(launch.grid, scope);
    if (!is_within(grid, 0, {INT32_MAX, 65535, 65535}))
      return "a grid must have 0 to 2^31-1 blocks along x, and 0 to 65535 along y and z";
    if (grid.count() == 0) continue;
    if (const Objection objection = why_unlaunchable(launch, grid, scope, device_)) return objection;
    for (const size_t index : launch.arguments) {
      if (const Objection objection = why_unpassable(manifest_.arguments[index], scope)) return objection;
    }
  }
  return std::nullopt;
}

Objection KernelTemplate::why_unpassable(const ArgumentSpec& argument, Scope& scope) const {
  if (argument.kind == ArgumentSpec::Kind::Computed && !scalar_bits(argument, scope))
    return "the value of a scalar must fit in its type";
  if (argument.kind == ArgumentSpec::Kind::Map)
    return why_unencodable(tensor_map_of(manifest_, argument, scope), device_);
  if (!offset_of(manifest_, argument.pointer, scope)) return argument.pointer.objection;
  for (const StructLayout::Member& member : argument.layout.members) {
    if (const Objection objection = why_unpassable(manifest_.arguments[member.argument], scope)) return objection;
  }
  return std::nullopt;
}

// The files of `verify_shapes` count too, since a winner's range rests on them. So do those of all interface values.
std::string KernelTemplate::data_hash() const {
  if (!manifest_.data_hashes) return {};
  std::vector scopes{scope_};
  for (const Settings& sizes : manifest_.verify_shapes.value_or(std::vector<Settings>()))
    scopes.emplace_back(manifest_.vocabulary, device_, sizes);
  std::string all;
  std::vector<const Pattern*> names;
  for (const ArgumentSpec& argument : manifest_.arguments)
    std::ranges::copy(argument.contents.files(), std::back_inserter(names));
  if (names.empty()) return {};
  Config config = first_values();
  for (const Settings& interface : manifest_.vocabulary.interface_values()) {
    for (const auto& [name, value] : interface) set_value(config, name, value);
    for (const Scope& of_shape : scopes) {
      Scope scope = of_shape.with(config);
      for (const Pattern* name : names) all += manifest_.data_hashes->of(scope.text(*name));
    }
  }
  return all.empty() ? "" : hash_text(all);
}

Plan KernelTemplate::plan_of(const Routine& routine, const Config& config) const {
  return make_plan(manifest_, routine, scope_.with(config), device_);
}

Config KernelTemplate::first_values() const {
  Config config;
  for (const auto& [name, values] : parameters()) config.push_back({name, values[0]});
  for (const auto& [name, value] : interface_) set_value(config, name, value);
  return config;
}

std::optional<Config> KernelTemplate::default_config() const {
  if (Config first = first_values(); !why_invalid(first)) return first;
  std::vector<Parameter> allowed = parameters();
  for (const auto& [name, value] : interface_) std::ranges::find(allowed, name, &Parameter::name)->values = {value};
  const ParameterGrid grid(*this, allowed);
  if (const auto repaired = grid.repair(grid.nearest(first_values()), {16})) return grid.config(*repaired);
  constexpr int most_draws = 100'000;
  Cursor cursor(grid);
  Shuffle shuffle(grid.size(), 0);
  std::optional<uint64_t> index;
  for (int draws = 0; draws < most_draws && (index = shuffle.next()); ++draws) {
    if (!cursor.why_invalid(*index)) return grid.config(*index);
  }
  return std::nullopt;
}

std::vector<Config> KernelTemplate::defaults() const {
  const std::optional<Config> own = default_config();
  if (!own) return {};
  std::vector<Config> all{*own};
  if (*own == first_values()) return all;
  for (const Settings& sizes : sample_shapes(manifest_)) {
    try {
      const std::optional<Config> its = KernelTemplate(manifest_, sizes, device_, interface_).default_config();
      if (its && std::ranges::count(all, *its) == 0 && !why_invalid(*its)) all.push_back(*its);
    } catch (const Failure&) {
      continue;  // The manifest was not written for such a shape.
    }
  }
  return all;
}

Config KernelTemplate::required_default() const {
  const std::optional<Config> config = default_config();
  if (!config) refuse_input("no config is valid for this shape and GPU");
  return *config;
}

Plan KernelTemplate::default_plan_of(const Routine& routine, const char* title) const {
  const Config config = required_default();
  Scope scope = scope_.with(config);
  if (const Objection objection = why_beyond_limits(routine, scope))
    routine.launches[0].place.refuse(fmt::format("{} cannot run on this shape: {}", title, *objection));
  return plan_of(routine, config);
}

Plan KernelTemplate::reference() const {
  return manifest_.reference ? default_plan_of(*manifest_.reference, "the reference") : plan(required_default());
}

Plan KernelTemplate::check() const { return default_plan_of(manifest_.check.value(), "the check"); }

std::vector<Settings> sample_shapes(const Manifest& manifest) {
  std::vector<Settings> shapes = manifest.verify_shapes.value_or(std::vector<Settings>());
  if (manifest.default_shape) shapes.push_back(*manifest.default_shape);
  for (const int64_t size : {1024, 96, 48, 40, 36, 34, 33, 1}) {
    Settings& sizes = shapes.emplace_back();
    for (const std::string& name : manifest.vocabulary.sizes()) sizes.push_back({name, size});
  }
  return shapes;
}

}  // namespace autotune::manifest
