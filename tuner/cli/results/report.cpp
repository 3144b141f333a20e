#include "cli/results/report.hpp"

#include <fmt/core.h>

#include "cli/format.hpp"
#include "cli/results/summary.hpp"
#include "measure/roofline.hpp"

namespace autotune {
namespace {

using Row = std::vector<std::string>;

Row joined(Row front, const Row& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Row measurement_header() {
  return {"time", "spread", "TFLOP/s", "roofline", "error", "| cuBLAS", "spread", "error", "| ratio"};
}

Row measurement_cells(const MeasuredCase& result, const DeviceFacts& device) {
  const auto spread = [](const db::Timing& timing) { return fmt::format("{:.1f}%", timing.spread * 100); };
  const auto error = [](const db::Timing& timing) { return fmt::format("{:.1e}", timing.error); };
  const db::Timing& timing = result.measured.benchmark.timing;
  const std::optional<db::Timing>& baseline = result.measured.benchmark.baseline;
  const std::optional<Roofline> roofline = roofline_of(result.asked.problem, device);
  const Row ours{
      format_time(timing.seconds), spread(timing), format_tflops(result.asked.problem.flops(), timing.seconds),
      roofline ? fmt::format("{:.0f}%", roofline->time().count() / timing.seconds * 100) : "-", error(timing)};
  if (!baseline) return joined(ours, {"| -", "-", "-", "| -"});
  return joined(ours, {"| " + format_time(baseline->seconds), spread(*baseline), error(*baseline),
                       fmt::format("| {:.3f}", baseline->seconds / timing.seconds)});
}

std::string report_title(const Report& report, const std::string& subject) {
  return fmt::format("{} on {}{}\n", subject, report.device.name,
                     report.separate_calls ? ", with a small kernel between the calls; all times include it" : "");
}

std::string shape_text(const Report& report) {
  Table table{joined({"type"}, measurement_header())};
  Table configs;
  for (const MeasuredCase& result : report.results) {
    const Measured& measured = result.measured;
    const std::string type = format_type(result.asked.problem);
    table.push_back(joined({type}, measurement_cells(result, report.device)));
    configs.push_back({type, measured.template_name + " " + measured.config + measured.remark});
  }
  return report_title(report, format_shape(report.results.at(0).asked.problem)) + format_table(table) + "\n" +
         format_table(configs);
}

std::string label_cell(const std::string& label) { return label.empty() ? "-" : label; }

Row summary_cells(const Summary& summary) {
  const Row front{label_cell(summary.label), std::to_string(summary.count)};
  if (!summary.ratios) return joined(front, {"-", "-", ""});
  return joined(front,
                {fmt::format("{:.3f}", summary.ratios->geometric_mean), fmt::format("{:.3f}", summary.ratios->worst),
                 summary.compared < summary.count ? fmt::format("(of the {} with a baseline)", summary.compared) : ""});
}

std::string workload_text(const Report& report) {
  Table cases{joined(joined({"label", "type", "problem"}, measurement_header()), {"template"})};
  for (const MeasuredCase& result : report.results) {
    const auto& [asked, measured] = result;
    const Row names{label_cell(asked.label), format_type(asked.problem), format_shape(asked.problem)};
    cases.push_back(
        joined(joined(names, measurement_cells(result, report.device)), {measured.template_name + measured.remark}));
  }
  for (const auto& [asked, message] : report.failures) {
    cases.push_back({label_cell(asked.label), format_type(asked.problem), format_shape(asked.problem), "failed"});
  }

  Table means{{"label", "count", "geometric mean", "worst", ""}};
  const std::vector<Summary> labels = summarise_labels(report.results);
  for (const Summary& summary : labels) {
    if (labels.size() > 1 || !summary.label.empty()) means.push_back(summary_cells(summary));
  }
  means.push_back(summary_cells(summarise_overall(report.results)));
  return report_title(report, report.workload) + format_table(cases) + "\n" + format_table(means);
}

Json roofline_json(const MeasuredCase& result, const DeviceFacts& device) {
  const std::optional<Roofline> roofline = roofline_of(result.asked.problem, device);
  if (!roofline) return nullptr;
  return {{"seconds", roofline->time().count()},
          {"bound", roofline->is_memory_bound() ? "memory" : "arithmetic"},
          {"share", roofline->time().count() / result.measured.benchmark.timing.seconds}};
}

Json summary_json(const Summary& summary) {
  return {{"count", summary.count},
          {"compared", summary.compared},
          {"geometric_mean", summary.ratios ? Json(summary.ratios->geometric_mean) : Json()},
          {"worst", summary.ratios ? Json(summary.ratios->worst) : Json()}};
}

}  // namespace

std::string report_text(const Report& report) {
  return report.workload.empty() ? shape_text(report) : workload_text(report);
}

Json report_json(const Report& report) {
  Json json{{"gpu", gpu_json(report.device)}, {"separate_calls", report.separate_calls}, {"results", Json::array()}};
  for (const MeasuredCase& result : report.results) {
    const auto& [asked, measured] = result;
    Json entry = result_json(gemm::to_problem(asked.problem), measured.template_name, parse_settings(measured.config));
    if (!report.workload.empty()) entry.update(place_json(asked));
    add_measurement(entry, measured.benchmark, asked.problem.flops());
    entry["roofline"] = roofline_json(result, report.device);
    entry.update(measured.details);
    json["results"].push_back(entry);
  }
  if (report.workload.empty()) return json;

  json["failures"] = Json::array();
  for (const auto& [asked, message] : report.failures) {
    Json entry = place_json(asked);
    entry["problem"] = problem_json(gemm::to_problem(asked.problem));
    entry["message"] = message;
    json["failures"].push_back(entry);
  }
  json["labels"] = Json::array();
  for (const Summary& summary : summarise_labels(report.results)) {
    Json entry = Json::object({{"label", summary.label}});
    entry.update(summary_json(summary));
    json["labels"].push_back(entry);
  }
  json["overall"] = summary_json(summarise_overall(report.results));
  return json;
}

}  // namespace autotune
