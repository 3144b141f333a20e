#include "cli/problems/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>
#include <fstream>
#include <optional>

#include "cli/format.hpp"
#include "core/failure.hpp"
#include "core/text.hpp"

namespace autotune {
namespace {

/// Comments become empty, so that every line keeps its number.
std::vector<std::string> read_lines(const std::string& path, int64_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse_input(std::generic_category().message(errno));
  std::string text;
  for (std::string block(1 << 16, '\0'); file && std::ssize(text) <= most_bytes;) {
    if (file.read(block.data(), std::ssize(block)).bad()) refuse_input(std::generic_category().message(errno));
    text.append(block, 0, static_cast<size_t>(file.gcount()));
  }
  if (text.find('\0') != std::string::npos) refuse_input("it is not UTF-8 text; save it as CSV in UTF-8");
  if (std::ssize(text) > most_bytes)
    refuse_input(fmt::format("it is larger than {}; split it", format_bytes(most_bytes)));
  boost::erase_all(text, "\xEF\xBB\xBF");
  boost::replace_all(text, "\r\n", "\n");
  std::vector<std::string> lines;
  boost::split(lines, text, [](char letter) { return letter == '\r' || letter == '\n'; });
  for (std::string& line : lines) {
    // What a spreadsheet saves for a formula that failed is no comment.
    const auto starts_line = [&](const char* error) { return line.starts_with(error); };
    const std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"};
    if (line.starts_with('#') && std::ranges::none_of(errors, starts_line)) line.clear();
  }
  return lines;
}

/// Trimmed, and without empty ones at the end.
Cells split_cells(const std::string& line, char separator) {
  using Splitter = boost::escaped_list_separator<char>;
  Cells cells;
  for (const std::string& cell : boost::tokenizer<Splitter>(line, Splitter('\0', separator, '"'))) {
    cells.push_back(boost::trim_copy_if(cell, [](char letter) { return letter == ' ' || letter == '\t'; }));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string as_column_name(const std::string& cell) {
  std::string name = lower_case(cell);
  std::ranges::replace_if(
      name, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  return name;
}

/// Nothing for a title, or whatever else stands above the header.
std::optional<CsvHeader> as_header(const std::string& line, const CsvFormat& format) {
  for (const char separator : {',', ';', '\t'}) {
    CsvHeader header{split_cells(line, separator), {}, separator};
    std::ranges::transform(header.spellings, std::back_inserter(header.columns), as_column_name);
    const auto is_there = [&](const std::string& name) { return std::ranges::count(header.columns, name) > 0; };
    if (!std::ranges::all_of(format.required_columns, is_there)) continue;
    if (header.columns.size() > 1024) refuse_input("it has more than 1024 columns");
    for (size_t i = 0; i < header.columns.size(); ++i) {
      if (!header.is_ignored(i) && std::ranges::count(header.columns, header.columns[i]) > 1) {
        refuse_input(fmt::format("there are two columns '{}'", header.columns[i]));
      }
    }
    return header;
  }
  return std::nullopt;
}

/// Empty for a blank row.
Cells as_row(const std::string& line, const CsvHeader& header) {
  if (std::ranges::count(line, '"') % 2 != 0) refuse_input("a quote is not closed; keep each row on one line");
  Cells cells = split_cells(line, header.separator);
  // Files that were joined repeat their header.
  if (cells.empty() || std::ranges::equal(cells, header.columns, {}, as_column_name)) return {};
  if (cells.size() > header.columns.size()) {
    refuse_input(fmt::format("it has {} cells, and the header only {}; a cell that holds '{}' needs quotes",
                             cells.size(), header.columns.size(), header.separator));
  }
  cells.resize(header.columns.size());
  return cells;
}

}  // namespace

void read_csv(const std::string& path, const CsvFormat& format, const std::function<void(const CsvHeader&)>& on_header,
              const std::function<void(const CsvHeader&, const Cells&, size_t line)>& on_row) {
  std::optional<CsvHeader> header;
  bool has_rows = false;
  size_t line = 0;
  try {
    for (const std::string& text : read_lines(path, format.most_bytes)) {
      ++line;
      if (!header) {
        header = as_header(text, format);
        if (header) on_header(*header);
      } else if (const Cells cells = as_row(text, *header); !cells.empty()) {
        on_row(*header, cells, line);
        has_rows = true;
      }
    }
  } catch (const Failure& failure) {
    refuse_input(fmt::format("{}{}: {}", path, line > 0 ? fmt::format(":{}", line) : "", failure.what()));
  }
  if (!header) {
    refuse_input(
        fmt::format("{}: it has no header. One line must name the columns, between commas, semicolons or tabs, "
                    "and among them {}",
                    path, fmt::join(format.required_columns, ", ")));
  }
  if (!has_rows) refuse_input(path + ": it has no rows below its header");
}

void refuse_if_totals(const std::string& cell) {
  if (lower_case(cell) == "total") refuse_input("a row of totals is not one to tune; delete it, or change the word");
}

}  // namespace autotune
