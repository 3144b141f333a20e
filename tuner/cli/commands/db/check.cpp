#include <fmt/format.h>

#include "api/kernel_call.hpp"
#include "cli/arguments/kernels.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "compile/binary_source.hpp"
#include "operations.hpp"
#include "select/keys.hpp"
#include "select/verified.hpp"
#include "ship/freshness.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"
#include "text/json.hpp"

namespace autotune {
namespace {

struct CheckOptions {
  Kernels kernels;
  std::vector<std::filesystem::path> paths;
};

void add_check_options(OptionList& options) {
  options.many("kernel", "FILE", "also judge the rows and packs of these manifests' kernels");
}

CheckOptions read_check_options(const Flags& flags, const CommonOptions& common) {
  if (flags.has("db") && !flags.files().empty()) refuse_unused_db_flag();
  CheckOptions options{read_kernels(flags, common.databases()), {flags.files().begin(), flags.files().end()}};
  if (!options.paths.empty()) return options;
  options.paths = common.databases().paths;
  if (common.databases().origin == DatabaseList::Origin::Default) {
    std::erase_if(options.paths, [](const std::filesystem::path& path) { return !exists(path); });
    std::ranges::copy(common.databases().shipped_paths(), std::back_inserter(options.paths));
  }
  return options;
}

struct Examination {
  size_t winners = 0;
  size_t calibrations = 0;
  std::array<size_t, 3> by_freshness{};
  size_t unverified = 0;          // The stale winners of users' kernels, which no longer run.
  std::optional<size_t> kernels;  // Set only for a pack.
  int64_t version = 0;
  std::string fault;
};

void check_pack(const db::Database& pack, const db::PackLabel& label, Examination& found) {
  const std::vector<std::string> ids = pack.kernel_ids();
  found.kernels = ids.size();
  std::optional<std::string> cause = why_outdated(label, driver_version());
  const auto is_sound = [&](const std::string& id) { return is_whole(pack.kernel(id).value()); };
  if (!cause && !std::ranges::all_of(ids, is_sound))
    cause = "a kernel in it is damaged; make it again with `autotune db pack`";
  if (cause) throw db::Error(fmt::format("{}: {}", pack.path().string(), *cause));
}

/// A kernel that is loaded from a pack by name runs the packed source, whatever has been edited since.
void require_current_sources(const db::Database& pack, const manifest::Manifest& current) {
  const std::vector<SourceFile>& files = current.bundle.files;
  std::vector<db::PackedSource> packed = pack.sources(current.name);
  if (!packed.empty()) packed[0].name = files[0].name;  // The manifest's file may have been renamed.
  for (const auto& [name, text] : packed) {
    const auto found = std::ranges::find(files, name, &SourceFile::name);
    if (found != files.end() && found->text == text) continue;
    throw db::Error(fmt::format("{}: {} has changed since {} was packed; make the pack again with `autotune db pack`",
                                pack.path().string(), name, current.name));
  }
}

void add_packed_kernels(const std::filesystem::path& path, const db::Database& pack, Kernels& known) {
  for (const std::string& name : pack.packed_operations()) {
    try {
      known.manifests.push_back(std::make_shared<const manifest::KernelOperation>(packed_manifest(pack, name)));
    } catch (const Failure& failure) {
      throw db::Error(fmt::format("{}: its kernel {} cannot be read: {}", path.string(), name, failure.what()));
    }
  }
}

Examination examine(const std::filesystem::path& path, Kernels known, Verifications verifications) {
  Examination found;
  try {
    db::roll_back_hot_journal(path);
    db::require_mergeable(path);
    const db::Database database = db::Database::open_to_read(path);
    found.version = database.version();
    database.check();
    if (database.pack_label()) {
      for (const KernelPointer& kernel : known.manifests) require_current_sources(database, kernel->manifest());
    }
    add_packed_kernels(path, database, known);
    for (const db::Winner& winner : database.winners()) {
      ++found.winners;
      const Operation& operation = known.operation_for(problem_of(winner.key));
      const std::optional<db::Freshness> freshness = freshness_of(operation, winner, verifications);
      if (freshness) ++found.by_freshness.at(static_cast<size_t>(*freshness));
      if (freshness == db::Freshness::Stale && operation.verifies_ranges()) ++found.unverified;
      if (const auto rejection = rejection_of(operation, winner, verifications); rejection && found.fault.empty()) {
        found.fault = fmt::format(
            "{}: a winner of {}, {}, never runs, because it failed verification {}. Tune it again, or remove it with "
            "`autotune db prune{}`",
            path.string(), rejection->operation, rejection->config, describe_fault(*rejection),
            find_operation(rejection->operation) != nullptr ? "" : " --kernel");
      }
    }
    for (const db::Calibration& row : database.calibrations()) {
      ++found.calibrations;
      const Operation* operation = find_operation(row.operation);
      if (operation != nullptr)
        StoredCalibration(path, row).portfolio(*operation, [&](const std::string& fault) { found.fault = fault; });
    }
    if (const auto label = database.pack_label()) check_pack(database, *label, found);
  } catch (const db::Error& error) {
    found.fault = error.what();
  }
  return found;
}

std::string describe(const Examination& found) {
  const auto& [current, stale, invalid] = found.by_freshness;
  std::string text =
      (found.unverified > 0 ? "intact, " : "sound, ") + format_holdings(found.winners, found.calibrations);
  if (found.kernels) text += ", " + format_count(*found.kernels, "kernel");
  if (stale > found.unverified) text += fmt::format("; {} stale (still used)", stale - found.unverified);
  if (found.unverified > 0) text += fmt::format("; {} stale (not used until tuned again)", found.unverified);
  if (invalid > 0) text += fmt::format("; {} invalid (passed over)", invalid);
  return stale + invalid > 0 ? text + "; `autotune db list --stale` names them" : text;
}

void run_check(const Flags& flags, const CommonOptions& common) {
  const auto [kernels, paths] = read_check_options(flags, common);
  for (const std::filesystem::path& path : paths) require_file(path);

  // One file's verification may reject another's winner. A file that does not open is reported below.
  const Winners all({paths, DatabaseList::Origin::Default}, ignore_warning);
  Json results = Json::array();
  std::vector<std::string> faults;
  for (const std::filesystem::path& path : paths) {
    const Examination found = examine(path, kernels, all.verifications());
    const auto& [current, stale, invalid] = found.by_freshness;
    results.push_back({{"database", path.string()},
                       {"ok", found.fault.empty()},
                       {"message", found.fault},
                       {"version", found.version},
                       {"calibrations", found.calibrations},
                       {"winners", found.winners},
                       {"stale", stale},
                       {"invalid", invalid},
                       {"kernels", found.kernels ? Json(*found.kernels) : Json()}});
    if (!found.fault.empty()) faults.push_back(found.fault);
    if (found.fault.empty() && !common.json) fmt::print("{}: {}\n", path.string(), describe(found));
  }
  if (common.json) print_json({{"results", results}});
  if (paths.empty()) note("There is no database yet. To make one: autotune --shape 2048x2048x2048");
  if (!faults.empty()) throw Failure(Cause::Internal, fmt::format("{}", fmt::join(faults, "\nautotune: ")));
}

}  // namespace

constinit const CommandSpec check_command{
    "db check",
    "Usage: autotune db check [FILE...] [options]\n"
    "Reads all of each database or pack, and fails if one is damaged or must be made again.\n",
    add_check_options, run_check, CommandSpec::Files::Any};

}  // namespace autotune
