#pragma once

#include <string>
#include <vector>

#include "core/work.hpp"
#include "records.hpp"
#include "support/numbers.hpp"

namespace autotune {

std::string format_time(double seconds);

/// Roughly: "8 s", "3 min", "2.5 h".
std::string format_duration(Seconds time);

std::string format_count(size_t count, std::string_view noun);

/// "3 winners", or "3 winners and 4 calibrations".
std::string format_holdings(size_t winners, size_t calibrations);

/// How the method differs from the default, as in " (warm cache)". Empty if it does not.
std::string format_method(const db::Method& method);

/// Describes how the winner won, as in "ahead by 1.3%". `format_race` adds brackets. Both may be empty.
std::string describe_race(const db::Winner& winner);
std::string format_race(const db::Winner& winner);

/// "12.5 TFLOP/s", or else "870 GB/s". Empty if neither is known.
std::string format_rate(const Work& work, double seconds);

std::string format_gigabytes(double bytes, double seconds);
std::string format_tflops(double flops, double seconds);

std::string format_bytes(int64_t bytes);

/// Three significant digits, without an exponent.
std::string format_figure(double figure);

std::string format_percent(double share);

/// The first line that mentions an error, or else the first line.
std::string gist_of(const std::string& message);

/// One name may stand for several SM counts, as with the slices of a partitioned GPU.
std::string label_of(const db::Gpu& gpu);

/// The template's name is left out if it only repeats the operation's.
std::string format_config(std::string_view operation, std::string_view template_name, const std::string& config);

using Row = std::vector<std::string>;
using Table = std::vector<Row>;

/// Table columns, as wide as the widest cells passed to `fit`.
class Columns {
 public:
  void fit(const Row& row);
  std::string format(const Row& row) const;

 private:
  std::vector<size_t> widths_;
};

std::string format_table(const Table& table);

void note(const std::string& message);

}  // namespace autotune
