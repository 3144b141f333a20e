#include "cli/results/report.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "cli/results/summary.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

struct Result {
  const DeviceFacts& device;
  const Case& asked;
  Measured measured;
};

struct Report {
  const Workload& workload;
  ReportStyle style;
  const std::vector<DeviceFacts>& kinds;
  const std::vector<FailedCase>& failed;
  const LookUp& look_up;

  bool is_list() const { return !workload.list_name.empty() || kinds.size() > 1; }

  const Operation& operation() const { return *workload.operation; }

  /// Without a baseline library, winners are compared with the default config, and bandwidth is shown too.
  bool lacks_library() const { return operation().baseline_name().empty(); }

  void for_each_result(const std::function<void(const Result&)>& visit) const {
    for (const DeviceFacts& device : kinds) {
      for (const Case& asked : workload.cases) {
        if (std::optional<Measured> measured = look_up(device, asked)) visit({device, asked, std::move(*measured)});
      }
    }
  }
};

Row joined(Row front, const Row& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Row measurement_header(const Report& report) {
  if (report.lacks_library())
    return {"time", "spread", "TFLOP/s", "GB/s", "roofline", "error", "| default", "spread", "error", "| gain"};
  return {"time",   "spread", "TFLOP/s", "roofline", "error", fmt::format("| {}", report.operation().baseline_name()),
          "spread", "error",  "| ratio"};
}

std::string reference_line(const Report& report, const std::string& ranges = "") {
  std::string name = report.operation().reference_name();
  if (name.empty()) return "";
  if (name == "nothing") return "\nNot verified: no output was checked\n";
  boost::replace_all(name, "_", " ");
  return fmt::format("\nVerified against the {}{}{}\n", boost::replace_all_copy(name, "+", " and the "),
                     ranges.empty() ? "" : " for ", ranges);
}

bool ran_a_substitute(const db::Benchmark& benchmark) {
  return benchmark.baseline_name.find(" on ") != std::string::npos;
}

Row measurement_cells(const Report& report, const Result& result) {
  const auto spread = [](const db::Timing& timing) { return fmt::format("{:.1f}%", timing.spread * 100); };
  const auto error = [](const db::Timing& timing) { return fmt::format("{:.1e}", timing.error); };
  const db::Timing& timing = result.measured.benchmark.timing;
  const std::optional<db::Timing>& baseline = result.measured.benchmark.baseline;
  const std::optional<Roofline> roofline = roofline_of(result.asked.work(), result.device);
  Row ours{format_time(timing.seconds), spread(timing), format_tflops(result.asked.work().flops, timing.seconds),
           roofline ? fmt::format("{:.0f}%", roofline->time().count() / timing.seconds * 100) : "-", error(timing)};
  if (report.lacks_library())
    ours.insert(ours.begin() + 3, format_gigabytes(result.asked.work().bytes, timing.seconds));
  if (!baseline) return joined(ours, {"| -", "-", "-", "| -"});
  return joined(ours, {"| " + format_time(baseline->seconds), spread(*baseline),
                       ran_a_substitute(result.measured.benchmark) ? "-" : error(*baseline),
                       fmt::format("| {:.3f}", baseline->seconds / timing.seconds)});
}

std::string report_title(const Report& report, const std::string& subject) {
  std::string method = report.style.is_quick == true ? ", from a few samples" : "";
  if (report.style.method.cache == CacheMode::Warm) method += ", with a warm cache";
  method += report.style.method.separate_calls ? "; times include a small kernel between the calls"
                                               : "; calls run back to back";
  return fmt::format(
      "{} on {}{}\n", subject,
      report.kinds.size() > 1 ? fmt::format("{} kinds of GPU", report.kinds.size()) : report.kinds[0].name, method);
}

void print_shape(const Report& report, std::ostream& out) {
  Table table{joined({report.workload.type_title()}, measurement_header(report))};
  Table configs;
  std::string verification;
  report.for_each_result([&](const Result& result) {
    const Measured& measured = result.measured;
    const std::string type = result.asked.name().type;
    table.push_back(joined({type}, measurement_cells(report, result)));
    configs.push_back(
        {type, format_config(report.operation().name(), measured.template_name, measured.config) + measured.remark});
    verification = reference_line(report, measured.verified_for);
    for (const std::string& each : measured.notes) verification += "Note: " + each + "\n";
    if (ran_a_substitute(measured.benchmark)) {
      verification += fmt::format("\n{} lacks this problem, so its time is that of {}\n",
                                  report.operation().baseline_name(), measured.benchmark.baseline_name);
    }
  });
  if (configs.empty()) return;
  const std::string shape = report.workload.cases[0].name().shape;
  out << report_title(report, shape.empty() ? configs[0][0] : shape) << format_table(table) << '\n'
      << format_table(configs) << verification;
}

std::string label_cell(const std::string& label) { return label.empty() ? "-" : label; }

Row summary_cells(const Summary& summary) {
  const Row front{label_cell(summary.label), std::to_string(summary.count)};
  if (!summary.ratios) return joined(front, {"-", "-", ""});
  return joined(front,
                {fmt::format("{:.3f}", summary.ratios->geometric_mean), fmt::format("{:.3f}", summary.ratios->worst),
                 summary.compared < summary.count ? fmt::format("(of the {} with a baseline)", summary.compared) : ""});
}

void print_list(const Report& report, std::ostream& out) {
  const bool shows_configs = report.operation().has_one_template();
  const auto with_gpu = [&](const std::string& gpu, const Row& row) {
    return report.kinds.size() > 1 ? joined({gpu}, row) : row;
  };
  const auto names = [&](const std::string& gpu, const Case& asked) {
    return with_gpu(gpu, {label_cell(asked.label), asked.name().type, asked.name().shape});
  };
  const auto cells = [&](const Result& result) {
    return joined(joined(names(result.device.name, result.asked), measurement_cells(report, result)),
                  {(shows_configs ? result.measured.config : result.measured.template_name) + result.measured.remark});
  };
  const Row header =
      with_gpu("gpu", joined(joined({"label", report.workload.type_title(), "problem"}, measurement_header(report)),
                             {shows_configs ? "config" : "template"}));
  Columns columns;
  columns.fit(header);
  report.for_each_result([&](const Result& result) { columns.fit(cells(result)); });
  for (const FailedCase& failed : report.failed) columns.fit(joined(names(failed.gpu, failed.asked), {"failed"}));

  const std::string& name = report.workload.list_name;
  out << report_title(report, name.empty() ? "Results" : name) << columns.format(header);
  Summaries summaries;
  bool has_substitutes = false;
  report.for_each_result([&](const Result& result) {
    out << columns.format(cells(result));
    has_substitutes |= ran_a_substitute(result.measured.benchmark);
    summaries.add(result.asked, result.measured.benchmark);
  });
  for (const FailedCase& failed : report.failed)
    out << columns.format(joined(names(failed.gpu, failed.asked), {"failed"}));

  Table means{{"label", "count", "geometric mean", "worst", ""}};
  for (const Summary& summary : summaries.labels()) {
    if (summaries.labels().size() > 1 || !summary.label.empty()) means.push_back(summary_cells(summary));
  }
  means.push_back(summary_cells(summaries.overall()));
  out << '\n' << format_table(means) << (summaries.overall().count > 0 ? reference_line(report) : "");
  if (has_substitutes) {
    out << fmt::format(
        "\nWhere {} has a time but no error, it lacks the problem and ran a plain one; --json names it\n",
        report.operation().baseline_name());
  }
  if (!report.operation().verifies_ranges()) return;
  report.for_each_result([&](const Result& result) {
    if (result.measured.verified_for.empty()) return;
    out << fmt::format("  {}: for {}\n", result.asked.name().shape, result.measured.verified_for);
    for (const std::string& each : result.measured.notes) out << "    Note: " << each << '\n';
  });
}

Json summary_json(const Summary& summary) {
  return {{"count", summary.count},
          {"compared", summary.compared},
          {"geometric_mean", summary.ratios ? Json(summary.ratios->geometric_mean) : Json()},
          {"worst", summary.ratios ? Json(summary.ratios->worst) : Json()}};
}

Json measured_json(const Report& report, const Result& result) {
  const auto& [device, asked, measured] = result;
  Json entry = result_json(asked.problem(), measured.template_name, parse_settings(measured.config));
  if (!report.workload.path.empty()) entry.update(place_json(asked));
  entry["gpu"] = gpu_json(device);
  add_measurement(entry, measured.benchmark, asked.work().flops);
  const std::optional<Roofline> roofline = roofline_of(asked.work(), device);
  entry["roofline"] = roofline ? roofline_json(*roofline, measured.benchmark.timing.seconds) : Json();
  if (report.lacks_library()) {
    const double bytes = asked.work().bytes;
    entry["gigabytes_per_second"] = bytes > 0 ? Json(bytes / measured.benchmark.timing.seconds / 1e9) : Json();
    entry["reference"] = report.operation().reference_name();
  }
  entry.update(measured.details);
  return entry;
}

Json list_json(const Report& report, const Summaries& summaries) {
  Json json{{"failures", Json::array()}, {"labels", Json::array()}, {"overall", summary_json(summaries.overall())}};
  for (const auto& [asked, gpu, failure] : report.failed) {
    Json entry = place_json(asked);
    entry.update({{"problem", problem_json(asked.problem())}, {"gpu_name", gpu}, {"message", failure.what()}});
    json["failures"].push_back(entry);
  }
  for (const Summary& summary : summaries.labels()) {
    Json entry = Json::object({{"label", summary.label}});
    entry.update(summary_json(summary));
    json["labels"].push_back(entry);
  }
  return json;
}

void print_as_json(const Report& report, std::ostream& out) {
  out << "{\n  \"results\": [";
  Summaries summaries;
  report.for_each_result([&](const Result& result) {
    out << (summaries.labels().empty() ? "" : ",") << "\n    "
        << boost::replace_all_copy(json_text(measured_json(report, result)), "\n", "\n    ");
    summaries.add(result.asked, result.measured.benchmark);
  });
  Json rest = Json::object({{"gpu", gpu_json(report.kinds[0])}});
  add_method(rest, report.style.method.stored());
  if (report.style.is_quick) rest["quick"] = *report.style.is_quick;
  if (report.is_list()) rest.update(list_json(report, summaries));
  out << "\n  ]," << json_text(rest).substr(1) << '\n';
}

}  // namespace

Json place_json(const Case& asked) { return {{"label", asked.label}, {"line", asked.line}}; }

void print_report(const Workload& workload, ReportStyle style, const std::vector<DeviceFacts>& kinds,
                  const std::vector<FailedCase>& failed, const LookUp& look_up, std::ostream& out) {
  const Report report{workload, style, kinds, failed, look_up};
  if (style.json) return print_as_json(report, out);
  return report.is_list() ? print_list(report, out) : print_shape(report, out);
}

}  // namespace autotune
