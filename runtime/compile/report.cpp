#include "compile/report.hpp"

namespace autotune {
namespace {

/// The number before `label` in ptxas's report, which leaves out what is zero.
int64_t reported(std::string_view log, std::string_view label) {
  const size_t end = log.rfind(label);
  if (end == std::string_view::npos) return 0;
  const size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
  return parse_integer(log.substr(start, end - start)).value_or(0);
}

/// The part of ptxas's report that is about one of several kernels.
std::string_view section_of(std::string_view log, const std::string& symbol) {
  const size_t start = log.find("Compiling entry function '" + symbol + "'");
  return start == std::string_view::npos ? log : log.substr(start, log.find("Compiling entry", start + 1) - start);
}

}  // namespace

Resources reported_resources(std::string_view log, const std::string& symbol) {
  const std::string_view report = section_of(log, symbol);
  return {reported(report, " registers"), reported(report, " bytes spill stores"), reported(report, " bytes smem")};
}

std::vector<std::string> reported_errors(std::string_view log) {
  std::vector<std::string> lines = split(log, "\n");
  // Indented lines quote the source.
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with(' ') || (line.find(" error: ") == std::string::npos && !line.starts_with("ptxas error") &&
                                     !line.starts_with("ptxas fatal"));
  });
  return lines;
}

bool reports_overload(std::string_view log) {
  return log.find("cannot determine which instance of") != std::string_view::npos;
}

}  // namespace autotune
