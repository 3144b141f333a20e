#include "cli/arguments/common.hpp"

#include <fmt/core.h>

#include "support/failure.hpp"

namespace autotune {
namespace {

/// Colons separate databases, so run-14:52.db would make a command write to the file run-14.
void refuse_colon_in_name(const DatabaseList& databases, bool writes) {
  const std::vector<std::filesystem::path>& paths = databases.paths;
  if (paths.size() < 2) return;
  const auto is_missing = [](const std::filesystem::path& path) {
    std::error_code unknown;
    return !exists(path, unknown) && !unknown;
  };
  const bool is_flag = databases.origin == DatabaseList::Origin::Caller;
  const auto refuse = [&](const std::string& cause) {
    refuse_input(
        fmt::format("{}. A colon in {} separates databases, so {} would be the first. If it is part of a file's name, "
                    "choose a name without one, or make a symbolic link",
                    cause, is_flag ? "--db" : "AUTOTUNE_DB", paths[0].string()));
  };
  if (!writes && !is_flag) return;
  std::string joined = paths[0];
  for (const std::filesystem::path& path : std::span(paths).subspan(1)) {
    joined += ":" + path.string();
    if (!is_missing(joined) && (is_missing(paths[0]) || is_missing(path))) refuse(joined + " cannot be named");
  }
  // AUTOTUNE_DB may list a database that does not exist yet, so there the first name must look cut short as well.
  if (!writes || !(is_flag || (is_missing(paths[0]) && !paths[0].string().ends_with(".db")))) return;
  if (is_missing(paths[1])) refuse(paths[1].string() + ": no such file");
}

}  // namespace

std::filesystem::path CommonOptions::first_database() const {
  if (databases().paths.empty()) refuse_input("there is no home folder to keep the database in; name one with --db");
  return databases().paths[0];
}

std::unique_ptr<db::HostClaim> CommonOptions::claim_first_database() const {
  refuse_colon_in_name(databases(), true);
  if (databases().origin != DatabaseList::Origin::Default || !db::is_on_network(first_database())) return nullptr;
  try {
    return std::make_unique<db::HostClaim>(first_database());
  } catch (const db::Error& error) {
    refuse_input(
        fmt::format("{}. Give this host a database of its own with --db FILE or AUTOTUNE_DB, and join them with "
                    "`autotune db merge`",
                    error.what()));
  }
}

void refuse_unused_db_flag() { refuse_input("--db has no use here, since the databases are named without it"); }

void add_common_options(OptionList& options, bool has_json) {
  options.one("db", "FILE", "the database, or several separated by colons; tuning writes to the first");
  if (has_json) options.flag("json", "print the results as JSON");
  options.flag("help,h", "print this help");
  options.flag("version", "print the version");
}

CommonOptions read_common_options(const Flags& flags, const Environment& environment) {
  CommonOptions common{environment, flags.quoted("db"), flags.has("json")};
  if (flags.has("db")) {
    name_databases(common.environment.databases, flags.text("db"), DatabaseList::Origin::Caller);
    if (common.databases().paths.empty()) refuse_input("--db needs a file's name");
  }
  refuse_colon_in_name(common.databases(), false);
  return common;
}

}  // namespace autotune
