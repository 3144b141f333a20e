#include "cli/results/call_summary.hpp"

#include <fmt/core.h>

#include "select/rank.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

/// Of the products that have an expected time, and again of the others, which are ordered by their FLOPs.
constexpr size_t most_rows = 10;

std::string describe_fate(const LoggedProduct& product) {
  using enum cublas::Fate;
  const cublas::CallForecast& forecast = product.forecast;
  const std::string speed =
      fmt::format("{:.2f} times as fast, {}", forecast.speedup, name_of(static_cast<Speedup::Basis>(forecast.basis)));
  switch (product.fate) {
    case Served:
      return forecast.speedup > 0 ? "autotune: " + speed : "autotune";
    case StoredAlgorithm:
      return "a tuned cuBLASLt algorithm: " + speed;
    case NotFaster:
      return fmt::format("cuBLAS: autotune is {} ({})", forecast.speedup > 1 ? "too close to call" : "slower", speed);
    case NotMeasured:
      return "cuBLAS: not tuned on this GPU, and no calibration covers it";
    case SmallWorkspace:
      return fmt::format("cuBLAS: autotune needs more workspace than the program gives ({})", speed);
    case Failed:
      return "cuBLAS: autotune's kernel could not be loaded or given scratch";
    case OtherTypes:
      return "cuBLAS: autotune lacks these types";
    case OtherMath:
      return "cuBLAS: autotune lacks this compute type or math mode";
    case DeviceScalars:
      return "cuBLAS: alpha and beta are on the device";
    case OtherOptions:
      return "cuBLAS: autotune lacks an option of this call";
    default:
      return "cuBLAS: the call is empty or invalid";
  }
}

}  // namespace

std::string summarize_calls(const LoggedCalls& calls) {
  if (calls.products.empty()) {
    return "autotune: saw no cuBLAS GEMM call. If the program made any, its cuBLAS may be linked statically, or older "
           "than 12, or it may have changed LD_PRELOAD or run with AUTOTUNE_SERVE=never";
  }
  uint64_t total = 0;
  uint64_t served = 0;
  double saved_seconds = 0;
  std::array<size_t, 2> rooms{most_rows, most_rows};
  Table table{{"  product", "calls", "in cuBLAS", "ran on"}};
  for (const LoggedProduct& product : calls.products) {
    const double seconds = product.cublas_seconds();
    total += product.calls;
    if (product.fate <= cublas::Fate::StoredAlgorithm) {
      served += product.calls;
      if (product.forecast.speedup > 0) saved_seconds += seconds - seconds / product.forecast.speedup;
    }
    size_t& room = rooms.at(size_t{seconds > 0});
    if (room == 0) continue;
    --room;
    table.push_back({"  " + product.name, std::to_string(product.calls), seconds > 0 ? format_time(seconds) : "?",
                     describe_fate(product)});
  }

  std::string text = fmt::format("autotune: served {} of {}", served, format_count(total, "GEMM call"));
  if (saved_seconds > 0) text += fmt::format(", which saved about {} of GPU time", format_time(saved_seconds));
  text += "\n" + format_table(table);
  if (const size_t more = calls.products.size() + 1 - table.size(); more > 0)
    text += fmt::format("  and {}\n", format_count(more, "other product"));
  if (calls.unlisted_calls > 0)
    text += fmt::format("  and {} that the log had no room for\n", format_count(calls.unlisted_calls, "call"));
  text.pop_back();
  return text;
}

}  // namespace autotune
