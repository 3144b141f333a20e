#include "workload/workload_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dispatch/recording.hpp"
#include "operations.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "workload/columns.hpp"
#include "workload/tunable_op.hpp"

namespace autotune {
namespace {

constexpr size_t most_cases = 250'000;

class WorkloadReader {
 public:
  WorkloadReader(Operations operations, const FieldValues& flags) : operations_(std::move(operations)), flags_(flags) {
    for (const Operation* operation : operations_) {
      for (const Field& field : operation->fields()) {
        if (!fields_.try_emplace(lower_case(field.name), &field).second) continue;
        if (field.kind == Field::Kind::Size) format_.required_columns.push_back(lower_case(field.name));
        for (const std::string& synonym : split(field.synonyms, " ")) format_.synonyms[synonym] = field.name;
      }
    }
    if (format_.required_columns.empty())
      refuse_input(fmt::format("{} has no sizes, so it takes no --workload", operations_[0]->name()));
  }

  void read(const std::string& path, const Log& warn) {
    file_ = std::make_shared<const std::string>(path);
    const auto on_header = [&](const CsvHeader& header) {
      const Cells skipped = check_columns(header);
      if (skipped.empty()) return;
      warn(fmt::format("{}: ignoring the unknown column{} '{}'", path, skipped.size() > 1 ? "s" : "",
                       fmt::join(skipped, "', '")));
    };
    std::set<std::string> skipped_operators;
    CsvFormat format = format_;
    if (operations_[0] == &default_operation()) format.other = tunable_op_format(skipped_operators);
    read_csv(path, format, on_header, std::bind_front(&WorkloadReader::add_row, this));
    if (!skipped_operators.empty())
      warn(fmt::format("{}: skipping what autotune cannot run: {}", path, fmt::join(skipped_operators, ", ")));
  }

  std::vector<Case> cases;

 private:
  /// Returns the columns that it skips.
  Cells check_columns(const CsvHeader& header) const {
    Cells skipped;
    for (size_t i = 0; i < header.columns.size(); ++i) {
      const std::string& column = header.columns[i];
      if (header.is_ignored(i)) continue;
      const auto field = fields_.find(column);
      if (field == fields_.end() && column != "label" && column != "calls") {
        for (const Operation* operation : operations_) refuse_if_meaningful(column, *operation, header);
        skipped.push_back(header.spellings[i]);
        continue;
      }
      header.require_unique(i);
      if (field == fields_.end() || field->second->kind != Field::Kind::Column) continue;
      if (const std::string whole = column.substr(0, column.rfind('_'));
          whole != column && std::ranges::count(header.columns, whole) > 0)
        refuse_input(fmt::format("keep only one of the columns '{}' and '{}'", whole, column));
    }
    return skipped;
  }

  void add_row(const CsvHeader& header, const Cells& cells, size_t line) {
    std::string label;
    int64_t calls = 0;
    Description description{flags_};
    const Cells& required = format_.required_columns;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string& column = header.columns[i];
      if (cells[i].empty()) {
        if (std::ranges::count(required, column) > 0)
          refuse_input(fmt::format("{} is missing; every row needs {}", column, fmt::join(required, ", ")));
      } else if (column == "label") {
        label = cells[i];
      } else if (column == "calls") {
        calls = parse_integer(plain_digits(cells[i], Rounding::Harmless)).value_or(-1);
        if (calls < 0) refuse_input(fmt::format("calls is '{}'; it must be a whole number, in plain digits", cells[i]));
      } else if (const auto field = fields_.find(column); field != fields_.end()) {
        description.row.emplace_back(field->second->name, plain_digits(cells[i], Rounding::Refused));
      }
    }
    refuse_if_totals(label);
    const Operation& by_flags = operation_for(operations_, flags_);
    const Operation& operation = &by_flags != operations_[0] ? by_flags : operation_for(operations_, description.row);
    for (Case& each : cases_of(operation, operation.read(description))) {
      each.label = label;
      each.file = file_;
      each.line = line;
      each.calls = static_cast<double>(calls);
      add(std::move(each));
    }
    if (cases.size() > most_cases) refuse_input(fmt::format("it makes more than {} problems; split it", most_cases));
  }

  struct Seen {
    size_t first_case;
    std::set<std::string> labels;
  };

  void add(Case each) {
    const auto [seen, is_new] = by_problem_.try_emplace(each.name().text(), Seen{cases.size(), {}});
    each.is_repeat = !is_new;
    each.form = forms_.try_emplace(to_text(each.form->variant), each.form).first->second;
    if (each.is_repeat) cases[seen->second.first_case].calls += each.calls;
    if (seen->second.labels.insert(each.label).second) cases.push_back(std::move(each));
  }

  Operations operations_;
  const FieldValues& flags_;
  CsvFormat format_{.most_bytes = most_workload_bytes};
  std::shared_ptr<const std::string> file_;
  std::map<std::string, const Field*> fields_;
  std::map<std::string, Seen> by_problem_;
  std::map<std::string, std::shared_ptr<const Problem>> forms_;
};

/// The library records the calls of each operation and set of columns in a file of its own, beside the named one.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path, const Operations& operations) {
  std::vector<std::filesystem::path> files;
  for (const Operation* operation : operations)
    std::ranges::move(recordings_of(path, *operation), std::back_inserter(files));
  // The path itself may be the operation's file, as calls.grouped.csv is, with calls.grouped.weights.csv beside it.
  const std::filesystem::path stem = path.stem();
  if (files.empty() && stem.extension() == "." + std::string(operations[0]->name()))
    files = recordings_of(path.parent_path() / (stem.stem().string() + path.extension().string()), *operations[0]);
  if (files.empty()) files.push_back(path);
  return files;
}

}  // namespace

std::vector<Case> read_workload(const std::string& path, const Operations& operations, const FieldValues& flags,
                                const Log& warn) {
  WorkloadReader reader(operations, flags);
  for (const std::filesystem::path& file : files_of(path, operations)) {
    const bool is_named = file.filename() == std::filesystem::path(path).filename();
    if (!is_named) warn(fmt::format("Reading {}, where the library records some calls", file.string()));
    reader.read(is_named ? path : file.string(), warn);
  }
  return std::move(reader.cases);
}

}  // namespace autotune
