#pragma once

#include <optional>
#include <span>

#include "support/settings.hpp"

namespace autotune {

inline constexpr int64_t largest_size = int64_t{1} << 40;

struct Field {
  enum class Kind : uint8_t {
    Size,    // A size in --shape, and a required column.
    Option,  // A flag with a value, and a column.
    Switch,  // A flag without a value, and a column of yes and no.
    Column   // A column only. A column named X_Y sets part of the field X, and excludes the column X.
  };

  std::string name;  // As a column spells it.
  Kind kind = Kind::Size;
  const char* value_name = "";
  const char* help = "";
  /// Stored rows can be filtered by a field that has choices. A value such as `bias+gelu` has each of its parts.
  std::span<const std::string_view> choices;
  std::optional<Setting> applies_with;  // The field applies only where that key has one of these words.
  std::string_view synonyms;            // Other accepted column names.
  /// Other tools' column names for this field, without underscores. They are refused with `advice`.
  std::string_view foreign_columns;
  std::string_view advice;
  std::string_view if_absent;  // The choice of a variant that leaves the key out.

  std::string flag() const;
};

using FieldValues = std::vector<std::pair<std::string, std::string>>;

/// The user's input for one shape or one workload row. With neither, only the flags are checked.
struct Description {
  FieldValues flags;
  std::optional<std::string> shape;
  FieldValues row;  // The cells that are not empty. They override the flags.
};

/// All shapes in which each size lies between its two ends.
struct SizeRange {
  Settings low;
  Settings high;

  bool contains(const Settings& sizes) const;
  bool operator==(const SizeRange&) const = default;
};

std::string to_text(const SizeRange& range);

/// Parses a positive integer. `name` is for the error message.
int64_t read_size(std::string_view name, const std::string& text);

/// `rows=4096,cols=4096`, in any order and letter case, or `4096x4096` in the order of the fields. Sizes that are not
/// named come from `defaults`.
Settings read_sizes(std::string_view operation, std::span<const Field> fields, const std::string& text,
                    const std::optional<Settings>& defaults);

}  // namespace autotune
