// What tuning and bench print.
#pragma once

#include "cli/json.hpp"
#include "cli/problems/workload.hpp"

namespace autotune {

struct Measured {
  std::string template_name;
  std::string config;
  db::Benchmark benchmark;
  std::string remark;             // Follows the template or config in the text.
  Json details = Json::object();  // Follows the measurement in the JSON.
};

struct MeasuredCase {
  Case asked;
  Measured measured;
};

struct Report {
  DeviceFacts device;
  std::string workload;  // The file's path. Empty for --shape.
  bool separate_calls = false;
  std::vector<MeasuredCase> results;
  std::vector<FailedCase> failures;
};

std::string report_text(const Report& report);
Json report_json(const Report& report);

}  // namespace autotune
