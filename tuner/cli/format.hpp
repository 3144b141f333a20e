// Results as text for people.
#pragma once

#include <string>
#include <vector>

#include "gemm/gemm.hpp"
#include "records.hpp"

namespace autotune {

std::string format_time(double seconds);

/// Roughly: "8 s", "3 min", "2.5 h".
std::string format_duration(Seconds time);

/// "1 file", "2 files".
std::string format_count(size_t count, std::string_view noun);

/// " (ahead by 1.3%)", or whatever else there is to say of how it won. May be empty.
std::string format_race(const db::Winner& winner);

std::string format_tflops(double flops, double seconds);
std::string format_bytes(int64_t bytes);

/// "2048x2048x2048 nn", then whatever else is not usual.
std::string format_shape(const gemm::Gemm& problem);

/// "bf16", "f32 split", "f16->f32".
std::string format_type(const gemm::Gemm& problem);

/// The type, then the shape. No two problems have the same.
std::string format_problem(const gemm::Gemm& problem);

using Row = std::vector<std::string>;
using Table = std::vector<Row>;

/// As wide as the widest cells that they have been fitted to.
class Columns {
 public:
  void fit(const Row& row);
  [[nodiscard]] std::string format(const Row& row) const;

 private:
  std::vector<size_t> widths_;
};

std::string format_table(const Table& table);

/// For warnings and progress, on stderr.
void note(const std::string& message);

}  // namespace autotune
