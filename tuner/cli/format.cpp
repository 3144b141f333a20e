#include "cli/format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace autotune {

std::string format_time(double seconds) {
  if (seconds >= 1) return fmt::format("{:.3f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.3f} ms", seconds * 1e3);
  return fmt::format("{:.{}f} us", seconds * 1e6, seconds >= 1e-4 ? 1 : 2);
}

std::string format_tflops(double flops, double seconds) {
  const double tflops = flops / seconds / 1e12;
  return tflops >= 1 ? fmt::format("{:.1f}", tflops) : fmt::format("{:.2g}", tflops);
}

std::string format_bytes(int64_t bytes) {
  if (bytes >= 1 << 20) return fmt::format("{:.1f} MiB", std::ldexp(bytes, -20));
  return bytes >= 1 << 10 ? fmt::format("{:.1f} KiB", std::ldexp(bytes, -10)) : fmt::format("{} B", bytes);
}

std::string format_shape(const gemm::Gemm& problem) {
  const auto& [m, n, k, batch] = problem.shape;
  std::string text = fmt::format("{}x{}x{} {}", m, n, k, problem.layout());
  if (batch > 1) text += fmt::format(" batch {}", batch);
  if (problem.epilogue() != "none") text += fmt::format(" {}", problem.epilogue());
  if (problem.reads_c) text += " reads-c";
  if (std::min({problem.align_a, problem.align_b, problem.align_c}) < gemm::best_alignment) {
    text += fmt::format(" align {},{},{}", problem.align_a, problem.align_b, problem.align_c);
  }
  return text;
}

std::string format_type(const gemm::Gemm& problem) {
  if (problem.in == ElementType::F32) return fmt::format("f32 {}", gemm::math_names[static_cast<size_t>(problem.math)]);
  if (problem.out == gemm::default_output(problem.in)) return std::string(name_of(problem.in));
  return fmt::format("{}->{}", name_of(problem.in), name_of(problem.out));
}

std::string format_problem(const gemm::Gemm& problem) { return format_type(problem) + " " + format_shape(problem); }

std::string format_table(const Table& table) {
  std::vector<size_t> widths(table.at(0).size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:<{}}", row[i], widths[i] + 2);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

// Not fmt::print, which throws: a closed stderr is no reason to stop.
void note(const std::string& message) { std::fprintf(stderr, "%s\n", message.c_str()); }

}  // namespace autotune
