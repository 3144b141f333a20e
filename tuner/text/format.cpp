#include "text/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "support/text.hpp"

namespace autotune {
namespace {

std::string in_brackets(const std::string& text) { return text.empty() ? "" : " (" + text + ")"; }

std::string describe_method(const db::Method& method) {
  std::vector<std::string_view> remarks;
  if (method.cache == "warm") remarks.emplace_back("warm cache");
  if (!method.separate_calls) remarks.emplace_back("back to back");
  return fmt::format("{}", fmt::join(remarks, "; "));
}

}  // namespace

std::string format_time(double seconds) {
  if (seconds >= 1) return fmt::format("{:.3f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.3f} ms", seconds * 1e3);
  return fmt::format("{:.{}f} us", seconds * 1e6, seconds >= 1e-4 ? 1 : 2);
}

std::string format_duration(Seconds time) {
  const double seconds = std::max(time.count(), 1.0);
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string format_count(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_holdings(size_t winners, size_t calibrations) {
  return format_count(winners, "winner") +
         (calibrations > 0 ? " and " + format_count(calibrations, "calibration") : "");
}

std::string format_method(const db::Method& method) { return in_brackets(describe_method(method)); }

std::string describe_race(const db::Winner& winner) {
  const auto& [margin, ties, noisy] = winner.lead;
  std::vector<std::string> remarks;
  if (ties > 0) remarks.push_back("a tie with " + format_count(static_cast<size_t>(ties), "other"));
  if (ties == 0 && margin) remarks.push_back(fmt::format("ahead by {:.1f}%", *margin * 100));
  if (noisy) remarks.emplace_back("noisy timings");
  if (const std::string method = describe_method(winner.method); !method.empty()) remarks.push_back(method);
  if (winner.partial) remarks.emplace_back("partial: the budget ended the search");
  if (!winner.confined.empty()) remarks.push_back("serves no other shape: " + winner.confined);
  return fmt::format("{}", fmt::join(remarks, "; "));
}

std::string format_race(const db::Winner& winner) { return in_brackets(describe_race(winner)); }

std::string format_rate(const Work& work, double seconds) {
  if (work.flops > 0) return format_tflops(work.flops, seconds) + " TFLOP/s";
  return work.bytes > 0 ? format_gigabytes(work.bytes, seconds) + " GB/s" : "";
}

std::string format_gigabytes(double bytes, double seconds) {
  const double gigabytes = bytes / seconds / 1e9;
  return bytes > 0 ? fmt::format("{:.{}f}", gigabytes, gigabytes >= 100 ? 0 : 2) : "-";
}

std::string format_tflops(double flops, double seconds) {
  if (flops == 0) return "-";
  const double tflops = flops / seconds / 1e12;
  return tflops >= 1 ? fmt::format("{:.1f}", tflops) : fmt::format("{:.2g}", tflops);
}

std::string format_bytes(int64_t bytes) {
  if (bytes >= 1 << 20) return fmt::format("{:.1f} MiB", std::ldexp(bytes, -20));
  return bytes >= 1 << 10 ? fmt::format("{:.1f} KiB", std::ldexp(bytes, -10)) : fmt::format("{} B", bytes);
}

std::string format_figure(double figure) {
  const int decimals = figure > 0 ? 2 - static_cast<int>(std::clamp(std::floor(std::log10(figure)), -6.0, 2.0)) : 0;
  return fmt::format("{:.{}f}", figure, decimals);
}

std::string format_percent(double share) { return fmt::format("{}%", std::lround(share * 100)); }

std::string gist_of(const std::string& message) {
  const std::vector<std::string> lines = split(message, "\r\n");
  const auto error = std::ranges::find_if(lines, [](const auto& line) { return line.find("error") != line.npos; });
  if (error != lines.end()) return *error;
  return lines.empty() ? "" : lines[0];
}

std::string label_of(const db::Gpu& gpu) { return fmt::format("{} ({} SMs)", gpu.name, gpu.sm_count); }

std::string format_config(std::string_view operation, std::string_view template_name, const std::string& config) {
  return template_name == operation ? config : fmt::format("{} {}", template_name, config);
}

void Columns::fit(const Row& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], row[i].size());
}

std::string Columns::format(const Row& row) const {
  std::string text;
  for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:<{}}  ", row[i], widths_.at(i));
  return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

std::string format_table(const Table& table) {
  Columns columns;
  for (const Row& row : table) columns.fit(row);
  std::string text;
  for (const Row& row : table) text += columns.format(row);
  return text;
}

// Not fmt::print, which throws: a closed stderr is no reason to stop.
void note(const std::string& message) { std::fprintf(stderr, "%s\n", message.c_str()); }

}  // namespace autotune
