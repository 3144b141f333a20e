#include "replay/recording_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "replay/recorded_results.hpp"
#include "replay/recording_builder.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "workload/csv.hpp"

namespace autotune {
namespace {

constexpr const char* time_column = "time_ms";

class RecordingReader {
 public:
  void read_header(const CsvHeader& header) {
    for (size_t i = 0; i < header.columns.size(); ++i) {
      if (header.is_ignored(i)) continue;
      header.require_unique(i);
      if (header.columns[i] != time_column) builder.add_parameter(header.spellings[i]);
    }
    if (builder.recording.parameters.empty()) refuse_input("it has no column for a parameter");
  }

  void read_row(const CsvHeader& header, const Cells& cells, size_t line) {
    Recording::Row row;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (header.columns[i] == time_column) {
        row.time = read_time(cells[i], header.separator);
      } else if (!header.is_ignored(i)) {
        row.choices.push_back(read_choice(row.choices.size(), cells[i]));
      }
    }
    if (const auto [first, is_new] = lines_.emplace(row.choices, line); !is_new) {
      refuse_input(fmt::format("line {} has the same config; keep one row for each", first->second));
    }
    builder.recording.rows.push_back(std::move(row));
  }

  RecordingBuilder builder;

 private:
  uint32_t read_choice(size_t which, const std::string& cell) {
    if (cell.empty()) refuse_input(builder.recording.parameters[which].name + " is missing; only time_ms may be empty");
    refuse_if_totals(cell);
    return builder.choose(which, cell, "; if it is no parameter, start its name with _");
  }

  std::optional<Seconds> read_time(const std::string& cell, char separator) {
    // Other tuners write a word, such as RuntimeFailedConfig, for a config that failed.
    if (cell.empty() || std::isalpha(static_cast<unsigned char>(cell[0])) != 0) return std::nullopt;
    // Where commas do not separate cells they may be decimal ones, but not in a file that has decimal points too.
    std::string text = cell;
    if (const size_t mark = text.find_first_of(separator == ',' ? "." : ".,"); mark != std::string::npos) {
      if (std::exchange(decimal_mark_, text[mark]) == (text[mark] == '.' ? ',' : '.')) {
        refuse_input(fmt::format("time_ms is '{}', but other times have another decimal mark", cell));
      }
      text[mark] = '.';
    }
    double milliseconds = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), milliseconds);
    if (error != std::errc() || end != text.data() + text.size() || !std::isnormal(milliseconds) || milliseconds < 0) {
      refuse_input(
          fmt::format("time_ms is '{}'; it must be a positive number without thousands separators, or empty or a word "
                      "if the config failed",
                      cell));
    }
    return Seconds(milliseconds / 1000);
  }

  std::map<std::vector<uint32_t>, size_t> lines_;
  char decimal_mark_ = 0;
};

Recording read_csv_recording(const std::string& path) {
  RecordingReader reader;
  read_csv(path, {{time_column}, 64 << 20}, std::bind_front(&RecordingReader::read_header, &reader),
           std::bind_front(&RecordingReader::read_row, &reader));
  return std::move(reader.builder.recording);
}

}  // namespace

Recording read_recording(const std::string& path) {
  const std::string name = lower_case(path);
  Recording recording =
      name.ends_with(".json") || name.ends_with(".json.gz") ? read_recorded_results(path) : read_csv_recording(path);
  if (std::ranges::none_of(recording.rows, [](const Recording::Row& row) { return row.time.has_value(); }))
    refuse_input(path + ": no row has a time");
  return recording;
}

}  // namespace autotune
