#pragma once

#include "cli/arguments/flags.hpp"
#include "dispatch/environment.hpp"
#include "network.hpp"

namespace autotune {

struct CommonOptions {
  Environment environment;  // Includes the databases of --db.
  std::string db_flag;      // For the commands that a message suggests. Empty without --db.
  bool json = false;

  const DatabaseList& databases() const { return environment.databases; }

  /// Throws a BadInput failure if there is none.
  std::filesystem::path first_database() const;

  /// Claims the first database for writing if it is the default one and on a network file system; otherwise returns
  /// null. Throws a BadInput failure if another host is writing it, or if its name may be mistyped.
  [[nodiscard]] std::unique_ptr<db::HostClaim> claim_first_database() const;
};

[[noreturn]] void refuse_unused_db_flag();

void add_common_options(OptionList& options, bool has_json);
CommonOptions read_common_options(const Flags& flags, const Environment& environment);

}  // namespace autotune
