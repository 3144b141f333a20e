#include <fmt/core.h>

#include <fstream>
#include <iostream>

#include "cli/commands/commands.hpp"
#include "cli/format.hpp"
#include "cli/json.hpp"
#include "core/failure.hpp"
#include "ship/text_form.hpp"

namespace autotune {
namespace {

bool is_sqlite_file(const std::string& path) {
  std::string start(13, ' ');
  if (std::error_code unknown; std::filesystem::is_regular_file(path, unknown)) {
    std::ifstream(path).read(start.data(), std::ssize(start));
  }
  return start == "SQLite format";
}

}  // namespace

void run_export(const Invocation& invocation) {
  const std::string& out = invocation.out;
  if (is_sqlite_file(out)) refuse_input(out + " is a database; --out names the text to write, and --db what to export");
  first_database(invocation);
  const db::Database chosen = copy_of(invocation.environment.databases.paths,
                                      {std::bind_front(&Filter::keeps, &invocation.filter), invocation.winners_only});
  bool is_empty = true;
  chosen.for_each_key("", [&](const db::Key& /*key*/) { is_empty = false; });
  if (is_empty) refuse_input("no stored problem matches; nothing was written");
  // It stays open, and is not left behind if the reader of a pipe ends this process.
  std::filesystem::remove(chosen.path());
  if (out.empty()) return write_text(chosen, std::cout);

  std::ofstream file(out, std::ios::binary);
  if (!file) refuse_input(fmt::format("{}: {}", out, std::generic_category().message(errno)));
  write_text(chosen, file);
  if (!file.flush()) throw std::system_error(errno, std::generic_category(), "cannot write " + out);
  const size_t winners = chosen.winners().size();
  if (invocation.json) return print_json({{"file", out}, {"winners", winners}});
  fmt::print("Exported {} to {}\n", format_count(winners, "winner"), out);
}

}  // namespace autotune
