#include "workload/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>

#include "support/failure.hpp"
#include "support/text.hpp"
#include "workload/workload.hpp"

namespace autotune {
namespace {

/// A misspelling, or a longer name such as batch_size or input_dtype.
bool is_near(const std::string& column, const std::string& known) {
  return edit_distance(column, known) <= std::max(column.size(), known.size()) / 4 || column.starts_with(known) ||
         column.ends_with("_" + known);
}

}  // namespace

void refuse_if_meaningful(const std::string& column, const Operation& operation, const CsvHeader& header) {
  const auto refuse = [&](std::string_view advice) {
    refuse_input(fmt::format("unknown column '{}'; {} (a column whose name starts with _ is ignored)", column, advice));
  };
  const auto has = [](const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; };
  Cells known{"label", "calls"};
  for (const Field& field : operation.fields()) {
    known.push_back(lower_case(field.name));
    if (has(split(field.foreign_columns, " "), boost::erase_all_copy(column, "_"))) refuse(field.advice);
  }
  for (const Operation* other : unnamed_operations()) {
    if (std::ranges::count(other->fields(), column, &Field::name) == 0) continue;
    if (std::ranges::count(unnamed_operations(), &operation) > 0)
      refuse(fmt::format("it is for {}; leave out --kernel, and each row gets its own operation", other->name()));
    refuse(fmt::format("it is for {}, and {} has no size of that name", other->name(), operation.name()));
  }
  for (const Field& field : operation.fields()) {
    const bool qualifies_it = column.starts_with(field.name + "_") || column.ends_with("_" + field.name);
    if (field.kind != Field::Kind::Size && qualifies_it && has(header.columns, field.name))
      refuse(fmt::format("it may be meant to change '{}'. {} has these columns: {}", field.name, operation.name(),
                         fmt::join(known, ", ")));
  }
  Cells near;
  std::ranges::copy_if(known, std::back_inserter(near),
                       [&](const std::string& name) { return !has(header.columns, name) && is_near(column, name); });
  if (near.empty()) return;
  refuse(fmt::format("did you mean '{}'?",
                     std::ranges::min(near, {}, [&](const std::string& name) { return edit_distance(column, name); })));
}

}  // namespace autotune
