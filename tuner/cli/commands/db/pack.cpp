#include "ship/pack.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/arguments/filter.hpp"
#include "cli/arguments/gpus.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/commands/output.hpp"
#include "compile/binary_source.hpp"
#include "compile/nvcc.hpp"
#include "operations.hpp"
#include "process/interrupt.hpp"
#include "select/keys.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "text/format.hpp"
#include "text/json.hpp"

namespace autotune {
namespace {

struct PackOptions {
  Filter filter;
  std::string out;
  CompilerOptions compilers;
  DatabaseList databases;
  std::vector<DeviceFacts> typical_gpus;
  bool all_architectures = false;
};

void add_pack_options(OptionList& options) {
  options.many("gpu", "NAME", "a GPU in the databases, by any unique part of its name");
  options.many("arch", "ARCH", "untuned GPUs of these architectures, such as sm_80, or all");
  options.many("kernel", "FILE", "pack only these kernels, by their manifests; built in: " + built_in_names());
  add_problem_filters(options);
  options.flag("no-shipped", "leave out the shipped winners");
  add_compiler_options(options);
  options.one("out", "FILE", "the pack to make or replace");
}

PackOptions read_pack_options(const Flags& flags, const CommonOptions& common) {
  if (!flags.has("out")) refuse_input("--out needs a file's name, as in: autotune db pack --out kernels.db");
  PackOptions options{read_filter(flags, common.databases(), BareNames::Loaded), flags.path("out"),
                      read_compiler_options(flags), common.databases()};
  if (flags.has("no-shipped")) options.databases.shipped.clear();
  for (const std::string& names : flags.all("arch")) {
    for (const std::string& name : split(names, ", ")) {
      options.all_architectures |= lower_case(name) == "all";
      const std::vector<DeviceFacts> meant =
          lower_case(name) == "all" ? typical_devices() : std::vector{typical_device(name)};
      std::ranges::copy(meant, std::back_inserter(options.typical_gpus));
    }
  }
  return options;
}

namespace fs = std::filesystem;

/// A pack must not go without the winners of a database that cannot be read.
Winners read_every_winner(DatabaseList databases) {
  if (databases.origin == DatabaseList::Origin::Default)
    std::erase_if(databases.paths, [](const fs::path& path) { return !exists(path); });
  databases.origin = DatabaseList::Origin::Caller;
  return read_winners(databases);
}

std::vector<DeviceFacts> devices_to_pack(const PackOptions& options, const Compiler& compiler, const Winners& winners) {
  std::vector<DeviceFacts> devices = options.typical_gpus;
  std::erase_if(devices, [&](const DeviceFacts& device) {
    if (!options.all_architectures || compiler.knows(architecture_name(device))) return false;
    note(fmt::format("Leaving out {}, which {} does not know", architecture_name(device), compiler.name()));
    return true;
  });
  for (const std::string& part : options.filter.gpus) devices.push_back(stored_gpu(part, winners));
  if (!devices.empty()) return devices;
  for (const auto& [label, gpu] : stored_gpus(winners)) devices.push_back(facts_of(gpu));
  if (devices.empty()) refuse_input("the databases hold no GPU; name an architecture, as in --arch sm_90a");
  return devices;
}

PackOrder order_of(const Filter& filter, std::vector<DeviceFacts> devices) {
  PackOrder order{std::move(devices)};
  std::set<std::string> types;
  for (const Case& each : filter.workload.distinct()) {
    order.workload.push_back(each.problem());
    types.insert(each.name().input_type);
  }
  order.wants = [&filter, types](const Problem& problem) {
    if (types.empty()) return problem.variant.empty() || filter.keeps_variant(problem);
    return types.contains(filter.kernels.operation_for(problem).printed_name(problem).input_type);
  };
  return order;
}

Operations operations_to_pack(const Filter& filter, const Winners& winners) {
  const Kernels& kernels = filter.kernels;
  Operations operations;
  std::ranges::transform(kernels.names, std::back_inserter(operations), std::bind_front(&Kernels::find, &kernels));
  if (!operations.empty()) return operations;
  std::set<std::string> stored;
  for (const StoredWinner& each : winners.all()) stored.insert(each.winner.key.operation);
  for (const StoredCalibration& each : winners.calibrations()) stored.insert(each.row.operation);
  for (const Operation* operation : built_in_operations()) {
    if (stored.erase(std::string(operation->name())) > 0 || operation == &default_operation() ||
        std::ranges::count(filter.workload.cases, operation, &Case::operation) > 0)
      operations.push_back(operation);
  }
  if (!stored.empty())
    note(fmt::format("Leaving out {}; --kernel packs a kernel of your own", fmt::join(stored, ", ")));
  return operations;
}

db::Database start_pack(const fs::path& out) {
  try {
    if (std::error_code unknown;
        exists(out, unknown) && !is_empty(out) && !db::Database::open_to_read(out).pack_label()) {
      throw db::Error(out.string() + ": it is not a pack");
    }
    return db::Database::create_temporary(absolute(out).parent_path());
  } catch (const db::Error& error) {
    refuse_input(fmt::format("{}. --out names a new file, or a pack to replace", error.what()));
  }
}

std::vector<db::PackedKernel> build_all(const std::vector<Kernel>& kernels, Builder& builder) {
  std::vector<std::shared_future<Build>> builds;
  builds.reserve(kernels.size());
  for (const Kernel& kernel : kernels) builds.push_back(builder.submit(kernel));
  std::vector<db::PackedKernel> packed;
  const Clock::time_point started_at = Clock::now();
  Clock::time_point noted_at = started_at;
  for (const Kernel& kernel : kernels) {
    const Build& build = builds[packed.size()].get();
    throw_if_interrupted();
    if (!build.succeeded()) {
      throw Failure(Cause::Compiler,
                    fmt::format("{} does not compile for {}:\n{}", kernel.entry, kernel.architecture, build.log));
    }
    packed.push_back(to_packed(kernel, build.cubin));
    if (Clock::now() - noted_at < Seconds(5)) continue;
    noted_at = Clock::now();
    const Seconds each = (noted_at - started_at) / packed.size();
    note(fmt::format("  {} of {}; about {} left", packed.size(), kernels.size(),
                     format_duration(each * (kernels.size() - packed.size()))));
  }
  return packed;
}

void run_pack(const Flags& flags, const CommonOptions& common) {
  const PackOptions options = read_pack_options(flags, common);
  const Winners winners = read_every_winner(options.databases);
  const Compiler compiler(common.environment.compiler);
  const PackOrder order = order_of(options.filter, devices_to_pack(options, compiler, winners));
  catch_interrupts();
  db::Database pack = start_pack(options.out);
  refuse_to_replace_input(common.databases(), options.filter, options.out);
  const Operations operations = operations_to_pack(options.filter, winners);
  size_t invalid = 0;
  for (const Operation* operation : operations) {
    add_calibrations(pack, *operation, order, winners);
    invalid += add_winners(pack, *operation, order, winners);
  }
  for (const KernelPointer& kernel : options.filter.kernels.manifests) add_manifest(pack, *kernel);
  if (invalid > 0)
    note(fmt::format("Leaving out {}; `autotune db list --stale` names them",
                     format_count(invalid, "winner") + " that cannot run"));
  const Winners packed = read_winners({{pack.path()}, DatabaseList::Origin::Caller});
  std::vector<Kernel> kernels;
  std::set<std::string> ids;  // Operations may share kernels.
  for (const Operation* operation : operations) {
    const std::vector<Kernel> its = choose_kernels(*operation, order, packed);
    if (its.empty())
      refuse_input(
          fmt::format("no valid config of {} was found to pack; name its shapes with --workload", operation->name()));
    std::ranges::copy_if(its, std::back_inserter(kernels),
                         [&](const Kernel& each) { return ids.insert(each.id()).second; });
  }
  // An older NVRTC does not know the newest GPUs, which then go without their last resort.
  std::erase_if(kernels, [&](const Kernel& kernel) {
    const auto is_for = [&](const DeviceFacts& device) {
      return kernel.architecture.starts_with(architecture_name(device));
    };
    return !compiler.knows(kernel.architecture) && std::ranges::none_of(order.devices, is_for);
  });

  std::vector<std::string> names;
  Json gpus = Json::array();
  for (const DeviceFacts& device : order.devices) {
    names.push_back(device.name);
    gpus.push_back(gpu_json(device));
  }
  note(fmt::format("Packing {} for {}", format_count(kernels.size(), "kernel"), fmt::join(names, ", ")));
  const std::vector<db::PackedKernel> built = build_all(kernels, *options.compilers.start_pool(compiler));
  CompilerNames compilers(compiler.name());
  for (const db::PackedKernel& kernel : built) compilers.add(kernel.cubin);
  note("Compiled with " + compilers.text());
  // The label gives the CUDA version that the driver must have, and nvcc's is never later than NVRTC's.
  pack.make_pack({compiler.name(), describe_sources(kernels)}, built);
  // A program that has the old pack open goes on reading that.
  fs::permissions(pack.path(), fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read);
  fs::rename(pack.path(), options.out);

  const auto bytes = static_cast<int64_t>(fs::file_size(options.out));
  if (common.json) {
    return print_json({{"database", options.out},
                       {"gpus", gpus},
                       {"compiler", compilers.text()},
                       {"winners", packed.all().size()},
                       {"calibrations", packed.calibrations().size()},
                       {"kernels", kernels.size()},
                       {"bytes", bytes}});
  }
  const std::string calibrations =
      packed.calibrations().empty() ? "" : ", " + format_count(packed.calibrations().size(), "calibration");
  fmt::print("Packed {} and {} into {} ({})\n", format_count(packed.all().size(), "winner") + calibrations,
             format_count(kernels.size(), "kernel"), options.out, format_bytes(bytes));
}

}  // namespace

constinit const CommandSpec pack_command{
    "db pack",
    "Usage: autotune db pack --out FILE [--gpu NAME] [options]\n"
    "Makes one read-only file of winners, portfolios and their binaries, with which the library needs only the\n"
    "driver. It needs no GPU. Without --gpu or --arch it serves every stored GPU.\n",
    add_pack_options, run_pack};

}  // namespace autotune
