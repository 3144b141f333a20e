#pragma once

#include <unordered_map>

#include "search/recording.hpp"

namespace autotune {

/// Numbers the values of a recording's parameters as its rows are read. Failures are BadInput, without a place.
class RecordingBuilder {
 public:
  void add_parameter(const std::string& name);

  /// The index of a value among those of a parameter. `advice` ends the message if there are too many.
  uint32_t choose(size_t parameter, std::string text, std::string_view advice);

  Recording recording;

 private:
  std::vector<std::unordered_map<Value, uint32_t>> known_;
};

}  // namespace autotune
