#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/format.hpp"
#include "cli/json.hpp"

namespace autotune {

void run_merge(const Invocation& invocation) {
  try {
    for (const std::string& file : invocation.files) db::require_mergeable(file);
  } catch (const db::Error& error) {
    throw Failure(Cause::BadInput, fmt::format("{}; nothing was merged", error.what()));
  }
  db::Database database = open_to_write(invocation.out, "--out");
  for (const std::string& file : invocation.files) database.absorb(file);

  const size_t winners = database.winners().size();
  if (invocation.json)
    return print_json({{"database", invocation.out}, {"merged", invocation.files}, {"winners", winners}});
  fmt::print("Merged {} into {}, which now holds {}\n", format_count(invocation.files.size(), "file"), invocation.out,
             format_count(winners, "winner"));
}

}  // namespace autotune
