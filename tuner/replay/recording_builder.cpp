#include "replay/recording_builder.hpp"

#include <fmt/core.h>

#include "support/failure.hpp"

namespace autotune {

void RecordingBuilder::add_parameter(const std::string& name) {
  recording.parameters.push_back({name, {}});
  known_.emplace_back();
}

uint32_t RecordingBuilder::choose(size_t parameter, std::string text, std::string_view advice) {
  constexpr size_t most_values = 1024;
  auto& [name, values] = recording.parameters[parameter];
  // A column that went through floating point still holds whole numbers.
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  const Value value = parse_value(text);
  const auto [known, is_new] = known_[parameter].try_emplace(value, values.size());
  if (is_new) values.push_back(value);
  if (values.size() > most_values) refuse_input(fmt::format("{} has more than {} values{}", name, most_values, advice));
  return known->second;
}

}  // namespace autotune
